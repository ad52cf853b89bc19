package fsx

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

// isShared reports whether a group works together in dir: each member may then
// replace what another put there. A sticky folder, such as /tmp, is not like that.
func isShared(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&0o020 != 0 && info.Mode()&fs.ModeSticky == 0
}

// Touch sets the modification time of path to the present, if this user owns it or may write it.
func Touch(path string) {
	if errors.Is(os.Chtimes(path, time.Time{}, time.Now()), fs.ErrPermission) {
		touchAsWriter(path)
	}
}
