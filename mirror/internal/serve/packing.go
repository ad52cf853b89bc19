package serve

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/tfdeps/tfdeps/provider"
)

// packing is a source that delivers its unpacked packages as zips, the only form
// that the network mirror protocol has.
type packing struct{ provider.Source }

func (s packing) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	pkg, err := s.Source.Package(ctx, ref)
	if err != nil || pkg.Dir == "" {
		return pkg, err
	}
	open := func(context.Context) (io.ReadCloser, int64, error) {
		r, w := io.Pipe()
		go func() { w.CloseWithError(pack(w, pkg.Dir)) }()
		return r, -1, nil
	}
	return &provider.Package{Ref: ref, Evidence: pkg.Evidence, Open: open}, nil
}

// pack writes no times and no entries for folders, so that the zip is the same
// each time and has the folder's h1.
func pack(w io.Writer, dir string) error {
	z, files := zip.NewWriter(w), os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		return packFile(z, files, name)
	})
	if err != nil {
		return fmt.Errorf("packing %s: %w", dir, err)
	}
	return z.Close()
}

func packFile(z *zip.Writer, files fs.FS, name string) error {
	info, err := fs.Stat(files, name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", name)
	}
	f, err := files.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	header := &zip.FileHeader{Name: name, Method: zip.Deflate}
	header.SetMode(info.Mode())
	w, err := z.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(w, f)
	}
	return err
}
