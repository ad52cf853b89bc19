// Package bucket copies a module package out of an object store. It holds what S3 and
// Google Cloud Storage have in common: which keys belong to a package, and its limits.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/internal/archive"
	"github.com/tfdeps/tfdeps/provider"
)

// maxDownloads is how many objects of one package are fetched at once.
const maxDownloads = 8

// An Object is one entry of a listing.
type Object struct {
	Key  string
	Size int64
}

// A Bucket is one bucket, with the credentials to read it.
type Bucket interface {
	// Open returns an object's content. An empty version means the current one.
	Open(ctx context.Context, key, version string) (io.ReadCloser, error)
	// List returns one page of the objects whose keys start with prefix. The first
	// page's token is empty, and so is the token after the last.
	List(ctx context.Context, prefix, token string) (objects []Object, next string, err error)
}

// Fetch answers a request with the archive at key, or else with the objects in the
// folder of that name. The version applies only to an archive.
func (c *Client) Fetch(ctx context.Context, b Bucket, key, version string, req modules.FetchRequest) error {
	if req.File != "" {
		content, err := b.Open(ctx, key, version)
		if err != nil {
			return err
		}
		defer content.Close()
		return archive.CreateFile(req.File, 0o600, content)
	}
	// Without the slash, "vpc" would also match the keys below "vpc-old".
	prefix := key
	if prefix != "" && !strings.HasSuffix(prefix, "/") {
		prefix += "/"
	}
	objects, err := listAll(ctx, b, prefix)
	if err != nil {
		return err
	}
	keys, leftOut, err := chooseFiles(objects, prefix)
	if err != nil {
		return err
	}
	if len(leftOut) > 0 {
		c.log.WarnContext(ctx, "left out objects whose keys name no file inside the module's folder",
			"count", len(leftOut), "first", text.Line(leftOut[0]))
	}
	if len(keys) == 0 {
		return fmt.Errorf("%w: the bucket has no object below %q. Name a folder of the bucket, or an archive; "+
			`if the archive's name lacks its ending, add an argument such as "archive=zip"`,
			provider.ErrNotFound, prefix)
	}
	return download(ctx, b, keys, req.Dir)
}

func listAll(ctx context.Context, b Bucket, prefix string) ([]Object, error) {
	var all []Object
	token := ""
	seen := map[string]bool{}
	for range limits.BucketPages {
		objects, next, err := b.List(ctx, prefix, token)
		if err != nil {
			return nil, fmt.Errorf("listing the objects below %q: %w", prefix, err)
		}
		all = append(all, objects...)
		switch {
		case len(all) > limits.Entries:
			return nil, limits.TooMany("objects in the package", limits.Entries)
		case next == "":
			return all, nil
		case seen[next]:
			return nil, errors.New("the pages of the bucket's listing go in a circle; tell whoever runs the server")
		}
		seen[next] = true
		token = next
	}
	return nil, limits.TooMany("pages in the bucket's listing", limits.BucketPages)
}

// chooseFiles returns the key of each file of the package, by the file's name. It also
// returns the keys that would be written outside the package, or that cannot name a file.
func chooseFiles(objects []Object, prefix string) (keys map[string]string, leftOut []string, err error) {
	keys = map[string]string{}
	folders := map[string]bool{}
	var size int64
	for _, object := range objects {
		if strings.HasSuffix(object.Key, "/") { // Consoles make such objects to stand for folders.
			continue
		}
		rest, isBelow := strings.CutPrefix(object.Key, prefix)
		name := path.Clean("./" + rest)
		isLocal := !modaddr.Escapes(name) && filepath.IsLocal(filepath.FromSlash(name))
		if !isBelow || !isLocal || name == "." || strings.ContainsRune(name, 0) {
			leftOut = append(leftOut, object.Key)
			continue
		}
		if other, isTaken := keys[name]; isTaken && other != object.Key {
			return nil, nil, fmt.Errorf("the objects %q and %q name the same file; remove one", other, object.Key)
		}
		if strings.Count(name, "/") > limits.PathDepth {
			return nil, nil, limits.TooMany("nested folders in the package", limits.PathDepth)
		}
		if object.Size > limits.Unpacked-size {
			return nil, nil, limits.TooLarge("the package", limits.Unpacked)
		}
		size += max(0, object.Size)
		keys[name] = object.Key
		for dir := path.Dir(name); dir != "." && !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
		if len(keys)+len(folders) > limits.Entries {
			return nil, nil, limits.TooMany("files and folders in the package", limits.Entries)
		}
	}
	for name, key := range keys {
		if folders[name] {
			return nil, nil, fmt.Errorf("the object %q has the name of a folder of other objects; remove it", key)
		}
	}
	return keys, leftOut, nil
}

func download(ctx context.Context, b Bucket, keys map[string]string, dir string) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxDownloads)
	var total atomic.Int64
	for name, key := range keys {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error {
			content, err := b.Open(groupCtx, key, "")
			if err != nil {
				return err
			}
			defer content.Close()
			return save(filepath.Join(dir, filepath.FromSlash(name)), countedReader{content, &total})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func save(file string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return text.EscapeNames(err)
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("this file system takes %q for another object's name; rename one", filepath.Base(file))
	}
	if err != nil {
		return text.EscapeNames(err)
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

// A countedReader holds all objects of a package to its limit, whatever sizes the listing claimed.
type countedReader struct {
	content io.Reader
	total   *atomic.Int64
}

func (r countedReader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	if r.total.Add(int64(n)) > limits.Unpacked {
		return 0, limits.TooLarge("the package", limits.Unpacked)
	}
	return n, err
}
