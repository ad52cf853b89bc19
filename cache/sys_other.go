//go:build unix && !linux && !darwin

package cache

import (
	"time"

	"golang.org/x/sys/unix"
)

// Neither a restart nor a reused inode can be told here, so sealed files are always hashed.
func bootID() string { return "" }

func birthTime(string, *unix.Stat_t) time.Time { return time.Time{} }
