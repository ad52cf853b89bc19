package install

import (
	"context"
	"fmt"
	"os"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/unzip"
	"github.com/tfdeps/tfdeps/provider"
)

// HashPackage returns the digests of a package on disk, as installing it would
// compute them. The path is a zip file or an unpacked folder.
func HashPackage(ctx context.Context, path string) (d provider.Digests, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return d, err
	}
	if info.IsDir() {
		d.H1, err = hashes.Dir(ctx, path)
		return d, err
	}
	zh, err := hashes.Archive(ctx, path)
	if err != nil {
		return d, err
	}
	if d, err = unzip.Digests(ctx, path); err != nil {
		return d, fmt.Errorf("%s: %w", path, err)
	}
	d.ZH = zh
	return d, nil
}
