package oci

import (
	"cmp"
	"context"
	_ "crypto/sha256" // go-digest knows only the algorithms that are linked in
	_ "crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// The artifact types and the layer type of OpenTofu's layout.
const (
	providerArtifact = "application/vnd.opentofu.provider"
	targetArtifact   = "application/vnd.opentofu.provider-target"
	moduleArtifact   = "application/vnd.opentofu.modulepkg"
	zipLayer         = "archive/zip"
)

// anyManifest also names Docker's types: a registry hides what is not accepted,
// and a tag that holds a container image must not pass for a free one.
const anyManifest = ocispec.MediaTypeImageIndex + ", " + ocispec.MediaTypeImageManifest +
	", application/vnd.docker.distribution.manifest.list.v2+json" +
	", application/vnd.docker.distribution.manifest.v2+json"

// A manifest is an index or an image manifest whose digest was checked.
type manifest struct {
	MediaType    string               `json:"mediaType"`
	ArtifactType string               `json:"artifactType"`
	Manifests    []ocispec.Descriptor `json:"manifests"`
	Layers       []ocispec.Descriptor `json:"layers"`
	Annotations  map[string]string    `json:"annotations"`

	name string // This is what messages call the manifest.
	raw  []byte
}

// manifest reads what a tag or a digest names, which must have the given types.
func (r *repository) manifest(ctx context.Context, reference, mediaType, artifactType string) (*manifest, error) {
	reply, err := r.get(ctx, r.url("manifests", reference), anyManifest)
	if err != nil {
		return nil, err
	}
	m := &manifest{name: at(r.name, reference).String(), raw: reply.Body}
	want := digest.Digest(reference)
	if want.Validate() != nil {
		want = digest.Digest(reply.Header.Get("Docker-Content-Digest"))
	}
	if want.Validate() == nil && want.Algorithm().FromBytes(m.raw) != want {
		return nil, corrupt("the manifest "+m.name, want, want.Algorithm().FromBytes(m.raw))
	}
	if err := limits.CheckJSON(m.raw, limits.OCIItems); err != nil {
		return nil, fmt.Errorf("the manifest %s: %w; publish it again", m.name, err)
	}
	if err := json.Unmarshal(m.raw, m); err != nil {
		return nil, fmt.Errorf("%s is not a valid OCI manifest: %w", m.name, discreet{err})
	}
	served, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
	got := cmp.Or(m.MediaType, served)
	if got != mediaType || m.ArtifactType != artifactType {
		return nil, fmt.Errorf("%s has the media type %.100q and the artifact type %.100q, "+
			"where %q and %q are needed; check the repository's name and how it was published",
			m.name, got, m.ArtifactType, mediaType, artifactType)
	}
	return m, nil
}

func corrupt(what string, want, got digest.Digest) error {
	return fmt.Errorf("%w: %s should have the digest %s, but has %s; "+
		"try again, and if it persists tell whoever runs the registry", provider.ErrUntrusted, what, want, got)
}

// zip returns the manifest's one package layer.
func (m *manifest) zip() (ocispec.Descriptor, error) {
	isNoZip := func(d ocispec.Descriptor) bool { return d.MediaType != zipLayer }
	zips := slices.DeleteFunc(slices.Clone(m.Layers), isNoZip)
	if len(zips) != 1 {
		return ocispec.Descriptor{}, fmt.Errorf("%s has %d layers of the type %s, and must have one; publish it again",
			m.name, len(zips), zipLayer)
	}
	return zips[0], checkDescriptor(zips[0], "the zip of "+m.name, limits.Archive)
}

// checkDescriptor must pass before a descriptor's digest goes into a URL.
func checkDescriptor(d ocispec.Descriptor, what string, limit int64) error {
	switch {
	case d.Digest.Validate() != nil || d.Size <= 0:
		return fmt.Errorf("%s has an invalid digest or size; publish it again", what)
	case d.Size > limit:
		return limits.TooLarge(what, limit)
	}
	return nil
}

// An index is the manifest of one release.
type index struct {
	*manifest
	private bool
}

func (r *repository) index(ctx context.Context, v provider.Version) (*index, error) {
	if at(r.name, tagOf(v)).ValidateReferenceAsTag() != nil {
		return nil, fmt.Errorf("%w: the version %.140q cannot be a tag", provider.ErrNotFound, v)
	}
	m, err := r.manifest(ctx, tagOf(v), ocispec.MediaTypeImageIndex, providerArtifact)
	if err != nil {
		return nil, err
	}
	return &index{m, r.private()}, nil
}

// platformOf returns the platform whose package an entry of an index is, if any.
func platformOf(entry ocispec.Descriptor) (provider.Platform, bool) {
	if entry.ArtifactType != targetArtifact || entry.Platform == nil || entry.Platform.OSVersion != "" {
		return provider.Platform{}, false
	}
	p, err := provider.ParsePlatform(entry.Platform.OS + "_" + entry.Platform.Architecture)
	return p, err == nil
}

func (ix *index) platforms() []provider.Platform {
	var platforms []provider.Platform
	for _, entry := range ix.Manifests {
		if p, ok := platformOf(entry); ok {
			platforms = append(platforms, p)
		}
	}
	slices.SortFunc(platforms, provider.Platform.Compare)
	return slices.Compact(platforms)
}

func (ix *index) entries(platform provider.Platform) []ocispec.Descriptor {
	return slices.DeleteFunc(slices.Clone(ix.Manifests), func(entry ocispec.Descriptor) bool {
		p, ok := platformOf(entry)
		return !ok || p != platform
	})
}

var errNoPlatform = errors.New("no package for the platform")

// layer returns the zip of one platform, or errNoPlatform.
func (r *repository) layer(ctx context.Context, ix *index, platform provider.Platform) (ocispec.Descriptor, error) {
	var none ocispec.Descriptor
	entries := ix.entries(platform)
	if len(entries) == 0 {
		return none, errNoPlatform
	}
	if len(entries) > 1 {
		return none, fmt.Errorf("%s has %d entries for %s, and must have one; publish it again",
			ix.name, len(entries), platform)
	}
	entry := entries[0]
	what := fmt.Sprintf("the entry for %s in %s", platform, ix.name)
	if err := checkDescriptor(entry, what, limits.OCIManifest); err != nil {
		return none, err
	}
	m, err := r.manifest(ctx, entry.Digest.String(), ocispec.MediaTypeImageManifest, targetArtifact)
	if err != nil {
		return none, notAbsence(err)
	}
	if entry.MediaType != ocispec.MediaTypeImageManifest || entry.Size != int64(len(m.raw)) {
		return none, fmt.Errorf("%s gives the wrong media type or size for its manifest; publish it again", what)
	}
	layer, err := m.zip()
	if err == nil && layer.Digest.Algorithm() != digest.SHA256 {
		err = fmt.Errorf("the zip of %s has a %s digest, and a lock file needs sha256; publish it again",
			m.name, layer.Digest.Algorithm())
	}
	return layer, err
}

func zhOf(layer ocispec.Descriptor) hashes.Hash { return hashes.Hash("zh:" + layer.Digest.Encoded()) }

func digestOf(zh hashes.Hash) digest.Digest {
	return digest.NewDigestFromEncoded(digest.SHA256, zh.Digest())
}
