package fsx

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// overlay returns a renamer for which one folder is in a lower layer.
func overlay(lower string) renamer {
	return func(from, to string) error {
		if from == lower {
			return &os.LinkError{Op: "rename", Old: from, New: to, Err: syscall.EXDEV}
		}
		return Rename(from, to)
	}
}

func otherDisk(_, _ string) error { return syscall.EXDEV }

func TestAFolderOfALowerLayerIsMovedAndReplaced(t *testing.T) {
	old := tree{"a/": "", "a/b": "work", "empty/": ""}
	parent := t.TempDir()
	path := old.write(t, filepath.Join(parent, "path"))
	aside := filepath.Join(t.TempDir(), "aside")
	must(t, moveAside(path, aside, overlay(path)))
	old.check(t, aside)
	tree{}.check(t, parent)

	old.write(t, path)
	staged := tree{"new": ""}.write(t, filepath.Join(t.TempDir(), "staged"))
	if err := displace(staged, path, otherDisk, otherDisk); !errors.Is(err, syscall.EXDEV) {
		t.Errorf("got %v from another disk", err)
	}
	old.check(t, path)
	must(t, displace(staged, path, otherDisk, overlay(path)))
	tree{"path/": "", "path/new": ""}.check(t, parent)
}
