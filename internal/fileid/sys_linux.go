package fileid

import (
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Boot names this run of the operating system. It is empty if that cannot be known.
func Boot() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

// Of returns the identity of the file at path.
func Of(path string) (Identity, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Identity{}, err
	}
	id := fromInfo(info)
	var st unix.Statx_t
	err = unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &st)
	if err == nil && st.Mask&unix.STATX_BTIME != 0 && st.Btime.Sec != 0 {
		id.Born = time.Unix(st.Btime.Sec, int64(st.Btime.Nsec))
	}
	return id, nil
}

// fromInfo leaves out the birth time, which takes a system call of its own.
func fromInfo(info fs.FileInfo) Identity {
	st := info.Sys().(*syscall.Stat_t)
	volume := uint64(st.Dev) //nolint:unconvert // the type differs between processors
	return Identity{Volume: volume, Index: st.Ino, Changed: time.Unix(st.Ctim.Unix())}
}
