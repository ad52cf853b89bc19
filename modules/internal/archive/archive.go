// Package archive unpacks the archive of a module package: a zip, or a tar that
// is compressed by gzip, bzip2 or xz.
package archive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/unzip"
)

// Unpack extracts an archive into the empty folder dir. The format is that of a
// [modaddr.Target]. The notes name the entries that were left out or changed.
func Unpack(ctx context.Context, file, format, dir string) (notes []modstore.Note, err error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	r := bufio.NewReaderSize(f, 64<<10)
	if format == modaddr.AnyFormat {
		format = sniff(r)
	}
	var tarball io.Reader
	switch format {
	case "zip":
		if err = unzip.Extract(ctx, file, dir); err == nil {
			notes, err = SettleZipLinks(file, dir)
		}
	case "tar.gz", "tgz":
		tarball, err = newGzipReader(r)
	case "tar.xz", "txz":
		tarball = newXZReader(f)
	default:
		tarball = newBzip2Reader(r)
	}
	if err == nil && tarball != nil {
		notes, err = untar(ctx, tarball, dir)
	}
	if err != nil {
		return nil, fmt.Errorf("unpacking the %s archive: %w", format, err)
	}
	return notes, nil
}

// sniff tells the format from the first bytes.
func sniff(r *bufio.Reader) string {
	magic, _ := r.Peek(6)
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return "tar.gz"
	case bytes.HasPrefix(magic, []byte(xzMagic)):
		return "tar.xz"
	case bytes.HasPrefix(magic, []byte("BZh")):
		return "tar.bz2"
	}
	return "zip"
}

// SettleZipLinks notes the links of a zip, which were unpacked in dir as files, and
// removes those that lead out of the package. A mirror's zip gets its links back.
func SettleZipLinks(file, dir string) ([]modstore.Note, error) {
	z, err := zip.OpenReader(file)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, err
	}
	defer z.Close()
	var notes []modstore.Note
	settled := map[string]bool{}
	for _, f := range slices.Backward(z.File) { // Of a repeated name, the last was unpacked.
		name := path.Clean("./" + filepath.ToSlash(f.Name))
		isLink := !settled[name] && f.Mode().Type() == fs.ModeSymlink
		settled[name] = true
		if !isLink {
			continue
		}
		unpacked := filepath.Join(dir, filepath.FromSlash(name))
		target, err := limits.ReadFile(unpacked, 4<<10)
		if err != nil {
			return nil, err
		}
		note := linkNote(name, string(target))
		if note.Kind == modstore.StrayLink {
			note.Text = string(target)
			if err := os.Remove(unpacked); err != nil {
				return nil, err
			}
		}
		notes = append(notes, note)
	}
	return notes, modmirror.RestoreLinks(&z.Reader, dir)
}

// linkNote says what becomes of a link in an archive.
func linkNote(name, target string) modstore.Note {
	if path.IsAbs(target) || modaddr.Escapes(path.Dir(name)+"/"+target) {
		return modstore.Note{Name: name, Kind: modstore.StrayLink}
	}
	return modstore.Note{Name: name, Kind: modstore.LinkAsFile}
}

// CreateFile writes content to the named file, replacing what it held.
func CreateFile(name string, mode fs.FileMode, content io.Reader) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}
