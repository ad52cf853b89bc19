package modstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/h1"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// A Tree describes a package's folder as it was when scanned. Anything named
// .git, at any depth, is no part of it.
type Tree struct {
	Dir string
	// Hash is the h1 of the files, with a link counting as a file that holds
	// its target's name.
	Hash hashes.Hash
	Size int64
	// Ignored are the files that the folder has, and [Tree.Without] took out of this description.
	Ignored []string

	entries []entry // by name, so a folder comes before what it holds
	// When pruning, what cannot be hashed is listed as unusable, and is no error.
	pruning  bool
	unusable []string
}

type entry struct {
	name   string // with forward slashes
	mode   fs.FileMode
	target string // of a link
	sum    [sha256.Size]byte
	// pointee is set if the file reads as a Git LFS pointer. It is the sum that this names.
	pointee *[sha256.Size]byte
}

// Scan reads and hashes everything below dir, which may itself be a link.
func Scan(ctx context.Context, dir string) (*Tree, error) {
	t := &Tree{Dir: dir}
	if err := t.fill(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Tree) fill(ctx context.Context) error {
	if err := t.scan(ctx, "", make([]byte, 64<<10)); err != nil {
		return err
	}
	slices.SortFunc(t.entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	t.Hash = hashOf(t.entries)
	return nil
}

func hashOf(entries []entry) hashes.Hash {
	var files []h1.File
	for _, e := range entries {
		if !e.mode.IsDir() {
			// An h1 cannot hold a line break. No package has one, but another tool's copy may.
			files = append(files, h1.File{Name: strings.ReplaceAll(e.name, "\n", "\x00"), Sum: e.sum})
		}
	}
	return hashes.Hash(h1.Of(files))
}

func (t *Tree) scan(ctx context.Context, prefix string, buf []byte) error {
	if strings.Count(prefix, "/") > limits.PathDepth {
		return limits.TooMany("nested folders in the package", limits.PathDepth)
	}
	children, err := os.ReadDir(t.path(prefix))
	if err != nil {
		return err
	}
	for _, child := range children {
		if child.Name() == ".git" {
			continue
		}
		if t.pruning && !isUsable(child) {
			t.unusable = append(t.unusable, prefix+child.Name())
			continue
		}
		if len(t.entries) == limits.Entries {
			return limits.TooMany("files and folders in the package", limits.Entries)
		}
		e, err := t.read(ctx, prefix+child.Name(), child, buf)
		if err != nil {
			return err
		}
		t.entries = append(t.entries, e)
		if e.mode.IsDir() {
			if err := t.scan(ctx, e.name+"/", buf); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Tree) read(ctx context.Context, name string, d fs.DirEntry, buf []byte) (entry, error) {
	info, err := d.Info()
	if err != nil {
		return entry{}, err
	}
	e := entry{name: name, mode: info.Mode()}
	switch {
	case e.mode.IsDir():
	case e.mode&fs.ModeSymlink != 0:
		e.target, err = os.Readlink(t.path(name))
		e.sum = sha256.Sum256([]byte(filepath.ToSlash(e.target)))
	case !e.mode.IsRegular():
		err = fmt.Errorf("%q is not a file, a folder or a link", name)
	case info.Size() > limits.Unpacked-t.Size:
		err = limits.TooLarge("the package", limits.Unpacked)
	default:
		t.Size += info.Size()
		e.sum, err = sumFile(ctx, t.path(name), buf)
		// A pointer is short, so all of it is still in the buffer.
		if start := buf[:min(info.Size(), maxPointer)]; err == nil && sha256.Sum256(start) == e.sum {
			e.pointee = pointee(start)
		}
	}
	return e, err
}

func sumFile(ctx context.Context, path string, buf []byte) (sum [sha256.Size]byte, err error) {
	f, err := limits.Open(path)
	if err != nil {
		return sum, err
	}
	defer f.Close()
	h := sha256.New()
	for ctx.Err() == nil {
		n, err := f.Read(buf)
		h.Write(buf[:n])
		if errors.Is(err, io.EOF) {
			return [sha256.Size]byte(h.Sum(nil)), nil
		}
		if err != nil {
			return sum, err
		}
	}
	return sum, ctx.Err()
}

func (t *Tree) path(name string) string { return filepath.Join(t.Dir, filepath.FromSlash(name)) }

// Empty reports whether the folder held nothing.
func (t *Tree) Empty() bool { return len(t.entries) == 0 }

// fingerprint covers what Hash does and what it leaves out: folders, and which
// files are links or executable.
func (t *Tree) fingerprint() string {
	h := sha256.New()
	fmt.Fprintln(h, t.Hash)
	for _, e := range t.entries {
		fmt.Fprintln(h, e.name, e.mode.IsDir(), e.target != "", e.mode.IsRegular() && e.mode&0o100 != 0)
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// CopyTo creates dir with files of its own: clones where the file system has
// them, and otherwise copies.
func (t *Tree) CopyTo(ctx context.Context, dir string) error {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	umask, err := fsx.UmaskOf(dir)
	if err != nil {
		return err
	}
	// One failed clone is taken to mean that the file system has none.
	clone := true
	for _, e := range t.entries {
		from, to := t.path(e.name), filepath.Join(dir, filepath.FromSlash(e.name))
		var err error
		switch {
		case e.mode.IsDir():
			err = os.Mkdir(to, 0o777)
		case e.target != "":
			err = os.Symlink(e.target, to)
			if err != nil && runtime.GOOS == "windows" {
				err = os.WriteFile(to, []byte(filepath.ToSlash(e.target)), 0o666) // as git does without the privilege
			}
		default:
			clone = clone && fsx.Clone(from, to) == nil
			if !clone {
				err = fsx.Copy(ctx, from, to)
			}
			if err == nil {
				err = umask.Apply(to, e.mode)
			}
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Walk visits each file, folder and link in order of name, until visit fails. The target is set for a link.
func (t *Tree) Walk(visit func(name string, mode fs.FileMode, target string) error) error {
	for _, e := range t.entries {
		if err := visit(e.name, e.mode, e.target); err != nil {
			return err
		}
	}
	return nil
}
