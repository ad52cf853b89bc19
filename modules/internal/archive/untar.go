package archive

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/unzip"
)

// An untarrer creates only folders and ordinary files, so no entry can be
// written through another.
type untarrer struct {
	ctx     context.Context
	dir     string
	names   unzip.Names
	written int64
	notes   []modstore.Note
}

func untar(ctx context.Context, r io.Reader, dir string) ([]modstore.Note, error) {
	r = &boundedReader{ctx: ctx, r: r}
	archive := tar.NewReader(r)
	u := untarrer{ctx: ctx, dir: dir, names: unzip.Names{Scratch: dir}}
	empty := true
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && empty:
			return nil, errors.New("the archive is empty")
		case errors.Is(err, io.EOF): // The compression's own checksum comes last.
			_, err := io.Copy(io.Discard, r)
			return u.notes, err
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return nil, err
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		if err := u.add(header, archive); err != nil {
			return nil, err
		}
		empty = false
	}
}

func (u *untarrer) add(header *tar.Header, content io.Reader) error {
	if strings.Contains(header.Name, "\n") {
		return u.note(header.Name, modstore.Unusable)
	}
	name, err := u.names.Add(header.Name, header.Typeflag == tar.TypeDir)
	if err != nil {
		return err
	}
	path := filepath.Join(u.dir, filepath.FromSlash(name))
	size := header.Size
	switch header.Typeflag {
	case tar.TypeDir:
		return os.MkdirAll(path, 0o777)
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
	case tar.TypeSymlink: // It becomes an empty file, as with the real tools.
		kind := linkNote(name, header.Linkname).Kind
		if err := u.note(name, kind); err != nil || kind == modstore.StrayLink {
			return err
		}
	case tar.TypeLink:
		f, err := os.OpenInRoot(u.dir, filepath.FromSlash(header.Linkname))
		if err != nil {
			return u.note(name, modstore.StrayLink)
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		if existing, err := os.Stat(path); err == nil && os.SameFile(info, existing) {
			return nil // tar writes this for a file that it was given twice
		}
		content, size = f, info.Size()
	default:
		return u.note(name, modstore.Unusable)
	}
	if size > limits.Unpacked-u.written {
		return limits.TooLarge("the unpacked archive", limits.Unpacked)
	}
	u.written += size
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// The owner can always read and write a file, and nobody else can write it.
	mode := header.FileInfo().Mode().Perm()&0o755 | 0o600
	return CreateFile(path, mode, &boundedReader{ctx: u.ctx, r: content})
}

func (u *untarrer) note(name string, kind modstore.NoteKind) error {
	if len(u.notes) == limits.Entries {
		return limits.TooMany("entries in the archive", limits.Entries)
	}
	u.notes = append(u.notes, modstore.Note{Name: fmt.Sprintf("%.4096s", name), Kind: kind})
	return nil
}

// A boundedReader fails once its context has ended or it has delivered too much.
type boundedReader struct {
	ctx  context.Context
	r    io.Reader
	read int64
}

func (b *boundedReader) Read(p []byte) (int, error) {
	if b.read > limits.Unpacked {
		return 0, limits.TooLarge("the unpacked archive", limits.Unpacked)
	}
	if err := b.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := b.r.Read(p)
	b.read += int64(n)
	return n, err
}
