package oci

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A request passes through three layers. On top, package httpx retries it. Next,
// authorize has oras-go answer the registry's challenge, which is its demand for a
// login. At the bottom, a recorder notes what each failed reply said.

// A call is one operation on a repository. It travels in the context of each
// request, so that the top layer can learn what the lower ones saw.
type call struct {
	repo *repository
	// helperTimeout is set once a credentials helper has used up the time of a try.
	helperTimeout atomic.Pointer[keychainError]

	mu   sync.Mutex
	last failure
}

// A failure is what is known of the latest request of a call, if that failed.
type failure struct {
	status     int
	url        string
	retryAfter string
	codes      []string
	// refusal says why a challenge could not be answered. No retry will help.
	refusal error
}

type callKey struct{}

func callOf(req *http.Request) *call {
	c, _ := req.Context().Value(callKey{}).(*call)
	return c
}

func (c *call) note(f failure) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = f
}

func (c *call) failure() failure {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last
}

// send does not wait a second time for a helper that has timed out.
func (c *call) send(req *http.Request) (*http.Response, error) {
	if err := c.helperTimeout.Load(); err != nil {
		return nil, *err
	}
	return c.repo.send(req)
}

// explain adds to an error what the lower layers know of it.
func (c *call) explain(err error) error {
	status, ok := errors.AsType[*httpx.StatusError](err)
	if !ok {
		return err
	}
	f := c.failure()
	if f.refusal != nil {
		return httpx.KeepStatus(fmt.Errorf("logging in to %s: %w", c.repo.name.Registry, f.refusal), err)
	}
	origin := c.repo.loginOrigin()
	err = &httpx.StatusError{
		Status:        status.Status,
		URL:           cmp.Or(f.url, status.URL),
		Authenticated: origin != "",
		RetryAfter:    f.retryAfter,
	}
	if len(f.codes) > 0 {
		err = fmt.Errorf("%w (%s)", err, strings.Join(f.codes, ", "))
	}
	name := c.repo.name
	noRepository := slices.Contains(f.codes, errcode.ErrorCodeNameUnknown) ||
		slices.Contains(f.codes, errcode.ErrorCodeNameInvalid)
	switch {
	case noRepository:
		missing := fmt.Errorf("%w: %s has no repository %s", provider.ErrNotFound, name.Registry, name.Repository)
		return httpx.KeepStatus(missing, err)
	case !errors.Is(err, provider.ErrUnauthorized):
		return err
	case origin != "":
		return fmt.Errorf("%w; they came from %s", err, origin)
	}
	return fmt.Errorf(`%w; add a block oci_credentials %q, or log in with Docker or Podman`, err, name.Registry)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// authorizingClient follows no redirect itself: oras-go does, and keeps
// credentials from other origins.
func authorizingClient() *http.Client {
	return &http.Client{
		Transport:     roundTripper(authorize),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// authorize turns a failure to log in into a status, by which the layer above
// decides whether to try again.
func authorize(req *http.Request) (*http.Response, error) {
	c := callOf(req)
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", cmp.Or(req.Header.Get("User-Agent"), "tfdeps"))
	resp, err := c.send(req)
	if err == nil {
		return resp, nil
	}
	f := c.failure()
	c.note(failure{}) // The error may come from another call, whose login this one shared.
	hop, network := errors.AsType[*url.Error](err)
	token, fromTokenServer := errors.AsType[*errcode.ErrorResponse](err)
	own, fromKeychain := errors.AsType[keychainError](err)
	f.status = http.StatusUnauthorized
	switch {
	case req.Context().Err() != nil:
		return nil, req.Context().Err()
	case fromKeychain:
		f.refusal = own.error
	case network && hop.URL == req.URL.String():
		return nil, discreet{hop.Err}
	case network:
		return nil, discreet{hop}
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		// The registry wants a password and there is none, which is a plain 401.
	case fromTokenServer && token.StatusCode != http.StatusNotFound:
		// A 404 is not passed on, because it would read as "no such provider".
		f.status = token.StatusCode
	default:
		f.refusal = discreet{err}
	}
	c.note(f)
	header := http.Header{"Retry-After": {f.retryAfter}}
	return &http.Response{StatusCode: f.status, Header: header, Body: http.NoBody, Request: req}, nil
}

// A keychainError is a failure to get credentials.
type keychainError struct{ error }

// recordingClient returns base with a recorder below it.
func recordingClient(base *http.Client) *http.Client {
	client := *base
	next := cmp.Or(base.Transport, http.DefaultTransport)
	client.Transport = roundTripper(func(req *http.Request) (*http.Response, error) {
		if req.Header.Get("Referer") != "" { // It would repeat the last hop's query, which may hold a secret.
			req = req.Clone(req.Context())
			req.Header.Del("Referer")
		}
		callOf(req).note(failure{})
		resp, err := next.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		resp.Request = req // A custom transport need not have set it.
		if resp.StatusCode >= http.StatusBadRequest {
			callOf(req).note(failure{
				status:     resp.StatusCode,
				url:        text.URL(req.URL),
				retryAfter: resp.Header.Get("Retry-After"),
				codes:      takeCodes(resp),
			})
		}
		return resp, nil
	})
	return &client
}

var codeSyntax = lazyregexp.New(`^[A-Z_]{1,40}$`)

// takeCodes empties a failed reply and returns its error codes. The messages
// beside them are dropped, as they may repeat the request.
func takeCodes(resp *http.Response) (codes []string) {
	var body struct{ Errors []struct{ Code string } }
	data, _ := io.ReadAll(io.LimitReader(resp.Body, 8<<10))
	_ = resp.Body.Close()
	resp.Body, resp.ContentLength = http.NoBody, 0
	_ = json.Unmarshal(data, &body) // Many replies have no codes.
	for _, e := range body.Errors {
		if codeSyntax.MatchString(e.Code) && !slices.Contains(codes, e.Code) {
			codes = append(codes, e.Code)
		}
	}
	return codes
}

// discreet hides the secrets in an error of oras-go or net/http, which quote whole URLs.
type discreet struct{ error }

func (d discreet) Error() string { return text.Discreet(d.error.Error()) }
func (d discreet) Unwrap() error { return d.error }

// begin starts a call, whose requests must use the returned context.
func (r *repository) begin(ctx context.Context) (context.Context, *call) {
	c := &call{repo: r}
	ctx = auth.AppendRepositoryScope(ctx, r.name, r.actions...)
	return context.WithValue(ctx, callKey{}, c), c
}
