//go:build unix

package cache

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const openForFlush = os.O_RDONLY

func identify(path string) (identity, error) {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		return identity{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return identity{uint64(st.Dev), uint64(st.Ino), birthTime(path, &st), time.Unix(st.Ctim.Unix())}, nil //nolint:unconvert // the types differ between systems
}
