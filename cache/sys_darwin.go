package cache

import (
	"time"

	"golang.org/x/sys/unix"
)

func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// Setting an earlier modification time moves the birth time back with it here,
// so that tells nothing about a sealed file. But APFS reuses no inode numbers.
func birthTime(_ string, st *unix.Stat_t) time.Time { return time.Unix(st.Btim.Unix()) }
