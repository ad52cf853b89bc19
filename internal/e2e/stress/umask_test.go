//go:build unix

package stress

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"
)

// The runs share a store, which so holds files that were made under another umask.
func TestEverythingFollowsTheUmask(t *testing.T) {
	w := newWorld(t)
	for _, umask := range []fs.FileMode{0o077, 0o002, 0o022} {
		root := w.root()
		script := fmt.Sprintf("umask %03o && tfdeps init && tfdeps lock -modules && tfdeps mirror out", umask)
		w.startProgram(root, "sh", "-c", script).Succeeds()
		w.checkRoot(root)
		w.Must(filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
			if err != nil || path == root || path == filepath.Join(root, "main.tf") {
				return err
			}
			if mode := info.Mode().Perm(); mode != 0o666&^umask && mode != 0o777&^umask {
				t.Errorf("under the umask %03o, %s has the mode %s", umask, path, mode)
			}
			return nil
		}))
	}
}
