package oci

import (
	"context"
	"fmt"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// open starts to read a blob. The reader resumes a download that breaks off, and
// ends with an error unless the bytes have the descriptor's size and digest.
func (r *repository) open(ctx context.Context, d ocispec.Descriptor) (io.ReadCloser, error) {
	ctx, call := r.begin(ctx)
	req := httpx.Request{URL: r.url("blobs", d.Digest.String()), Limit: limits.Archive}
	body, _, err := r.client.http.Download(ctx, req)
	if err != nil {
		return nil, notAbsence(call.explain(err))
	}
	return &blob{ReadCloser: body, call: call, want: d, digester: d.Digest.Algorithm().Digester()}, nil
}

type blob struct {
	io.ReadCloser
	call     *call
	want     ocispec.Descriptor
	digester digest.Digester
	size     int64
}

func (b *blob) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.digester.Hash().Write(p[:n])
	b.size += int64(n)
	tooLong := b.size > b.want.Size
	tooShort := err == io.EOF && b.size < b.want.Size
	switch {
	case tooLong || tooShort:
		return 0, fmt.Errorf("%w: %s does not have the %d bytes that its manifest gives; "+
			"tell whoever runs the registry", provider.ErrUntrusted, b.name(), b.want.Size)
	case b.size == b.want.Size && b.digester.Digest() != b.want.Digest:
		return 0, corrupt(b.name(), b.want.Digest, b.digester.Digest())
	case err == nil || err == io.EOF:
		return n, err
	}
	return n, notAbsence(b.call.explain(err))
}

func (b *blob) name() string { return "the zip in " + b.call.repo.name.String() }
