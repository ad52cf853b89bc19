package oci

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// addressAnnotation records on an index whose release it is. Only Publish reads it.
const addressAnnotation = "io.github.tfdeps.provider"

// An entry is the line of an index for one platform.
type entry struct {
	ocispec.Descriptor
	platform provider.Platform
}

// newTarget returns the manifest of one platform. It holds no time, so one package
// always gives one digest.
func newTarget(platform provider.Platform, layer ocispec.Descriptor) (*entry, []byte, error) {
	data, err := json.Marshal(ocispec.Manifest{
		Versioned:    specs.Versioned{SchemaVersion: 2},
		MediaType:    ocispec.MediaTypeImageManifest,
		ArtifactType: targetArtifact,
		Config:       ocispec.DescriptorEmptyJSON,
		Layers:       []ocispec.Descriptor{layer},
	})
	d := content.NewDescriptorFromBytes(ocispec.MediaTypeImageManifest, data)
	d.ArtifactType = targetArtifact
	d.Platform = &ocispec.Platform{OS: platform.OS, Architecture: platform.Arch}
	return &entry{d, platform}, data, err
}

// has reports whether each of the entries is the index's only one for its platform.
func (ix *index) has(entries []*entry) bool {
	return !slices.ContainsFunc(entries, func(e *entry) bool {
		found := ix.entries(e.platform)
		return len(found) != 1 || !content.Equal(found[0], e.Descriptor)
	})
}

// with returns the index with entries in place of those for the same platforms.
// It works on the raw JSON, so that members which it does not know survive.
func (ix *index) with(addr provider.Addr, entries []*entry) (ocispec.Descriptor, []byte, error) {
	var (
		members map[string]json.RawMessage
		old     struct{ Manifests []json.RawMessage }
	)
	if ix.raw != nil { // It was decoded once before, so decoding cannot fail.
		_ = json.Unmarshal(ix.raw, &members)
		_ = json.Unmarshal(ix.raw, &old)
	}
	var list []any
	for i, raw := range old.Manifests {
		p, ok := platformOf(ix.Manifests[i])
		replaced := ok && slices.ContainsFunc(entries, func(e *entry) bool { return e.platform == p })
		if !replaced {
			list = append(list, raw)
		}
	}
	byPlatform := func(a, b *entry) int { return a.platform.Compare(b.platform) }
	for _, e := range slices.SortedFunc(slices.Values(entries), byPlatform) {
		list = append(list, e.Descriptor)
	}
	annotations := map[string]string{}
	maps.Copy(annotations, ix.Annotations)
	annotations[addressAnnotation] = addr.String()

	doc := map[string]any{
		"schemaVersion": 2,
		"mediaType":     ocispec.MediaTypeImageIndex,
		"artifactType":  providerArtifact,
	}
	for name, raw := range members {
		doc[name] = raw
	}
	doc["manifests"] = list
	doc["annotations"] = annotations
	data, err := json.Marshal(doc)
	if err == nil && len(data) > limits.OCIManifest {
		err = limits.TooLarge("the new index", limits.OCIManifest)
	}
	return content.NewDescriptorFromBytes(ocispec.MediaTypeImageIndex, data), data, err
}
