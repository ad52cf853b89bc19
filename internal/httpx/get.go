package httpx

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"net/url"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A Reply is a 2xx response, read whole.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	// URL is the one that finally answered. It may hold secrets.
	URL *url.URL
	// Authenticated says that credentials were sent on the first or the last hop.
	Authenticated bool
}

// Get fetches a document, trying again after a failure that may pass. A status
// other than 2xx gives a [*StatusError].
func (c *Client) Get(ctx context.Context, req Request) (*Reply, error) {
	var reply *Reply
	err := c.Retry(ctx, func() (err error) {
		reply, err = c.getOnce(ctx, req)
		return err
	})
	if err != nil && ctx.Err() != nil {
		return nil, req.failed(ctx.Err())
	}
	return reply, err
}

func (c *Client) getOnce(ctx context.Context, req Request) (*Reply, error) {
	release, err := c.enter(ctx, req.URL.Host)
	if err != nil {
		return nil, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	reply, err := c.read(ctx, req)
	if err != nil && ctx.Err() != nil {
		return nil, req.failed(fmt.Errorf("timed out after %s", c.timeout))
	}
	return reply, err
}

func (c *Client) read(ctx context.Context, req Request) (*Reply, error) {
	resp, err := c.send(ctx, req, nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	limit := cmp.Or(req.Limit, limits.Reply)
	if resp.ContentLength > limit {
		return nil, req.failed(limits.TooLarge("the reply", limit))
	}
	body, err := limits.ReadAll(resp.Body, "the reply", limit)
	if err != nil {
		return nil, req.failed(err)
	}
	return &Reply{
		Status: resp.StatusCode, Header: resp.Header, Body: body, URL: resp.Request.URL,
		Authenticated: c.Authenticates(req) || hasCredentials(resp.Request),
	}, nil
}

// RequireJSON fails unless the reply's media type is application/json.
func (r *Reply) RequireJSON() error {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if kind != "application/json" {
		return fmt.Errorf("%s answered with the media type %.100q; the server must send application/json",
			text.URL(r.URL), kind)
	}
	return nil
}

// Decode reads the body as JSON into the value that v points to.
func (r *Reply) Decode(v any) error {
	if err := limits.CheckJSON(r.Body, limits.JSONItems); err != nil {
		return fmt.Errorf("the reply from %s: %w; tell whoever runs the server", text.URL(r.URL), err)
	}
	if err := json.Unmarshal(text.TrimBOM(r.Body), v); err != nil {
		return fmt.Errorf("%s did not answer with the JSON that the protocol asks for: %w", text.URL(r.URL), err)
	}
	return nil
}
