package fsx

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// maxUnnamed is how many files [Move] holds open at once.
const maxUnnamed = 256

// Move is like [Replace] for a folder that may be on another file system, from
// which it is copied. It suits a tree that terraform is walking, which fails if
// a name vanishes: on Linux, a new path is made with no temporary name beside it.
func Move(ctx context.Context, staged, path string) error {
	if err := Replace(staged, path); err == nil || !exists(staged) {
		return err
	}
	if !exists(path) {
		if err := graft(ctx, staged, path); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	near, release, err := Stage(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer release()
	if err := copyInto(ctx, staged, near); err != nil {
		return err
	}
	return Replace(near, path)
}

// An unnamed file is a finished copy that has yet to be linked into a folder.
type unnamed struct {
	rel  string
	info fs.FileInfo
	file *os.File
	link func(path string) error
}

// graft copies every file first, and then makes the folder and names them.
// Programs come last, so that a folder which a kill left incomplete has none.
func graft(ctx context.Context, from, to string) error {
	dirs, files := []string{""}, []unnamed{}
	defer func() {
		for _, u := range files {
			_ = u.file.Close()
		}
	}()
	err := Walk(from, func(rel string, d fs.DirEntry) (err error) {
		if d.IsDir() {
			dirs = append(dirs, rel)
			return nil
		}
		if len(files) == maxUnnamed || !d.Type().IsRegular() {
			return errors.ErrUnsupported
		}
		u := unnamed{rel: rel}
		if u.file, u.link, err = createUnnamed(filepath.Dir(to)); err != nil {
			return errors.ErrUnsupported
		}
		err = u.fill(ctx, filepath.Join(from, rel))
		files = append(files, u)
		return err
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(files, func(a, b unnamed) int {
		const executable = 0o100
		return cmp.Compare(a.info.Mode()&executable, b.info.Mode()&executable)
	})
	err = nameAll(to, dirs, files)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		_ = RemoveAll(to)
	}
	return err
}

func (u *unnamed) fill(ctx context.Context, from string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	if u.info, err = src.Stat(); err != nil {
		return err
	}
	if err := copyContent(ctx, u.file, src); err != nil {
		return err
	}
	return u.file.Chmod(u.info.Mode().Perm())
}

func nameAll(top string, dirs []string, files []unnamed) error {
	for _, dir := range dirs {
		if err := os.Mkdir(filepath.Join(top, dir), 0o777); err != nil {
			return err
		}
	}
	for _, u := range files {
		path := filepath.Join(top, u.rel)
		if err := u.link(path); err != nil {
			return err
		}
		if err := os.Chtimes(path, u.info.ModTime(), u.info.ModTime()); err != nil {
			return err
		}
	}
	return nil
}
