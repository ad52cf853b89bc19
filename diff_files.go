package tfdeps

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/lockfile"
)

// locks are one root module's. Each is nil if the root has none.
type locks struct {
	providers *lockfile.File
	modules   *lockfile.Modules
	err       error
}

// A side is the old or the new half of a diff.
type side struct {
	name  string
	dir   string           // as given; for a file, its folder
	file  bool             // it was given as one file
	roots map[string]locks // by folder, relative to dir and with slashes
}

// add parses the lock at rel, which messages call name.
func (s *side) add(rel, name string, src []byte, err error) {
	l := s.roots[path.Dir(rel)]
	if err == nil && path.Base(rel) == lockfile.ModulesName {
		l.modules, err = lockfile.ParseModules(name, src)
	} else if err == nil {
		l.providers, err = lockfile.Parse(name, src)
	}
	l.err = errors.Join(l.err, err)
	s.roots[path.Dir(rel)] = l
}

func isLockName(name string) bool { return name == lockfile.Name || name == lockfile.ModulesName }

// isGenerated reports whether a path goes through a folder that a tool fills.
func (c *Client) isGenerated(rel string) bool {
	dataDir := "/" + path.Clean(filepath.ToSlash(cmp.Or(c.env.Get("TF_DATA_DIR"), ".terraform"))) + "/"
	return slices.ContainsFunc([]string{dataDir, "/.terraform/", "/.terragrunt-cache/", "/.git/"}, func(dir string) bool {
		return dir != "/./" && strings.Contains("/"+rel+"/", dir)
	})
}

func (c *Client) readSide(ctx context.Context, name string, recursive bool) (*side, error) {
	s, abs := &side{name: name, dir: name, roots: map[string]locks{}}, from(c.opts.Dir, name)
	info, err := os.Stat(abs)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; name a lock file or a folder", err)
	case !info.IsDir() && recursive:
		return nil, fmt.Errorf("%s is a file, and only a folder can be searched for locks", name)
	case !info.IsDir():
		return s, s.readFile(abs)
	}
	return s, fs.WalkDir(os.DirFS(abs), ".", func(rel string, d fs.DirEntry, err error) error {
		full := filepath.Join(abs, filepath.FromSlash(rel))
		switch {
		case err != nil:
			return fmt.Errorf("searching %s for locks: %w", name, err)
		case d.IsDir() && rel != "." && (!recursive || c.isGenerated(rel) || isRepository(full)):
			return fs.SkipDir
		case isLockName(d.Name()) && rel != ".":
			src, err := limits.ReadFile(full, limits.Settings)
			s.add(rel, filepath.Join(name, filepath.FromSlash(rel)), src, err)
		}
		return ctx.Err()
	})
}

func isRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// readFile tells a lock's kind by its name, or by its content for a copy under another.
func (s *side) readFile(abs string) error {
	src, err := limits.ReadFile(abs, limits.Settings)
	if err != nil {
		return err
	}
	if s.file, s.dir = true, filepath.Dir(s.name); !isLockName(filepath.Base(abs)) {
		s.dir = "." // its folder may be anywhere, and says nothing about it
	}
	if len(bytes.TrimSpace(src)) == 0 {
		s.roots["."] = locks{}
		return nil
	}
	kind := filepath.Base(abs)
	if !isLockName(kind) {
		kind = lockfile.Name
		if _, err := lockfile.ParseModules(s.name, src); err == nil {
			kind = lockfile.ModulesName
		}
	}
	s.add(kind, s.name, src, nil)
	return s.roots["."].err
}

// alignSides makes a file meet only the lock of its own kind.
func alignSides(a, b *side) error {
	for _, pair := range [][2]*side{{a, b}, {b, a}} {
		file, other := pair[0], pair[1]
		mine, theirs := file.roots["."], other.roots["."]
		if !file.file {
			continue
		}
		if other.file && mine.providers != nil && theirs.modules != nil {
			return fmt.Errorf("%s is a provider lock and %s a module lock; compare two of one kind", file.name, other.name)
		}
		if !other.file && mine.providers != nil {
			theirs.modules = nil
		} else if !other.file && mine.modules != nil {
			theirs.providers = nil
		}
		other.roots["."] = theirs
	}
	return nil
}
