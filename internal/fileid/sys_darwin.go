package fileid

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Boot names this run of the operating system. It is empty if that cannot be known.
func Boot() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// Of returns the identity of the file at path. Setting an earlier modification
// time moves the birth time back with it here, so that may tell nothing. But
// APFS reuses no inode numbers.
func Of(path string) (Identity, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Identity{}, err
	}
	return fromInfo(info), nil
}

func fromInfo(info fs.FileInfo) Identity {
	st := info.Sys().(*syscall.Stat_t)
	id := Identity{Volume: uint64(st.Dev), Index: st.Ino, Changed: time.Unix(st.Ctimespec.Unix())}
	// A file system that keeps no birth time gives 0 or -1.
	if st.Birthtimespec.Sec > 0 {
		id.Born = time.Unix(st.Birthtimespec.Unix())
	}
	return id
}
