package oci

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/tfdeps/tfdeps/internal/httpx"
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
	watchdog *httpx.Watchdog
	patience time.Duration
}

// attempt runs op, and again after a failure that may pass. A whole operation is
// repeated, since a registry does not take up an upload that broke off.
func (r *repository) attempt(ctx context.Context, op func(*try) error) error {
	return r.client.http.Retry(ctx, func() error { return r.attemptOnce(ctx, op) })
}

// attemptOnce runs op, and puts its error in the terms by which package httpx
// decides whether to try again.
func (r *repository) attemptOnce(ctx context.Context, op func(*try) error) error {
	patience := r.client.http.Timeout()
	ctx, watchdog := httpx.NewWatchdog(ctx, patience)
	defer watchdog.Close()
	ctx, call := r.begin(ctx)
	repo := &remote.Repository{Client: r.client.plain, Reference: r.name}
	_ = repo.SetReferrersCapability(true) // Otherwise oras-go would keep lists of referrers in further tags.

	err := op(&try{Repository: repo, ctx: ctx, watchdog: watchdog, patience: patience})
	if err == nil {
		return nil
	}
	if watchdog.Stalled() {
		return fmt.Errorf("writing to %s: %w", r.name, errSilent)
	}
	if status := call.failure().status; status != 0 {
		err = call.explain(&httpx.StatusError{Status: status})
		if _, isStatus := errors.AsType[*httpx.StatusError](err); isStatus {
			return err
		}
		return httpx.Permanent(err) // The login failed, or the repository does not exist.
	}
	if _, fromNetwork := errors.AsType[*url.Error](err); fromNetwork {
		return discreet{err}
	}
	return httpx.Permanent(discreet{err})
}

// An upload keeps its try alive for as long as the registry takes bytes.
type upload struct {
	try  *try
	data io.Reader
	left int64
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.data.Read(p)
	u.left -= int64(n)
	if u.left > 0 {
		u.try.watchdog.Reset(u.try.patience)
	} else {
		u.try.watchdog.Reset(commitPatience * u.try.patience)
	}
	return n, err
}

// stat returns the size of a blob, or 0 if the repository does not have it.
func (r *repository) stat(ctx context.Context, d digest.Digest) (size int64, err error) {
	err = r.attempt(ctx, func(t *try) error {
		found, err := t.Blobs().Resolve(t.ctx, d.String())
		size = found.Size
		if errors.Is(err, errdef.ErrNotFound) {
			return nil
		}
		return err
	})
	return size, err
}

// pushBlob uploads a blob unless it is there. The registry checks its digest.
func (r *repository) pushBlob(ctx context.Context, d ocispec.Descriptor, data io.ReaderAt) (uploaded bool, err error) {
	size, err := r.stat(ctx, d.Digest)
	if err != nil || size == d.Size {
		return false, err
	}
	err = r.attempt(ctx, func(t *try) error {
		return t.Blobs().Push(t.ctx, d, &upload{try: t, data: io.NewSectionReader(data, 0, d.Size), left: d.Size})
	})
	return err == nil, err
}

// pushManifest stores a manifest under a tag or its digest.
func (r *repository) pushManifest(ctx context.Context, d ocispec.Descriptor, data []byte, reference string) error {
	return r.attempt(ctx, func(t *try) error { return t.PushReference(t.ctx, d, bytes.NewReader(data), reference) })
}
