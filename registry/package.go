package registry

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

type packageReply struct {
	platformName
	Protocols    []string `json:"protocols"`
	Filename     string   `json:"filename"`
	DownloadURL  string   `json:"download_url"`
	SumsURL      string   `json:"shasums_url"`
	SignatureURL string   `json:"shasums_signature_url"`
	Shasum       string   `json:"shasum"`
	SigningKeys  struct {
		Keys []struct {
			Armor          string `json:"ascii_armor"`
			TrustSignature string `json:"trust_signature"`
		} `json:"gpg_public_keys"`
	} `json:"signing_keys"`
	Packages json.RawMessage `json:"packages"`
}

// An offer is a package reply that has passed its checks.
type offer struct {
	evidence                 provider.Evidence
	archive, sums, signature *url.URL
	size                     int64 // The archive must have this size, unless it is 0.
}

// Package describes one package, with its release's checksums, signature and keys.
// The error may be a [*PlatformError] or a [*ProtocolError].
func (c *Client) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	pkg, err := c.describe(ctx, ref)
	_, platform := errors.AsType[*PlatformError](err)
	_, protocol := errors.AsType[*ProtocolError](err)
	if err == nil || platform || protocol {
		return pkg, err
	}
	return nil, fmt.Errorf("provider %s: %w", ref, err)
}

func (c *Client) describe(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	e, err := c.providerEndpoint(ctx, ref.Addr.Host)
	if err != nil {
		return nil, err
	}
	o, err := c.askOffer(ctx, e, ref)
	if err != nil {
		return nil, err
	}
	err = c.addSums(ctx, e, o)
	if httpx.MayHaveExpired(err) {
		o, err = c.renewOffer(ctx, e, ref, o)
		if err == nil {
			err = c.addSums(ctx, e, o)
		}
	}
	if err != nil {
		return nil, err
	}
	archive := e.file(o.archive, limits.Archive)
	archive.Renew = func(ctx context.Context) (httpx.Request, error) {
		fresh, err := c.renewOffer(ctx, e, ref, o)
		if err != nil {
			return httpx.Request{}, err
		}
		return e.file(fresh.archive, limits.Archive), nil
	}
	o.evidence.Private = o.evidence.Private || e.token != "" || c.http.Authenticates(archive)
	open := func(ctx context.Context) (io.ReadCloser, int64, error) {
		body, size, err := c.http.Download(ctx, archive)
		if err != nil || o.size == 0 {
			return body, size, required(err)
		}
		return &sizedBody{ReadCloser: body, url: o.archive, want: o.size}, size, nil
	}
	return &provider.Package{Ref: ref, Evidence: o.evidence, Open: open}, nil
}

// renewOffer asks for new URLs for the same archive, since signed ones expire.
func (c *Client) renewOffer(ctx context.Context, e endpoint, ref provider.Ref, old *offer) (*offer, error) {
	fresh, err := c.askOffer(ctx, e, ref)
	if err != nil {
		return nil, required(err)
	}
	if fresh.evidence.Checksum != old.evidence.Checksum {
		return nil, fmt.Errorf("%w: the registry gave the checksum %s, and now gives %s; "+
			"find out from the publisher why the release was replaced",
			provider.ErrUntrusted, old.evidence.Checksum, fresh.evidence.Checksum)
	}
	return fresh, nil
}

func (c *Client) askOffer(ctx context.Context, e endpoint, ref provider.Ref) (*offer, error) {
	reply, err := c.ask(ctx, e, ref.Addr.Namespace, ref.Addr.Type, ref.Version.String(),
		"download", ref.Platform.OS, ref.Platform.Arch)
	if errors.Is(err, provider.ErrNotFound) {
		return nil, c.explainMissing(ctx, e, ref, err)
	} else if err != nil {
		return nil, err
	}
	var r packageReply
	if err := reply.Decode(&r); err != nil {
		return nil, err
	}
	if !compatible(r.Protocols) {
		incompatible := &ProtocolError{Ref: ref, Protocols: r.Protocols}
		if versions, err := c.listVersions(ctx, e, ref.Addr); err == nil {
			incompatible.Compatible = versions.newestCompatible(ref.Version)
		}
		return nil, incompatible
	}
	o, err := r.offer(ref, reply.URL, c.tofu)
	if err != nil {
		return nil, fmt.Errorf("the reply from %s is invalid: %w; tell whoever runs the registry",
			text.URL(reply.URL), err)
	}
	return o, nil
}

// explainMissing looks in the version list for what a 404 means.
func (c *Client) explainMissing(ctx context.Context, e endpoint, ref provider.Ref, missing error) error {
	reply, err := c.listVersions(ctx, e, ref.Addr)
	cancelled := err != nil && ctx.Err() != nil
	switch {
	case cancelled || errors.Is(err, provider.ErrNotFound):
		return err
	case err != nil:
		return fmt.Errorf("the registry has no such package (%w)", missing)
	}
	list := reply.list()
	switch platforms := list.Platforms[ref.Version]; {
	case !slices.Contains(list.Versions, ref.Version):
		return fmt.Errorf("the registry does not list this version (%w); if it was withdrawn, move to another", missing)
	case len(platforms) > 0 && !slices.Contains(platforms, ref.Platform):
		return &PlatformError{Ref: ref, Available: platforms, reply: missing}
	}
	return fmt.Errorf("the registry lists this version, but has no package for the platform (%w); "+
		"choose another version", missing)
}

// offer checks the reply, whose URLs are relative to base. Terraform does not read
// the member "packages", so a fault there is an error only if strict is set.
func (r *packageReply) offer(ref provider.Ref, base *url.URL, strict bool) (*offer, error) {
	evidence, err := r.evidence(ref)
	if err != nil {
		return nil, err
	}
	o := &offer{evidence: evidence}
	o.archive, err = httpx.Resolve(base, r.DownloadURL)
	if err != nil {
		return nil, fmt.Errorf("download_url: %w", err)
	}
	o.sums, err = httpx.Resolve(base, r.SumsURL)
	if err != nil {
		return nil, fmt.Errorf("shasums_url: %w", err)
	}
	o.signature, err = httpx.Resolve(base, r.SignatureURL)
	if err != nil {
		return nil, fmt.Errorf("shasums_signature_url: %w", err)
	}
	var size int64
	o.evidence.Reported, size, err = parseReported(r.Packages, ref.Platform, evidence.Checksum)
	if strict {
		if err != nil {
			return nil, fmt.Errorf("packages: %w", err)
		}
		o.size = size
	}
	return o, nil
}

func (r *packageReply) evidence(ref provider.Ref) (provider.Evidence, error) {
	sum, err := hex.DecodeString(r.Shasum)
	switch {
	case provider.Platform(r.platformName) != ref.Platform:
		return provider.Evidence{}, fmt.Errorf("it is for the platform %.100q, not %s", r.OS+"_"+r.Arch, ref.Platform)
	case err != nil || len(sum) != sha256.Size:
		return provider.Evidence{}, fmt.Errorf("its shasum %.100q is not 64 hex digits", r.Shasum)
	case r.Filename == "":
		return provider.Evidence{}, errors.New("it has no filename")
	case len(r.SigningKeys.Keys) > limits.Keys:
		return provider.Evidence{}, limits.TooMany("signing keys", limits.Keys)
	}
	checksum := hashes.FromSHA256([sha256.Size]byte(sum))
	evidence := provider.Evidence{Authoritative: true, Filename: r.Filename, Checksum: checksum}
	for _, key := range r.SigningKeys.Keys {
		if len(key.Armor)+len(key.TrustSignature) > limits.Key {
			return provider.Evidence{}, limits.TooLarge("a signing key", limits.Key)
		}
		evidence.Keys = append(evidence.Keys, provider.Key(key))
	}
	return evidence, nil
}
