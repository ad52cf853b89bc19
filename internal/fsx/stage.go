package fsx

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	stagePrefix    = tempPrefix + "d"
	tempFilePrefix = tempPrefix + "f"
)

// Stage makes an empty working folder below parent, which it creates if need
// be. Release removes it. Folders that killed processes left in parent are
// removed first: a live one is known by the lock that its owner holds.
func Stage(parent string) (dir string, release func(), err error) {
	Sweep(parent)
	return StageUnswept(parent)
}

// StageUnswept is [Stage] without the [Sweep], which lists parent. It is for a
// caller that works many times in one large folder, and sweeps it once.
func StageUnswept(parent string) (dir string, release func(), err error) {
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return "", nil, err
	}
	mode := fs.FileMode(0o700)
	if isShared(parent) {
		mode = 0o770 // Any member may then remove what a killed run leaves.
	}
	// Another process's sweep may take the new folder before it is locked.
	for range attempts {
		top := newStageName(parent)
		if err := os.Mkdir(top, mode); err != nil {
			return "", nil, err
		}
		unlock, held, err := TryLock(filepath.Join(top, "lock"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			_ = RemoveAll(top)
			return "", nil, err
		}
		if !held {
			continue
		}
		dir = filepath.Join(top, "work")
		release = func() { removeStage(top, unlock) }
		if err := os.Mkdir(dir, 0o777); err != nil {
			release()
			return "", nil, err
		}
		return dir, release, nil
	}
	return "", nil, fmt.Errorf("cannot make a staging folder in %s: another program keeps removing it", parent)
}

func newStageName(parent string) string { return uniqueName(parent, stagePrefix) }

// Sweep removes the staging folders and temporary files that dead processes left in dir.
func Sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		switch {
		case e.IsDir() && strings.HasPrefix(e.Name(), stagePrefix):
			sweepStage(path)
		case e.Type().IsRegular() && strings.HasPrefix(e.Name(), tempFilePrefix):
			RemoveUnlocked(path)
		}
	}
}

// sweepStage makes no lock file in an empty folder. Its owner may be about to,
// and would then hold a second lock in a folder that is being removed.
func sweepStage(top string) {
	if os.Remove(top) == nil {
		return
	}
	if unlock, held, _ := TryLock(filepath.Join(top, "lock")); held {
		removeStage(top, unlock)
	}
}

// IsTemp reports whether this package made a file or folder of that name.
func IsTemp(name string) bool { return strings.HasPrefix(name, tempPrefix) }

func removeStage(top string, unlock func()) {
	err := RemoveAll(top)
	unlock()
	if err != nil { // Windows cannot remove the lock file while it is open.
		_ = RemoveAll(top)
	}
}
