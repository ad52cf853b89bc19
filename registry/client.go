// Package registry speaks the provider and module registry protocols.
//
// Start with [New]. A [Client] is a [provider.Source], and also finds modules
// with [Client.ModuleVersions] and [Client.ModuleLocation]. It collects the
// evidence for a package and leaves the judging to a [provider.Verifier].
//
// # Credentials
//
// A token is chosen by the host in the address. It is sent for that host's
// discovery document, and to the scheme, host and port of the service URL that
// discovery or [Options.Hosts] gives, and nowhere else, not even by a redirect.
// Checksums, signatures and archives may also use a login from .netrc. No error
// or log line holds a token, a password or a URL's query.
package registry

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/provider"
)

// rememberFor lets the platforms and roots of one job share a request, and keeps
// a client that lives for weeks from going stale.
const rememberFor = 5 * time.Minute

// Options configure a [Client]. The zero value works.
type Options struct {
	// Dialect decides the two points on which the tools differ: tofu refuses a
	// package reply whose "packages" are wrong, and prefers a module's location in
	// the body to that in the header.
	Dialect provider.Dialect
	// HTTPClient sends the requests. The default follows the proxy variables,
	// SSL_CERT_FILE and SSL_CERT_DIR in Env. If you supply one, leave its Timeout
	// at zero, or it will cut large downloads short.
	HTTPClient *http.Client
	// Credentials gives the token for a host. Nil means no tokens.
	Credentials provider.Credentials
	// Hosts replaces discovery for some hosts, as host blocks do. It maps service
	// names, such as "providers.v1", to URLs. Do not change it afterwards.
	Hosts map[provider.Host]map[string]string
	// Aliases maps a host in an address, such as localterraform.com, to the host whose
	// services it stands for. Credentials is still asked by the first name.
	Aliases map[provider.Host]provider.Host
	// Env is the environment, in the form of [os.Environ]. It locates .netrc and
	// gives TF_APPEND_USER_AGENT. Nil is an empty environment.
	Env []string
	// Retries is how often a request is tried again after a connection error, a
	// time-out, 429 or 5xx: 3 times if zero, and never if negative.
	Retries int
	// Timeout bounds each try. For an archive it bounds only silence, and doubles
	// after each stall. The default is 20 seconds.
	Timeout time.Duration
	// DownloadRetries is like Retries, for archives.
	DownloadRetries int
	// Logger gets requests at debug level and retries at info level, or as
	// warnings if they wait five seconds or more.
	Logger *slog.Logger
}

// A Client asks registries about providers and modules. It is safe for concurrent
// use and may be long-lived: it remembers discovery documents, checksums,
// signatures and dates for five minutes, and nothing else. Make one with [New].
type Client struct {
	tofu    bool
	http    *httpx.Client
	hosts   map[provider.Host]map[string]string
	aliases map[provider.Host]provider.Host

	discovered memo.Map[discoveryKey, *services]
	files      memo.Map[fileKey, *httpx.Reply]
	dates      memo.Map[fileKey, dateList]
}

// Both kinds of key hold the token, so that what was fetched with one token is never
// given to a caller that has another.
type (
	discoveryKey struct {
		host  provider.Host
		token string
	}
	fileKey struct{ url, token string }
)

// New returns a client. It does no I/O.
func New(opts Options) *Client {
	c := &Client{
		tofu:    opts.Dialect == provider.Tofu,
		hosts:   opts.Hosts,
		aliases: opts.Aliases,
		http: httpx.New(httpx.Options{
			Client: opts.HTTPClient, Credentials: opts.Credentials, Env: opts.Env, Logger: opts.Logger,
			Retries: opts.Retries, Timeout: opts.Timeout, DownloadRetries: opts.DownloadRetries,
		}),
	}
	c.discovered.TTL = rememberFor
	c.files.TTL = rememberFor
	c.dates.TTL = rememberFor
	return c
}

// An endpoint is one service of a host, with that host's token.
type endpoint struct {
	host  provider.Host
	base  *url.URL
	token string
}

// url adds path segments to the service's URL. Each stays one segment.
func (e endpoint) url(segments ...string) (*url.URL, error) {
	escaped := make([]string, len(segments))
	for i, s := range segments {
		if strings.Trim(s, ".") == "" {
			return nil, fmt.Errorf("%q cannot be part of a registry address", s)
		}
		escaped[i] = url.PathEscape(s)
	}
	return e.base.Parse("./" + strings.Join(escaped, "/"))
}

// file returns the request for an archive, checksums or a signature.
func (e endpoint) file(u *url.URL, limit int64) httpx.Request {
	return httpx.Request{URL: u, Token: e.token, TokenOrigin: e.base, Limit: limit, Netrc: true}
}

// ask makes a request of the registry protocols.
func (c *Client) ask(ctx context.Context, e endpoint, segments ...string) (*httpx.Reply, error) {
	u, err := e.url(segments...)
	if err != nil {
		return nil, err
	}
	req := httpx.Request{URL: u, Token: e.token, TokenOrigin: e.base, Header: httpx.ProtocolHeader()}
	reply, err := c.http.Get(ctx, req)
	return reply, adviseLogin(err, e.host, e.token)
}
