package diff

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/fleet"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/lockfile"
)

// locks are one root module's. Each is nil if the root has none.
type locks struct {
	providers *lockfile.File
	modules   *lockfile.Modules
	err       error
	// sources are digests of the files, in order, for comparing those that cannot be parsed.
	sources [][sha256.Size]byte
	// calls is set on the newer side, once the configurations have been compared.
	calls callDiff
}

// A side is the old or the new half of a diff.
type side struct {
	name   string
	dir    string // It is as the user gave it. For a file, it is the file's folder.
	isFile bool
	roots  map[string]locks // The keys are folders, relative to dir and with slashes.

	// These are for a commit. See export.go.
	sameConfigs bool   // Nothing but locks differs from the working tree.
	exported    string // It is the top of the copy of its configuration files.
	exportFault error  // It says why the copy lacks a file.
	release     func()
}

// place returns where the root with this key is.
func (s *side) place(key string) root.Place {
	return root.Place{Dir: filepath.Join(s.dir, key), Top: s.dir}
}

// add parses the lock at rel, which messages call name, or notes why it could not be read.
func (s *side) add(rel, name string, src []byte, err error) {
	l := s.roots[path.Dir(rel)]
	switch {
	case err != nil:
	case path.Base(rel) == lockfile.ModulesName:
		l.modules, err = lockfile.ParseModules(name, src)
	default:
		l.providers, err = lockfile.Parse(name, src)
	}
	l.err = errors.Join(l.err, err)
	l.sources = append(l.sources, sha256.Sum256(src))
	s.roots[path.Dir(rel)] = l
}

// conceal hides the faults of the root whose lock at rel was read from abs, if that is a link to elsewhere.
func (s *side) conceal(rel, abs string) {
	if checkout.LeavesRepository(abs) { // It was not read.
		return
	}
	l := s.roots[path.Dir(rel)]
	l.err = checkout.ConcealLinked(abs, l.err)
	s.roots[path.Dir(rel)] = l
}

// readLock reads a lock, unless it is a link out of its repository.
func readLock(read func(string, int64) ([]byte, error), abs string) ([]byte, error) {
	if err := checkout.CheckLink(abs); err != nil {
		return nil, err
	}
	return read(abs, limits.Settings)
}

func isLockName(name string) bool { return name == lockfile.Name || name == lockfile.ModulesName }

// isGenerated reports whether a path goes through a folder that a tool fills.
func (e Engine) isGenerated(rel string) bool {
	return fleet.IsGenerated(e.Roots.DataDir(), rel)
}

// readPath reads a lock file, or the locks of a folder.
func (e Engine) readPath(ctx context.Context, name string) (*side, error) {
	abs := fsx.From(e.Roots.StartDir, name)
	info, err := os.Stat(abs)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; name a lock file or a folder", err)
	case !info.IsDir() && e.Recursive:
		return nil, fmt.Errorf("%s is a file, and only a folder can be searched for locks", name)
	case !info.IsDir():
		return readFile(name, abs)
	}
	s := &side{name: name, dir: name, roots: map[string]locks{}}
	return s, fs.WalkDir(os.DirFS(abs), ".", func(rel string, d fs.DirEntry, err error) error {
		full := filepath.Join(abs, filepath.FromSlash(rel))
		switch {
		case err != nil:
			return fmt.Errorf("searching %s for locks: %w", name, err)
		case rel == ".":
		case d.IsDir() && (!e.Recursive || e.isGenerated(rel) || isRepository(full)):
			return fs.SkipDir
		case isLockName(d.Name()):
			src, err := readLock(limits.ReadFile, full)
			s.add(rel, filepath.Join(name, filepath.FromSlash(rel)), src, err)
			s.conceal(rel, full)
		}
		return ctx.Err()
	})
}

func isRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// readFile tells a lock's kind by its name, or by its content for a copy under another name.
func readFile(name, abs string) (*side, error) {
	src, err := readLock(limits.ReadNamed, abs)
	if err != nil {
		return nil, err
	}
	s := &side{name: name, dir: filepath.Dir(name), isFile: true, roots: map[string]locks{".": {}}}
	kind := filepath.Base(abs)
	if !isLockName(kind) {
		s.dir = "." // The copy's folder may be anywhere, and says nothing about it.
		kind = lockfile.Name
		if _, err := lockfile.ParseModules(name, src); err == nil {
			kind = lockfile.ModulesName
		}
	}
	if len(bytes.TrimSpace(src)) > 0 {
		s.add(kind, name, src, nil)
		s.conceal(kind, abs)
	}
	return s, s.roots["."].err
}

// alignSides makes a side that is one file meet only the lock of its own kind on the other side.
func alignSides(file, other *side) error {
	if !file.isFile {
		return nil
	}
	mine, theirs := file.roots["."], other.roots["."]
	switch {
	case other.isFile && mine.providers != nil && theirs.modules != nil:
		return fmt.Errorf("%s is a provider lock and %s a module lock; compare two of one kind", file.name, other.name)
	case other.isFile:
	case mine.providers != nil:
		theirs.modules = nil
	case mine.modules != nil:
		theirs.providers = nil
	}
	other.roots["."] = theirs
	return nil
}
