package registry

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// addSums completes the offer's evidence. Remembered sums that lack its checksum
// may be from before the release was replaced, so they are fetched again.
func (c *Client) addSums(ctx context.Context, e endpoint, o *offer) error {
	fetched, err := c.loadSums(ctx, e, o)
	if err != nil || fetched {
		return err
	}
	listsChecksum := bytes.Contains(bytes.ToLower(o.evidence.Sums), []byte(o.evidence.Checksum.Digest()))
	if listsChecksum {
		return nil
	}
	c.files.Forget(fileKey{o.sums.String(), e.token})
	c.files.Forget(fileKey{o.signature.String(), e.token})
	_, err = c.loadSums(ctx, e, o)
	return err
}

// loadSums gets sums and signature at once, and reports whether it had to fetch both.
func (c *Client) loadSums(ctx context.Context, e endpoint, o *offer) (fetched bool, err error) {
	var (
		sums, signature *httpx.Reply
		requests        atomic.Int32
	)
	group, ctx := errgroup.WithContext(ctx)
	load := func(reply **httpx.Reply, what string, req httpx.Request) {
		group.Go(func() (err error) {
			*reply, err = c.files.Do(ctx, fileKey{req.URL.String(), e.token}, func() (*httpx.Reply, error) {
				requests.Add(1)
				return c.http.Get(ctx, req)
			})
			if err != nil {
				return fmt.Errorf("fetching %s: %w", what, required(err))
			}
			return nil
		})
	}
	load(&sums, "SHA256SUMS", e.file(o.sums, limits.Sums))
	load(&signature, "the signature of SHA256SUMS", e.file(o.signature, limits.Signature))
	if err := group.Wait(); err != nil {
		return false, err
	}
	o.evidence.Sums = bytes.Clone(sums.Body)
	o.evidence.Signature = bytes.Clone(signature.Body)
	o.evidence.Private = sums.Authenticated || signature.Authenticated
	return requests.Load() == 2, nil
}
