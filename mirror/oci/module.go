package oci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/unzip"
	"github.com/tfdeps/tfdeps/modules"
)

// Fetch makes a Client the [modules.Fetcher] for the getter "oci". It unpacks the
// package at oci://REGISTRY/REPOSITORY[?tag=T or ?digest=D], where the default is
// the tag "latest". The result's Commit is the manifest's digest, so a module lock
// holds when the tag moves.
func (c *Client) Fetch(ctx context.Context, req modules.FetchRequest) (modules.FetchResult, error) {
	name, err := parseModule(req.URL, req.Commit)
	if err != nil {
		return modules.FetchResult{}, err
	}
	r, err := c.repository(ctx, at(name, ""), false)
	if err != nil {
		return modules.FetchResult{}, err
	}
	m, err := r.manifest(ctx, name.Reference, ocispec.MediaTypeImageManifest, moduleArtifact)
	if err != nil {
		return modules.FetchResult{}, err
	}
	layer, err := m.zip()
	if err != nil {
		return modules.FetchResult{}, err
	}
	if err := r.unpack(ctx, layer, req); err != nil {
		return modules.FetchResult{}, err
	}
	if name.ValidateReferenceAsDigest() == nil {
		return modules.FetchResult{Commit: name.Reference}, nil
	}
	return modules.FetchResult{Commit: digest.FromBytes(m.raw).String()}, nil
}

// parseModule returns the manifest that a source names. A locked digest replaces a tag.
func parseModule(u *url.URL, locked string) (registry.Reference, error) {
	if u == nil {
		return registry.Reference{}, errors.New("the OCI module source has no URL")
	}
	name, err := parseModuleURL(u)
	switch {
	case err != nil:
		return name, fmt.Errorf("invalid OCI module source %s: %w; write it as oci://REGISTRY/REPOSITORY?tag=TAG",
			text.URL(u), err)
	case locked == "" || name.ValidateReferenceAsDigest() == nil:
		return name, nil
	case digest.Digest(locked).Validate() != nil:
		return name, fmt.Errorf("the module lock has %.100q for %s, which is not a digest; lock the module again",
			locked, name)
	}
	return at(name, locked), nil
}

func parseModuleURL(u *url.URL) (registry.Reference, error) {
	host := u.Host
	if u.User != nil {
		host = "@" + host // This makes parseRepository refuse the user, without seeing the password.
	}
	name, err := parseRepository(host + u.Path)
	if err != nil {
		return name, err
	}
	query, err := url.ParseQuery(u.RawQuery)
	tags, digests := query["tag"], query["digest"]
	switch {
	case u.Scheme != "oci" || u.Fragment != "":
		return name, errors.New("it must begin with oci:// and have no fragment")
	case err == nil && len(query) == 0:
		return at(name, "latest"), nil
	case err != nil || len(query) > 1 || len(tags)+len(digests) != 1:
		return name, errors.New(`it may have one argument, "tag" or "digest"`)
	case len(tags) == 1 && at(name, tags[0]).ValidateReferenceAsTag() != nil:
		return name, errors.New(`its tag must be up to 128 letters, digits, ".", "_" and "-"`)
	case len(tags) == 1:
		return at(name, tags[0]), nil
	case digest.Digest(digests[0]).Validate() != nil:
		return name, errors.New(`its digest must be like "sha256:" and 64 hexadecimal digits`)
	}
	return at(name, digests[0]), nil
}

// unpack writes nothing to req.Dir until the whole zip has passed its check.
func (r *repository) unpack(ctx context.Context, layer ocispec.Descriptor, req modules.FetchRequest) error {
	body, err := r.open(ctx, layer)
	if err != nil {
		return err
	}
	defer body.Close()
	scratch, removeScratch, err := fsx.Stage(r.client.env.TempDir())
	if err != nil {
		return err
	}
	defer removeScratch()
	archive, err := os.Create(cmp.Or(req.KeepZip, filepath.Join(scratch, "module.zip")))
	if err != nil {
		return err
	}
	_, err = io.Copy(archive, body)
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	if err := unzip.Extract(ctx, archive.Name(), req.Dir); err != nil {
		return fmt.Errorf("unpacking the zip in %s: %w", r.name, err)
	}
	return nil
}
