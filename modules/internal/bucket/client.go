package bucket

import (
	"cmp"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// metadataDial is how long a metadata server may take to accept a connection. Away
// from the cloud nothing answers at its address.
const metadataDial = time.Second

// LoginLife bounds how long a server goes on with credentials that were changed.
const LoginLife = 5 * time.Minute

// A Client holds the connections that one fetcher's requests share.
type Client struct {
	given  *http.Client
	shared func() (*http.Client, error)
	env    []string
	log    *slog.Logger
}

// NewClient takes a fetcher's options, any of which may be nil. It does no I/O.
func NewClient(given *http.Client, environ []string, log *slog.Logger) *Client {
	shared := sync.OnceValues(func() (*http.Client, error) {
		if given != nil {
			return given, nil
		}
		return httpx.NewHTTPClient(environ)
	})
	return &Client{given: given, shared: shared, env: environ, log: cmp.Or(log, slog.New(slog.DiscardHandler))}
}

// A Session has the HTTP clients for one package.
type Session struct {
	// Objects reads the bucket.
	Objects *httpx.Client
	// Logins asks for credentials. It follows no redirect, since its requests hold secrets.
	Logins *http.Client
	// Metadata is like Logins, for the machine's own metadata server, which no proxy can reach.
	Metadata *http.Client
}

// Session applies a request's settings. It fails with [provider.ErrOffline] if the request is offline.
func (c *Client) Session(req modules.FetchRequest) (Session, error) {
	if req.Offline {
		return Session{}, provider.ErrOffline
	}
	shared, err := c.shared()
	if err != nil {
		return Session{}, err
	}
	logins := *shared
	logins.Timeout = cmp.Or(max(0, req.Timeout), limits.Silence)
	logins.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	metadata := logins
	if c.given == nil {
		dialer := &net.Dialer{Timeout: metadataDial}
		metadata.Transport = &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}
	}
	objects := httpx.New(httpx.Options{
		Client: shared, Env: c.env, Logger: c.log,
		Timeout: req.Timeout, Retries: req.Retries, DownloadRetries: req.DownloadRetries,
	})
	return Session{Objects: objects, Logins: &logins, Metadata: &metadata}, nil
}
