package fsx

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

// A Umask stands for the rights that new files get in one folder. It is read from
// something that was just created, since asking the system for it means changing it.
type Umask struct{ created fs.FileInfo }

// UmaskOf reads the umask from a file or folder that was created with the mode 0777.
func UmaskOf(path string) (Umask, error) {
	info, err := os.Stat(path)
	return Umask{info}, err
}

// Mode returns the mode for a package's file: everyone gets the owner's rights,
// as far as the umask allows.
func (u Umask) Mode(original fs.FileMode) fs.FileMode {
	owner := original&0o700 | 0o400
	return (owner | owner>>3 | owner>>6) & u.created.Mode().Perm()
}

// Apply gives the file at path, which has the mode current, the one that [Umask.Mode] says.
func (u Umask) Apply(path string, current fs.FileMode) error {
	if current.Perm() == u.Mode(current) {
		return nil
	}
	return os.Chmod(path, u.Mode(current))
}

// Fits reports whether a hard link to a file would be like a new file in the folder.
func (u Umask) Fits(file fs.FileInfo) bool {
	passesOnGroup := u.created.Mode()&fs.ModeSetgid != 0
	if passesOnGroup && !sameGroup(u.created, file) {
		return false
	}
	return file.Mode().Perm() == u.Mode(file.Mode())
}

// MkdirUnique is like [os.MkdirTemp], but the folder's mode follows the umask.
func MkdirUnique(parent string) (string, error) {
	dir := uniqueName(parent, "")
	return dir, os.Mkdir(dir, 0o777)
}

func uniqueName(parent, prefix string) string {
	return filepath.Join(parent, prefix+strconv.FormatUint(rand.Uint64(), 36))
}
