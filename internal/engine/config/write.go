package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/root"
)

// ModuleLockChanged reports whether the module lock must be written.
func (t *Tree) ModuleLockChanged() bool {
	if t.Modules.Lock == nil || t.Empty {
		return false
	}
	return t.Modules.LockChanged || t.OldModuleLock == nil
}

// WriteLocks saves the module lock if it changed. It then calls writeProviders,
// unless that is nil, with the path of the provider lock. If either step fails,
// both files are as they were.
func (t *Tree) WriteLocks(folders root.Folders, writeProviders func(path string) error) error {
	undo := func() error { return nil }
	if t.ModuleLockChanged() {
		var err error
		undo, err = snapshot(folders.ModuleLockPath())
		if err != nil {
			return err
		}
		if err := t.Modules.Lock.Write(folders.ModuleLockPath()); err != nil {
			return err
		}
	}
	if writeProviders == nil {
		return nil
	}
	if err := writeProviders(folders.LockPath()); err != nil {
		return errors.Join(err, undo())
	}
	return nil
}

// SnapshotLocks returns a function that puts both of a root's locks back as they are now.
func SnapshotLocks(folders root.Folders) (undo func() error, err error) {
	undoProviders, providersErr := snapshot(folders.LockPath())
	undoModules, modulesErr := snapshot(folders.ModuleLockPath())
	return func() error { return errors.Join(undoProviders(), undoModules()) }, errors.Join(providersErr, modulesErr)
}

// snapshot returns a function that puts a file back as it is now.
func snapshot(path string) (undo func() error, err error) {
	if checkout.LeavesRepository(path) { // Writing replaces such a link.
		target, err := os.Readlink(path)
		return func() error { return restoreLink(target, path) }, err
	}
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return func() error { return removeIfRegular(path) }, nil
	}
	if err != nil {
		return nil, err
	}
	before, err := limits.ReadFile(target, limits.Settings)
	return func() error {
		if now, err := limits.ReadFile(target, limits.Settings); err == nil && bytes.Equal(now, before) {
			return nil
		}
		return fsx.WriteFile(target, before, 0o666)
	}, err
}

func restoreLink(target, path string) error {
	if checkout.IsLink(path) {
		return nil
	}
	if err := removeIfRegular(path); err != nil {
		return err
	}
	return os.Symlink(target, path)
}

func removeIfRegular(path string) error {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return os.Remove(path)
}
