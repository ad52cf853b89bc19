package httpx

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpguts"

	"github.com/tfdeps/tfdeps/internal/text"
)

// A credential is an Authorization header and the only origin that may see it.
// The zero value sends nothing.
type credential struct {
	header string
	origin *url.URL
}

func (cred credential) apply(hop *http.Request) {
	hop.Header.Del("Authorization")
	if SameOrigin(hop.URL, cred.origin) {
		hop.Header.Set("Authorization", cred.header)
	}
}

// candidates lists the credentials to try for req, in order. There is at least one.
func (c *Client) candidates(req Request) []credential {
	var list []credential
	if req.Token != "" && req.TokenOrigin != nil {
		list = append(list, credential{"Bearer " + req.Token, req.TokenOrigin})
		if !req.Netrc {
			return list
		}
	}
	if header := c.login(req); header != "" {
		basic := credential{header, req.URL}
		if !SameOrigin(req.URL, req.TokenOrigin) {
			return []credential{basic, {}}
		}
		list = append(list, basic)
	}
	return append(list, credential{})
}

// login returns the Authorization header that .netrc gives for req, if any.
func (c *Client) login(req Request) string {
	if !req.Netrc || req.URL.User != nil {
		return ""
	}
	logins, err := c.netrc()
	if err != nil {
		c.log.Warn("ignoring .netrc", "error", text.Line(err.Error()))
	}
	return logins.header(req.URL.Host)
}

// Authenticates reports whether req would be sent with credentials.
func (c *Client) Authenticates(req Request) bool {
	return req.URL.User != nil || SameOrigin(req.URL, c.candidates(req)[0].origin)
}

// enter waits until a request to host may be sent. Call release once it is answered.
func (c *Client) enter(ctx context.Context, host string) (release func(), err error) {
	release, err = c.slots.Enter(ctx, host)
	if err != nil {
		return nil, err
	}
	if err := c.awaitTurn(ctx, host); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// send makes one try, and returns a 2xx response or an error. If every credential
// is refused, the first refusal is the one reported.
func (c *Client) send(ctx context.Context, req Request, extra http.Header) (*http.Response, error) {
	var first error
	for _, cred := range c.candidates(req) {
		resp, err := c.exchange(ctx, req, extra, cred)
		c.pacer.note(req.URL.Host, err)
		status, ok := errors.AsType[*StatusError](err)
		if !ok || !refusesCredentials(status.Status) {
			return resp, err
		}
		if first == nil {
			first = err
		}
		if !status.Authenticated {
			break
		}
	}
	return nil, first
}

// refusesCredentials reports whether other credentials, or none, might be accepted.
// Object stores answer 400 when a presigned URL comes with an Authorization header.
func refusesCredentials(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusForbidden
}

func (c *Client) exchange(
	ctx context.Context,
	req Request,
	extra http.Header,
	cred credential,
) (*http.Response, error) {
	if err := checkURL(req.URL); err != nil {
		return nil, req.failed(permanent{err})
	}
	if !httpguts.ValidHeaderFieldValue(cred.header) {
		err := errors.New("the token holds a line break or another control character; copy it again")
		return nil, req.failed(permanent{err})
	}
	header := http.Header{"User-Agent": {c.userAgent}}
	maps.Copy(header, req.Header)
	maps.Copy(header, extra)
	first := (&http.Request{Method: http.MethodGet, URL: req.URL, Header: header.Clone()}).WithContext(ctx)
	cred.apply(first)
	if err := req.sign(first, header); err != nil {
		return nil, err
	}

	last := first
	client := *c.http
	client.CheckRedirect = func(hop *http.Request, via []*http.Request) error {
		last = hop
		hop.Header.Del("Referer") // It would repeat the last hop's query, which may hold a secret.
		cred.apply(hop)
		if err := req.sign(hop, header); err != nil {
			return err
		}
		return c.checkRedirect(hop, via)
	}
	resp, err := client.Do(first)
	if err != nil {
		return nil, req.failed(err)
	}
	resp.Request = last // A custom transport need not have set it.
	c.log.DebugContext(ctx, "request", "url", text.URL(req.URL), "status", resp.StatusCode)
	if resp.StatusCode/100 != 2 {
		return nil, statusError(resp)
	}
	return resp, nil
}

// sign applies [Request.Sign] to a hop. The hop first gets the unsigned header again,
// since a redirect copies what the last signature added.
func (r Request) sign(hop *http.Request, unsigned http.Header) error {
	if r.Sign == nil {
		return nil
	}
	hop.Header = unsigned.Clone()
	if !SameOrigin(hop.URL, r.TokenOrigin) {
		return nil
	}
	if err := r.Sign(hop); err != nil {
		return permanent{err}
	}
	return nil
}

func (c *Client) checkRedirect(hop *http.Request, via []*http.Request) error {
	err := checkURL(hop.URL)
	switch {
	case len(via) > maxRedirects:
		err = fmt.Errorf("more than %d redirects", maxRedirects)
	case err == nil && c.http.CheckRedirect != nil:
		err = c.http.CheckRedirect(hop, via)
	}
	if err == nil || errors.Is(err, http.ErrUseLastResponse) {
		return err
	}
	return permanent{err}
}

// statusError consumes a failed response. The body is never shown, as it may
// repeat the request; a short one is read so that the connection can be reused.
func statusError(resp *http.Response) error {
	defer resp.Body.Close()
	if 0 < resp.ContentLength && resp.ContentLength <= 4<<10 {
		_, _ = io.Copy(io.Discard, resp.Body)
	}
	return &StatusError{
		Status:        resp.StatusCode,
		URL:           shown(resp),
		Authenticated: hasCredentials(resp.Request),
		RetryAfter:    resp.Header.Get("Retry-After"),
	}
}

func hasCredentials(hop *http.Request) bool {
	return hop.Header.Get("Authorization") != "" || hop.URL.User != nil
}

func shown(resp *http.Response) string { return text.URL(resp.Request.URL) }
