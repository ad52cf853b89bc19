// Package archive unpacks the archive of a module package: a zip, or a tar that
// is compressed by gzip, bzip2 or xz.
package archive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/klauspost/compress/gzip"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/unzip"
)

// Unpack extracts an archive into the empty folder dir. The format is that of a
// [modaddr.Target].
func Unpack(ctx context.Context, file, format, dir string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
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
			err = checkZipLinks(file)
		}
	case "tar.gz", "tgz":
		tarball, err = gzip.NewReader(r)
	case "tar.xz", "txz":
		tarball = newXZReader(f)
	default:
		tarball = bzip2.NewReader(r)
	}
	if err == nil && tarball != nil {
		err = untar(ctx, tarball, dir)
	}
	if err != nil {
		return fmt.Errorf("unpacking the %s archive: %w", format, err)
	}
	return nil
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

// checkZipLinks refuses links that lead out of the package. They are unpacked as
// files and can do no harm, but the module would lack what they pointed to.
func checkZipLinks(file string) error {
	z, err := zip.OpenReader(file)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	defer z.Close()
	for _, f := range z.File {
		if f.Mode()&fs.ModeSymlink == 0 {
			continue
		}
		r, err := f.Open()
		if err != nil {
			return err
		}
		target, err := limits.ReadAll(r, "the target of a link", 4<<10)
		if err = errors.Join(err, r.Close()); err != nil {
			return err
		}
		if err := checkLink(f.Name, string(target)); err != nil {
			return err
		}
	}
	return nil
}

func checkLink(name, target string) error {
	if path.IsAbs(target) || modaddr.Escapes(path.Dir(name)+"/"+target) {
		return fmt.Errorf("the link %q points to %q, which is not inside the package; "+
			"ask its author to remove the link", name, target)
	}
	return nil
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
