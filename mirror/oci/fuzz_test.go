package oci

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/tfdeps/tfdeps/provider"
)

// Whatever an index held, adding a platform lists it once and drops no stranger.
func FuzzIndex(f *testing.F) {
	f.Add(
		`{"manifests":[{"artifactType":"` + targetArtifact + `","platform":{"os":"linux","architecture":"amd64"}},{"x":1},null]}`,
	)
	f.Add(`{"Manifests":[{}],"manifests":[],"annotations":null}`)
	f.Fuzz(func(t *testing.T, raw string) {
		before, after := &index{manifest: &manifest{raw: []byte(raw)}}, &index{manifest: &manifest{}}
		if json.Unmarshal(before.raw, before.manifest) != nil {
			return
		}
		e, _, _ := newTarget(provider.Platform{OS: "linux", Arch: "amd64"}, ocispec.DescriptorEmptyJSON)
		_, data, err := before.with(provider.Addr{}, []*entry{e})
		if err == nil {
			err = json.Unmarshal(data, after.manifest)
		}
		if err != nil || !after.has([]*entry{e}) ||
			len(after.Manifests) != len(before.Manifests)-len(before.entries(e.platform))+1 {
			t.Errorf("got %s, %v", data, err)
		}
	})
}

// A source that is accepted leads to one manifest of its own registry.
func FuzzModuleSource(f *testing.F) {
	f.Add("oci://r.example:5000/a/b?tag=v1")
	f.Add("oci://[::1]/a?digest=sha256:" + strings.Repeat("0", 64))
	f.Fuzz(func(t *testing.T, source string) {
		u, err := url.Parse(source)
		if err != nil {
			return
		}
		name, err := parseModule(u, "")
		if err == nil &&
			(name.Validate() != nil || name.Registry != strings.ToLower(u.Host) || strings.ContainsAny(name.Reference, "/?#")) {
			t.Errorf("got %#v", name)
		}
	})
}
