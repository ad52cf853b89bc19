package edit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// Files holds changes to files in memory. Paths are absolute and have no symbolic
// links. The zero value is ready, and it is safe for concurrent use.
type Files struct {
	mu    sync.Mutex
	files map[string]*File
}

// A File is the content of one file before and after. Nil means that it does not exist.
type File struct {
	Path     string
	Old, New []byte
}

// Read returns a file with the changes made so far, or nil if there is no such file.
func (f *Files) Read(path string) ([]byte, error) {
	f.mu.Lock()
	file := f.files[path]
	f.mu.Unlock()
	if file != nil {
		return file.New, nil
	}
	content, err := readIfExists(path)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.files == nil {
		f.files = map[string]*File{}
	}
	f.files[path] = cmp.Or(f.files[path], &File{Path: path, Old: content, New: content})
	return f.files[path].New, nil
}

func readIfExists(path string) ([]byte, error) {
	content, err := limits.ReadFile(path, limits.ConfigFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

// Set gives new content to a file that has been read.
func (f *Files) Set(path string, content []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.files[path] = &File{Path: path, Old: f.files[path].Old, New: content}
}

// Apply returns src with splices that do not overlap.
func Apply(src []byte, splices []Splice) []byte {
	var out []byte
	at := 0
	for _, s := range slices.SortedFunc(slices.Values(splices), func(a, b Splice) int { return a.Start - b.Start }) {
		out = append(out, src[at:s.Start]...)
		out = append(out, s.Text...)
		at = s.End
	}
	return append(out, src[at:]...)
}

// Changed returns the files that differ from what was read, in order of path.
func (f *Files) Changed() []File {
	f.mu.Lock()
	defer f.mu.Unlock()
	var changed []File
	for _, path := range slices.Sorted(maps.Keys(f.files)) {
		if file := f.files[path]; !bytes.Equal(file.Old, file.New) {
			changed = append(changed, *file)
		}
	}
	return changed
}

// Write saves all the files or none. Each is first written beside its place, so that
// only renames are left once the first file has changed. An interrupt no longer counts then.
func Write(ctx context.Context, files []File) error {
	var staged []string
	defer func() {
		for _, temp := range staged {
			_ = os.Remove(temp) // It is gone if it was renamed.
		}
	}()
	for _, file := range files {
		temp := filepath.Join(filepath.Dir(file.Path), fmt.Sprintf(".%s.tfdeps-%d", filepath.Base(file.Path), os.Getpid()))
		staged = append(staged, temp)
		if err := cmp.Or(ctx.Err(), writeLike(temp, file.New, file.Path)); err != nil {
			return fmt.Errorf("cannot write %s: %w", file.Path, err)
		}
	}
	for _, file := range files {
		if now, err := readIfExists(file.Path); err != nil || !bytes.Equal(now, file.Old) {
			return fmt.Errorf("%s has changed since it was read; try again", file.Path)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for i, file := range files {
		if err := fsx.Rename(staged[i], file.Path); err != nil {
			return errors.Join(err, restore(files[:i]))
		}
	}
	return nil
}

// writeLike writes a file with the permissions of the model, if that exists.
func writeLike(path string, content []byte, model string) error {
	info, err := os.Stat(model)
	if err != nil {
		return fsx.WriteFile(path, content, 0o666)
	}
	if err := fsx.WriteFile(path, content, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chmod(path, info.Mode().Perm()) // The umask may have taken some away.
}

func restore(files []File) error {
	var errs []error
	for _, file := range files {
		if file.Old == nil {
			errs = append(errs, os.Remove(file.Path))
		} else {
			errs = append(errs, writeLike(file.Path, file.Old, file.Path))
		}
	}
	return errors.Join(errs...)
}
