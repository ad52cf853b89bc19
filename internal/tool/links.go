package tool

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
)

// MakeLinks gives this program further names in dir, and returns their paths. If
// another program has one of the names, it makes none.
func MakeLinks(ctx context.Context, dir string, names []string) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("finding the file of this program: %w", err)
	}
	var links []string
	for _, name := range names {
		if _, ok := ParseName(name); !ok || name != filepath.Base(name) {
			return nil, fmt.Errorf("%q is no name for a link; use terraform or tofu, alone or followed by a version", name)
		}
		if runtime.GOOS == "windows" {
			name = strings.TrimSuffix(name, ".exe") + ".exe"
		}
		link := filepath.Join(dir, name)
		if !mayReplace(link) {
			return nil, fmt.Errorf("%s exists and is not tfdeps; name a folder of their own for the links", link)
		}
		links = append(links, link)
	}

	stage, release, err := fsx.Stage(dir)
	if err != nil {
		return nil, err
	}
	defer release()
	for _, link := range links {
		if runtime.GOOS == "windows" && fsx.Same(link, self) {
			continue // Windows cannot replace a name of a program that is running.
		}
		staged := filepath.Join(stage, filepath.Base(link))
		if err := makeLink(ctx, self, staged); err != nil {
			return nil, err
		}
		if err := fsx.Rename(staged, link); err != nil {
			return nil, err
		}
	}
	return links, nil
}

// mayReplace reports whether path is free, a link to nothing, or any build of this program.
func mayReplace(path string) bool {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return true
	}
	theirs, err := buildinfo.ReadFile(path)
	ours, ok := debug.ReadBuildInfo()
	return err == nil && ok && theirs.Path == ours.Path
}

func makeLink(ctx context.Context, self, link string) error {
	if runtime.GOOS != "windows" {
		return os.Symlink(self, link)
	}
	// A symbolic link needs a privilege there, and a hard link needs the same volume.
	if os.Link(self, link) == nil {
		return nil
	}
	return fsx.Copy(ctx, self, link)
}
