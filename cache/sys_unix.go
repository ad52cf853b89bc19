//go:build unix

package cache

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const openForFlush = os.O_RDONLY

// identify returns a file's device and inode, and when that inode last changed.
func identify(path string) (id [2]uint64, changed time.Time, err error) {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		return id, changed, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return [2]uint64{uint64(st.Dev), uint64(st.Ino)}, time.Unix(st.Ctim.Unix()), nil //nolint:unconvert // the types differ between systems
}
