package fetch

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/modules/internal/paths"
)

// localPath returns the absolute path that a file URL names.
func localPath(u *url.URL) (string, error) {
	name := u.Path
	if u.Fragment != "" {
		name += "#" + u.Fragment
	}
	if runtime.GOOS == "windows" {
		name = strings.TrimPrefix(u.Host+name, "/")
	} else if u.Host != "" && u.Host != "localhost" {
		name = ""
	}
	if u.Scheme != "file" || !filepath.IsAbs(name) {
		return "", errors.New(`a file address needs an absolute path, as in "file:///modules/vpc"; ` +
			`start a relative one with "./" and no scheme`)
	}
	return filepath.Clean(name), nil
}

func localFolder(t modaddr.Target) (string, error) {
	dir, err := localPath(t.URL())
	if err != nil {
		return "", err
	}
	return dir, paths.RequireFolder(dir)
}

func copyArchive(ctx context.Context, t modaddr.Target, _, file string) (modstore.Facts, error) {
	from, err := localPath(t.URL())
	if err != nil {
		return modstore.Facts{}, err
	}
	if info, err := os.Stat(from); err == nil && info.Size() > limits.Archive {
		return modstore.Facts{}, limits.TooLarge(from, limits.Archive)
	}
	return modstore.Facts{}, fsx.CloneOrCopy(ctx, from, file)
}
