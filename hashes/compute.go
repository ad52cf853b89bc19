package hashes

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/tfdeps/tfdeps/internal/h1"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/zipx"
)

// Dir returns the h1 hash of everything below dir that is not a folder. The
// folder itself may be a symbolic link, and links inside it are read through.
func Dir(ctx context.Context, dir string) (Hash, error) { return hashDir(ctx, dir, sumPath) }

func hashDir(ctx context.Context, dir string, sum summer) (Hash, error) {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	if root, err = filepath.Abs(root); err != nil {
		return "", err
	}
	names, err := dirhash.DirFiles(root, "")
	if err != nil {
		return "", err
	}
	return hashFiles(ctx, dir, names, func(ctx context.Context, name string) ([sha256.Size]byte, error) {
		return sum(ctx, filepath.Join(root, filepath.FromSlash(name)))
	})
}

// Zip returns the h1 hash of the entries of a zip file, as they are stored.
func Zip(ctx context.Context, file string) (Hash, error) {
	f, err := limits.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	z, err := zipx.Open(f)
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", file, err)
	}
	names := make([]string, len(z.File))
	last := make(map[string]*zip.File, len(z.File))
	for i, f := range z.File {
		names[i], last[f.Name] = f.Name, f
	}
	return hashFiles(ctx, file, names, func(ctx context.Context, name string) ([sha256.Size]byte, error) {
		r, err := last[name].Open()
		if err != nil {
			return [sha256.Size]byte{}, err
		}
		defer r.Close()
		return sumContent(ctx, r)
	})
}

// Archive returns the zh hash of a file.
func Archive(ctx context.Context, file string) (Hash, error) {
	f, err := limits.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum, err := sumContent(ctx, f)
	if err != nil {
		return "", fmt.Errorf("hashing %s: %w", file, err)
	}
	return FromSHA256(sum), nil
}

// A summer returns the SHA-256 of a file, given its name.
type summer func(ctx context.Context, name string) ([sha256.Size]byte, error)

// hashFiles returns the h1 hash of the named files. The place is for messages.
func hashFiles(ctx context.Context, place string, names []string, sumOf summer) (Hash, error) {
	files := make([]h1.File, len(names))
	for i, name := range names {
		if strings.Contains(name, "\n") {
			return "", fmt.Errorf("hashing %s: %q: filenames with newlines are not supported", place, name)
		}
		sum, err := sumOf(ctx, name)
		if err != nil {
			return "", fmt.Errorf("hashing %s: %w", place, err)
		}
		files[i] = h1.File{Name: name, Sum: sum}
	}
	return Hash(h1.Of(files)), nil
}

func sumPath(ctx context.Context, path string) (sum [sha256.Size]byte, err error) {
	r, err := limits.Open(path)
	if err != nil {
		return sum, err
	}
	defer r.Close()
	return sumContent(ctx, r)
}

func sumContent(ctx context.Context, r io.Reader) ([sha256.Size]byte, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, cancellable{ctx, r})
	return [sha256.Size]byte(sum.Sum(nil)), err
}

type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
