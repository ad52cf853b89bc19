// Package oci reads providers and modules from OCI registries, and publishes
// providers to them, in the layout that OpenTofu defines.
//
// Start with [New]. [Client.Source] gives the source for an oci_mirror block,
// [Client.Publish] fills such a mirror, and [Client.Fetch] makes a Client the
// fetcher for oci:// module sources.
//
// # Layout
//
// Each provider has a repository, named by a template over ${hostname},
// ${namespace} and ${type}. Each version is a tag, with "_" for "+", on an index
// with one image manifest for each platform. That manifest's one archive/zip
// layer is the release's zip, so the layer's digest is the package's zh hash. A
// module package is an image manifest with one such layer.
//
// The layout has no place for signatures: a package read from a registry is
// unsigned, and the lock file is what vouches for it.
//
// # Credentials
//
// They come from [Options.Credentials] and from Docker-style files. The entry that
// matches most of the repository's path wins, then one for the whole registry,
// then a helper for all registries. On a tie the earliest wins, and blocks come
// before files. An entry that tofu ignores, whose key is a URL or which has only
// an identity token, is used only if no other gives a login. A file or an entry
// that cannot be read is passed over with a warning, unless the file is named in
// docker_style_config_files. No file is read and no helper is run until a registry asks for
// credentials.
package oci

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"oras.land/oras-go/v2/registry"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/memo"
)

const (
	// loginLife bounds how long a server goes on with credentials that were changed.
	loginLife = 5 * time.Minute
	// indexLife lets all platforms of a release share one request.
	indexLife = 30 * time.Second
)

// Options configure a [Client]. The zero value works, with no credentials.
type Options struct {
	// HTTPClient sends the requests. The default follows the proxy and
	// certificate variables in Env.
	HTTPClient *http.Client
	// Credentials holds the oci_credentials and oci_default_credentials blocks.
	Credentials cliconfig.OCIConfig
	// Env locates Docker-style files, credential helpers and the temporary folder,
	// and is the helpers' environment. Nil is an empty environment.
	Env []string
	// Retries is how often a request or an upload is tried again, and
	// DownloadRetries the same for a download: 3 if zero, never if negative.
	Retries, DownloadRetries int
	// Timeout bounds each request for a manifest, and each silence in a download
	// or an upload. The default is 20 seconds.
	Timeout time.Duration
	Logger  *slog.Logger
}

// A Client speaks to any number of registries, over HTTPS only. It is safe for
// concurrent use, and fit for long-lived use.
type Client struct {
	// The three HTTP clients are the layers that transport.go describes, from the top.
	http  *httpx.Client
	plain *http.Client // Requests other than GET use this one directly.
	wire  *http.Client

	keys *keychain
	env  env.List

	repositories memo.Map[repositoryKey, *repository]
	indexes      memo.Map[registry.Reference, *index]
}

// New returns a client. It does no I/O, and fails only if Env names a malformed proxy.
func New(opts Options) (*Client, error) {
	base := opts.HTTPClient
	if base == nil {
		var err error
		base, err = httpx.NewHTTPClient(opts.Env)
		if err != nil {
			return nil, err
		}
	}
	c := &Client{
		plain: authorizingClient(),
		keys:  newKeychain(opts),
		wire:  recordingClient(base),
		env:   opts.Env,
	}
	c.http = httpx.New(httpx.Options{
		Client: c.plain, Env: opts.Env, Logger: opts.Logger,
		Retries: opts.Retries, DownloadRetries: opts.DownloadRetries, Timeout: opts.Timeout,
	})
	c.repositories.TTL = loginLife
	c.indexes.TTL = indexLife
	return c, nil
}

type repositoryKey struct {
	name registry.Reference
	push bool
}

// repository returns the session with one repository. It makes no request.
func (c *Client) repository(ctx context.Context, name registry.Reference, push bool) (*repository, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return c.repositories.Do(ctx, repositoryKey{name, push}, func() (*repository, error) {
		return newRepository(c, name, push), nil
	})
}
