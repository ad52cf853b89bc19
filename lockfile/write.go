package lockfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// Write saves [File.Format] at path, atomically and under the umask. A file that
// has those bytes already is not touched. A File that could not be read back,
// such as one with a malformed hash, is refused.
//
// If path is a symbolic link, its target is replaced and the link stays. The
// target must be an existing lock file, so that a link in a checkout cannot
// have anything else overwritten. A link that leads out of its git repository is
// itself replaced, as by the real tools.
func (f *File) Write(path string) error {
	if f != nil {
		if _, err := provider.ParseDialect(f.Dialect.String()); err != nil {
			return fmt.Errorf("not writing %s: %w", path, err)
		}
	}
	return save(path, f.Format(), checkProviders)
}

// Update is like [File.Write], but changes only the blocks of entries that differ
// from those in the file. The other blocks, the header, comments and line
// endings keep their bytes. So do the comments and layout within a changed block
// of several lines. If the file cannot be parsed, it is left as it is.
func (f *File) Update(path string) error {
	old, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f.Write(path)
	}
	if err != nil {
		return err
	}
	patched, err := f.patch(path, old)
	if err != nil {
		return checkout.ConcealLinked(path, err)
	}
	return save(path, patched, checkProviders)
}

// Updated returns what [File.Update] would make of a file with the content old.
// The name is for messages.
func (f *File) Updated(name string, old []byte) ([]byte, error) {
	patched, err := f.patch(name, old)
	if err != nil {
		return nil, err
	}
	if _, err := Parse(name, patched); err != nil {
		return nil, fmt.Errorf("not updating %s, because it would be invalid: %w", name, err)
	}
	return patched, nil
}

// A checker parses one kind of lock. Blank says that src is valid only because
// nothing is in it, so that it could be any kind of file.
type checker func(name string, src []byte) (blank bool, err error)

func checkProviders(name string, src []byte) (blank bool, err error) {
	f, err := Parse(name, src)
	return err == nil && f.Dialect == "" && len(f.Providers) == 0, err
}

func save(path string, data []byte, check checker) error {
	if _, err := check(filepath.Base(path), data); err != nil {
		return fmt.Errorf("not writing %s, because it would be invalid: %w", path, err)
	}
	target, err := followLink(path, check)
	if err != nil {
		return err
	}
	if old, err := limits.ReadFile(target, limits.Settings); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return fsx.WriteFile(target, data, 0o666)
}

// followLink returns the file that writing to path should replace.
func followLink(path string, check checker) (string, error) {
	if !checkout.IsLink(path) || checkout.LeavesRepository(path) {
		return path, nil
	}
	if target, err := filepath.EvalSymlinks(path); err == nil && isLock(target, check) {
		return target, nil
	}
	return "", fmt.Errorf("not writing %s: it is a symbolic link, and its target is not an existing lock file; "+
		"point it at one, or remove it", path)
}

func isLock(path string, check checker) bool {
	src, err := limits.ReadFile(path, limits.Settings)
	if err != nil {
		return false
	}
	blank, err := check(path, src)
	return err == nil && (!blank || strings.HasSuffix(path, ".lock.hcl"))
}
