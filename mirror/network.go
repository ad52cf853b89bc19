package mirror

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/tfdeps/tfdeps/mirror/internal/read"
	"github.com/tfdeps/tfdeps/provider"
)

// NetworkOptions configure [NewNetwork]. The zero value works.
type NetworkOptions struct {
	// HTTPClient sends the requests. The default follows the proxy and
	// certificate variables in Env.
	HTTPClient *http.Client
	// Credentials is asked for the token of the mirror's own host. The token goes
	// to that origin alone, for archives too.
	Credentials provider.Credentials
	// Env locates .netrc, which is used for archives. Nil is an empty environment.
	Env []string
	// Retries is how often a document is asked for again, and DownloadRetries the
	// same for an archive: 3 if zero, never if negative.
	Retries, DownloadRetries int
	// Timeout bounds each request for a document, and each silence in a download.
	// The default is 20 seconds.
	Timeout time.Duration
	Logger  *slog.Logger
	// Evidence also asks for each release's signed sums, which a mirror has if
	// [Write] made it or a [Handler] serves it. That is one more request a release.
	Evidence bool
}

// Network is a [provider.Source] that speaks the network mirror protocol.
type Network struct {
	source *read.Network
}

// NewNetwork returns the mirror at an HTTPS URL, which is taken to end in a
// slash. It makes no request.
func NewNetwork(rawURL string, opts NetworkOptions) (*Network, error) {
	source, err := read.NewNetwork(rawURL, read.NetworkOptions(opts))
	if err != nil {
		return nil, err
	}
	return &Network{source}, nil
}

// Origin returns the mirror's URL.
func (m *Network) Origin(addr provider.Addr) string {
	return m.source.Origin(addr)
}

// Versions reads the provider's index.json. An entry that is not a version is
// skipped with a warning.
func (m *Network) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	return m.source.Versions(ctx, addr)
}

// Platforms lists the platforms for which the mirror has a version.
func (m *Network) Platforms(
	ctx context.Context, addr provider.Addr, version provider.Version,
) ([]provider.Platform, error) {
	return m.source.Platforms(ctx, addr, version)
}

// Package reads the version's document, which is remembered for half a minute.
// A mirror that has no such document gives [provider.ErrNotFound].
func (m *Network) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	return m.source.Package(ctx, ref)
}
