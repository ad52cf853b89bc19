//go:build unix && !linux && !darwin

package fileid

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// Of returns the identity of the file at path, with no birth time.
func Of(path string) (Identity, error) {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		return Identity{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return Identity{Volume: uint64(st.Dev), Index: uint64(st.Ino), Changed: time.Unix(st.Ctim.Unix())}, nil
}
