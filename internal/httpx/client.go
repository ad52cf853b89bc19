// Package httpx is the HTTP policy that every source shares: retries, time-outs,
// redirects, credentials, size limits, and errors that hold no secret.
//
// Start with [New]. [Client.Get] reads a small document whole, and
// [Client.Download] streams an archive.
package httpx

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/turns"
	"github.com/tfdeps/tfdeps/provider"
)

const (
	defaultRetries = 3
	defaultTimeout = limits.Silence
	maxRedirects   = 10
	maxInFlight    = 64
)

// Options configure a [Client]. The zero value works.
type Options struct {
	// Client sends the requests. The default is that of [NewHTTPClient] for Env.
	Client *http.Client
	// Credentials is asked by [Client.Token].
	Credentials provider.Credentials
	// Env locates .netrc, and gives TF_APPEND_USER_AGENT.
	Env []string
	// Retries is how often Get and Retry try again: 3 if zero, never if negative.
	// Unless it is negative, a server that answers 429 is tried for about a minute.
	Retries int
	// Timeout bounds each try of Get, and each silence in a download. The default
	// is 20 seconds.
	Timeout time.Duration
	// DownloadRetries is like Retries, for Download.
	DownloadRetries int
	Logger          *slog.Logger
	// Offline makes every request fail with [provider.ErrOffline].
	Offline bool
}

// A Client makes GET requests. It is safe for concurrent use.
type Client struct {
	http            *http.Client
	credentials     provider.Credentials
	netrc           func() (netrc, error)
	userAgent       string
	retries         int
	downloadRetries int
	timeout         time.Duration
	log             *slog.Logger
	sleep           func(context.Context, time.Duration) error

	// slots bounds the requests in flight to each host. A slot is held only while waiting
	// for a server, never while the caller's code runs, so it cannot cause a deadlock.
	slots turns.PerHost
	pacer *pacer

	// splitting is held by the one download that comes in pieces.
	splitting      sync.Mutex
	worthSplitting func(bytesPerSecond float64) bool
}

// New returns a client. It does no I/O.
func New(opts Options) *Client {
	vars := env.List(opts.Env)
	c := &Client{
		http:            opts.Client,
		credentials:     opts.Credentials,
		netrc:           sync.OnceValues(func() (netrc, error) { return loadNetrc(vars) }),
		userAgent:       strings.TrimSpace("tfdeps " + text.Line(strings.TrimSpace(vars.Get("TF_APPEND_USER_AGENT")))),
		retries:         max(0, cmp.Or(opts.Retries, defaultRetries)),
		downloadRetries: max(0, cmp.Or(opts.DownloadRetries, defaultRetries)),
		timeout:         cmp.Or(max(0, opts.Timeout), defaultTimeout),
		log:             cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)),
		sleep:           sleep,
		worthSplitting:  looksCapped,
		slots:           turns.PerHost{Limit: turns.WithinFileLimit(maxInFlight)},
	}
	switch {
	case opts.Offline:
		c.http = OfflineClient()
	case c.http == nil:
		var err error
		c.http, err = NewHTTPClient(opts.Env)
		if err != nil {
			// Each request reports the error, so that work which needs none can go on.
			c.http = &http.Client{Transport: refusal{permanent{err}}}
		}
	}
	c.pacer = new(pacer)
	if shared, ok := c.http.Transport.(*transport); ok {
		c.pacer = &shared.pacer
	}
	return c
}

// Timeout returns [Options.Timeout], or its default.
func (c *Client) Timeout() time.Duration { return c.timeout }

// Token returns the token for a host, or "" if there is none.
func (c *Client) Token(ctx context.Context, host provider.Host) (string, error) {
	if c.credentials == nil {
		return "", nil
	}
	token, err := c.credentials(ctx, host)
	if err != nil {
		return "", fmt.Errorf("getting the credentials for %s: %w", host, err)
	}
	return strings.TrimSpace(token), nil
}

// A Request is one GET.
type Request struct {
	URL *url.URL
	// Token is sent as a bearer token on each hop that has the scheme, host and
	// port of TokenOrigin, and on no other.
	Token       string
	TokenOrigin *url.URL
	// Sign, if set, adds credentials to those same hops, in place of Token.
	Sign func(*http.Request) error
	// Header is sent on every hop, so it must hold no credentials.
	Header http.Header
	// Limit is the largest body that is accepted. The default is limits.Reply for
	// Get and limits.Archive for Download.
	Limit int64
	// Netrc marks a request for a file, whose host may not want the token. If there
	// is no token for it or the token is refused, the login in .netrc is tried, and
	// then no credentials at all.
	Netrc bool
	// Renew, if set, is called by Download when URL [MayHaveExpired]. It returns a
	// new request for the same file.
	Renew func(context.Context) (Request, error)
}

// ProtocolHeader returns the header for requests of the registry and mirror
// protocols. It names the release whose protocols are spoken.
func ProtocolHeader() http.Header {
	return http.Header{"X-Terraform-Version": {"1.15.5"}}
}
