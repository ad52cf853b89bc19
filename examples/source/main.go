// Source installs the providers of the working directory from a Source of its own.
// That reads any [fs.FS], such as an object store's, with one file for each package:
// HOST/NAMESPACE/TYPE/VERSION/OS_ARCH.zip.
//
//	source /mnt/bucket
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/provider"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: source BUCKET")
	}
	client, err := tfdeps.New(tfdeps.Options{Source: bucket{name: os.Args[1], files: os.DirFS(os.Args[1])}})
	if err == nil {
		_, err = client.Init(context.Background(), ".", tfdeps.InitOptions{})
	}
	if err != nil {
		log.Fatal(err)
	}
}

type bucket struct {
	name  string
	files fs.FS
}

func (b bucket) Origin(provider.Addr) string { return "bucket " + b.name }

func (b bucket) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	entries, err := fs.ReadDir(b.files, addr.String())
	if err := outcome(ctx, err); err != nil {
		return nil, err
	}
	var list provider.VersionList
	for _, entry := range entries {
		if version, err := provider.ParseVersion(entry.Name()); err == nil && version.String() == entry.Name() {
			list.Versions = append(list.Versions, version)
		}
	}
	return &list, nil
}

// Package offers no evidence, so the lock file alone vouches for what it delivers.
func (b bucket) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	info, err := fs.Stat(b.files, key(ref))
	if err := outcome(ctx, err); err != nil {
		return nil, err
	}
	open := func(ctx context.Context) (io.ReadCloser, int64, error) {
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		file, err := b.files.Open(key(ref))
		return file, info.Size(), err
	}
	return &provider.Package{Ref: ref, Open: open}, nil
}

func key(ref provider.Ref) string {
	return path.Join(ref.Addr.String(), ref.Version.String(), ref.Platform.String()+".zip")
}

// outcome gives the errors that a Source must give.
func outcome(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: %w", provider.ErrNotFound, err)
	}
	return err
}
