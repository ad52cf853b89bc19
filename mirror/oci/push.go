package oci

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/retry"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/provider"
)

// commitPatience multiplies the time-out once an upload is sent: a registry may
// hash and move all of it before it answers.
const commitPatience = 15

var errSilent = errors.New("timed out: the registry stopped answering")

// A try is one attempt at an operation of oras-go, which ends when the registry
// stays silent.
type try struct {
	*remote.Repository
	ctx      context.Context
	timer    *time.Timer
	patience time.Duration
}

// attempt runs op, and again after a failure that may pass. A whole operation is
// repeated, since a registry does not take up an upload that broke off.
func (r *repository) attempt(ctx context.Context, op func(*try) error) error {
	backoff := retry.ExponentialBackoff(100*time.Millisecond, 3, 0.2)
	for n := 0; ; n++ {
		f, err := r.attemptOnce(ctx, op)
		if err == nil || ctx.Err() != nil || n >= r.client.retries || !mayPass(f, err) {
			return err
		}
		wait := min(backoff(min(n, 6), &http.Response{StatusCode: f.status, Header: http.Header{"Retry-After": {f.retryAfter}}}), time.Minute)
		r.client.log.InfoContext(ctx, "trying again", "error", err.Error(), "wait", wait)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *repository) attemptOnce(ctx context.Context, op func(*try) error) (failure, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	ctx, call := r.begin(ctx)
	t := &try{Repository: &remote.Repository{Client: r.client.plain, Reference: r.name}, ctx: ctx, patience: r.client.timeout}
	_ = t.SetReferrersCapability(true) // or oras-go would keep lists of referrers in further tags
	t.timer = time.AfterFunc(t.patience, func() { cancel(errSilent) })
	defer t.timer.Stop()

	err, f := op(t), call.failure()
	switch {
	case err == nil:
		return f, nil
	case ctx.Err() != nil:
		return f, fmt.Errorf("writing to %s: %w", r.name, context.Cause(ctx))
	case f.status != 0 || f.refusal != nil:
		return f, call.explain(&httpx.StatusError{Status: f.status})
	}
	return f, discreet{err}
}

func mayPass(f failure, err error) bool {
	if f.status != 0 {
		return f.status == http.StatusTooManyRequests || f.status >= 500 && f.status != http.StatusNotImplemented
	}
	_, network := errors.AsType[*url.Error](err)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](err)
	return errors.Is(err, errSilent) || network && !certificate && !errors.Is(err, provider.ErrOffline) && !errors.Is(err, http.ErrSchemeMismatch)
}

// An upload keeps its try alive for as long as the registry takes bytes.
type upload struct {
	try  *try
	data io.Reader
	left int64
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.data.Read(p)
	if u.left -= int64(n); u.left > 0 {
		u.try.timer.Reset(u.try.patience)
	} else {
		u.try.timer.Reset(commitPatience * u.try.patience)
	}
	return n, err
}

// stat returns the size of a blob, or 0 if the repository does not have it.
func (r *repository) stat(ctx context.Context, d digest.Digest) (size int64, err error) {
	err = r.attempt(ctx, func(t *try) error {
		found, err := t.Blobs().Resolve(t.ctx, d.String())
		if size = found.Size; errors.Is(err, errdef.ErrNotFound) {
			return nil
		}
		return err
	})
	return size, err
}

// pushBlob uploads a blob unless it is there. The registry checks its digest.
func (r *repository) pushBlob(ctx context.Context, d ocispec.Descriptor, data io.ReaderAt) (uploaded bool, err error) {
	if size, err := r.stat(ctx, d.Digest); err != nil || size == d.Size {
		return false, err
	}
	err = r.attempt(ctx, func(t *try) error {
		return t.Blobs().Push(t.ctx, d, &upload{t, io.NewSectionReader(data, 0, d.Size), d.Size})
	})
	return err == nil, err
}

// pushManifest stores a manifest under a tag or its digest.
func (r *repository) pushManifest(ctx context.Context, d ocispec.Descriptor, data []byte, reference string) error {
	return r.attempt(ctx, func(t *try) error { return t.PushReference(t.ctx, d, bytes.NewReader(data), reference) })
}
