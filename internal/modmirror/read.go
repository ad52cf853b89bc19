package modmirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// ErrDamaged means that a mirror's file is not as it was written. It wraps [provider.ErrUntrusted].
var ErrDamaged error = damagedError{}

// ErrOtherHash means that a zip's files are not those that its entry describes. It wraps [ErrDamaged].
var ErrOtherHash error = otherHashError{}

type otherHashError struct{}

func (otherHashError) Unwrap() error { return ErrDamaged }
func (otherHashError) Error() string {
	return ErrDamaged.Error() + ": its files do not have the hash that the index gives"
}

type damagedError struct{}

func (damagedError) Error() string { return "the module mirror is damaged" }
func (damagedError) Unwrap() error { return provider.ErrUntrusted }

// A Reader reads a mirror. It remembers nothing, and is safe for concurrent use.
type Reader interface {
	// Index returns an index with no entries if the mirror has nothing of the source.
	Index(ctx context.Context, source string) (Index, error)
	// Unpack creates dir with an entry's package, which it checks against the entry.
	Unpack(ctx context.Context, source string, e Entry, dir string) (*modstore.Tree, error)
	// String gives the mirror's place, without secrets.
	String() string
}

// Open returns a reader of the mirror at a folder or an HTTPS URL. It does no I/O.
func Open(place string, client *httpx.Client) (Reader, error) {
	if !strings.Contains(place, "://") {
		return Folder(place), nil
	}
	u, err := url.Parse(place)
	if err != nil || u.Scheme != "https" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New(`the module mirror must be a folder, or a URL that starts with "https://" and has ` +
			`no user or query; correct TFDEPS_MODULE_MIRROR. A token is given as for a registry on that host`)
	}
	host, err := provider.ParseHost(u.Host)
	if err != nil {
		return nil, fmt.Errorf("the module mirror's URL: %w; correct TFDEPS_MODULE_MIRROR", err)
	}
	return site{base: u, host: host, client: client}, nil
}

// explain adds the place, and a remedy for damage, to the error of reading a file. The error may be nil.
func explain(file string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrDamaged), errors.Is(err, fs.ErrNotExist), errors.Is(err, provider.ErrNotFound):
		return fmt.Errorf(`%s: %w; copy the mirror again, or mend it with "tfdeps mirror -modules"`,
			text.Line(file), err)
	}
	return fmt.Errorf("%s: %w", text.Line(file), err)
}

// A Folder is the path of a mirror's top.
type Folder string

func (f Folder) String() string { return text.Line(string(f)) }

// Path returns the file for a name that [IndexPath] or [ArchivePath] gave.
func (f Folder) Path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// Index is as in [Reader]. The folder must exist.
func (f Folder) Index(_ context.Context, source string) (Index, error) {
	file := f.Path(IndexPath(source))
	ix, err := readIndex(filepath.Dir(file))
	if !errors.Is(err, fs.ErrNotExist) {
		return ix, explain(file, err)
	}
	if _, err := os.Stat(string(f)); err != nil {
		return Index{}, fmt.Errorf("cannot read the module mirror: %w; correct its path, "+
			`or write it with "tfdeps mirror -modules"`, err)
	}
	return Index{Format: format, Source: source}, nil
}

// readIndex reads the index in a source's folder.
func readIndex(dir string) (Index, error) {
	data, err := limits.ReadFile(filepath.Join(dir, indexName), limits.Reply)
	if err != nil {
		return Index{}, err
	}
	return parseIndex(data, filepath.Base(dir))
}

// Unpack is as in [Reader].
func (f Folder) Unpack(ctx context.Context, source string, e Entry, dir string) (*modstore.Tree, error) {
	file := f.Path(ArchivePath(source, e))
	tree, err := unpack(ctx, e, file, dir)
	return tree, explain(file, err)
}

// A site is a mirror on a web server.
type site struct {
	base   *url.URL
	host   provider.Host
	client *httpx.Client
}

func (s site) String() string { return text.Line(s.base.String()) }

func (s site) request(ctx context.Context, name string) (httpx.Request, error) {
	token, err := s.client.Token(ctx, s.host)
	return httpx.Request{URL: s.base.JoinPath(name), Token: token, TokenOrigin: s.base, Netrc: token == ""}, err
}

func (s site) Index(ctx context.Context, source string) (Index, error) {
	get, err := s.request(ctx, IndexPath(source))
	if err != nil {
		return Index{}, err
	}
	reply, err := s.client.Get(ctx, get)
	if errors.Is(err, provider.ErrNotFound) {
		return Index{Format: format, Source: source}, nil
	}
	if err != nil {
		return Index{}, fmt.Errorf("asking the module mirror: %w", err)
	}
	ix, err := parseIndex(reply.Body, folderName(source))
	return ix, explain(get.URL.String(), err)
}

func (s site) Unpack(ctx context.Context, source string, e Entry, dir string) (*modstore.Tree, error) {
	get, err := s.request(ctx, ArchivePath(source, e))
	if err != nil {
		return nil, err
	}
	body, _, err := s.client.Download(ctx, get)
	if err != nil {
		return nil, explain("asking the module mirror", err)
	}
	defer body.Close()
	file := dir + ".zip"
	defer func() { _ = os.Remove(file) }()
	if err := createFile(file, 0o600, io.LimitReader(body, e.Size+1), nil); err != nil {
		return nil, explain(get.URL.String(), err)
	}
	tree, err := unpack(ctx, e, file, dir)
	return tree, explain(get.URL.String(), err)
}

// Locate checks a mirror's place, which may be empty, and makes a folder absolute.
func Locate(place string) (string, error) {
	if place == "" {
		return "", nil
	}
	reader, err := Open(place, nil)
	if _, isFolder := reader.(Folder); isFolder {
		return filepath.Abs(place)
	}
	return place, err
}
