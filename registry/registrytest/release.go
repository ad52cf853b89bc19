package registrytest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
)

// A Release is one version of a provider, to be published. Only Addr and Version
// are required.
type Release struct {
	// Addr is "[[host/]namespace/]type". The default host is registry.terraform.io.
	Addr    string
	Version string

	// Platforms, each "os_arch", get a zip of one small file that looks like a
	// provider's binary and is not one. Its bytes depend on nothing but address,
	// version, platform and Build. If Platforms and Archives are both empty, the
	// platforms are the current one, darwin_arm64, linux_amd64, linux_arm64 and
	// windows_amd64.
	Platforms []string
	// Build goes into those files: change it to replace a release with other bytes.
	Build string
	// Archives gives the content for some platforms, which need not be in Platforms.
	Archives map[string]Archive

	// Manifest adds a line for the release's manifest to the sums.
	Manifest bool
	// Protocols are the plugin protocols; the default is 5.0.
	Protocols []string
	// Date is when the registry says that it got the release. If it is zero, none is given.
	Date time.Time
	// Warnings go into the provider's version list.
	Warnings []string
	// ReportHashes adds "packages" to each reply: the unsigned hashes and sizes
	// of all platforms, as OpenTofu's registry gives them.
	ReportHashes bool

	// Key signs the release in place of the registry's key.
	Key *Key
	// TrustSignature is listed with the key.
	TrustSignature string
	// Unsigned lists no key, and serves an empty signature.
	Unsigned bool
	// Tamper makes the registry serve something other than what was signed.
	Tamper Tamper
}

// Published describes a release as its publisher made it, before any [Tamper].
// The registry shares its slices, so they must not be changed.
type Published struct {
	Addr    provider.Addr
	Version provider.Version
	// Packages are by "os_arch".
	Packages map[string]Package
	// Sums is the SHA256SUMS file, and Signature its detached signature.
	Sums, Signature []byte
	// Key made the signature. It is nil for an unsigned release.
	Key *Key
	// ZH has a hash for each line of Sums, as a lock file does.
	ZH hashes.Set
}

// Current returns the package for the platform that this program runs on, or
// the zero value if there is none.
func (p *Published) Current() Package { return p.Packages[provider.CurrentPlatform().String()] }

// A Package is a published archive.
type Package struct {
	Ref provider.Ref
	// H1 is the hash of the unpacked folder. It is empty if the zip is unreadable.
	H1 hashes.Hash
	// ZH is the hash of the zip, and Size its length.
	ZH   hashes.Hash
	Size int64
	// Zip is the archive, unless that was given by [Archive.Path].
	Zip []byte
}

// A release is what the registry serves for one version. It never changes.
type release struct {
	spec      Release
	version   provider.Version
	prefix    string           // The names of its files begin with this.
	offers    map[string]offer // The key is the platform.
	files     map[string]blob  // The key is the file's name.
	listedKey *Key
}

// An offer is what the reply for one platform says.
type offer struct {
	filename string
	Package
}

// Publish adds a release, or replaces the one of that address and version.
func (r *Registry) Publish(spec Release) (*Published, error) {
	published, rel, err := build(spec, r.key)
	if err != nil {
		return nil, fmt.Errorf("publishing %s %s: %w", spec.Addr, spec.Version, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	key := providerKey(published.Addr)
	r.providers[key] = append(r.releasesBut(key, rel.version.String()), rel)
	return published, nil
}

// MustPublish is like [Registry.Publish], but panics on an error. It is for
// releases that are written out in a test.
func (r *Registry) MustPublish(spec Release) *Published {
	published, err := r.Publish(spec)
	if err != nil {
		panic(err)
	}
	return published
}

// Withdraw removes a release, and reports whether it was there. The provider
// stays known, even with no version left.
func (r *Registry) Withdraw(addr provider.Addr, version provider.Version) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := providerKey(addr)
	rest := r.releasesBut(key, version.String())
	if len(rest) == len(r.providers[key]) {
		return false
	}
	r.providers[key] = rest
	return true
}

// releasesBut returns a new slice, since replies in progress may hold the old one.
func (r *Registry) releasesBut(key, version string) []*release {
	return slices.DeleteFunc(
		slices.Clone(r.providers[key]),
		func(rel *release) bool { return rel.version.String() == version },
	)
}

func providerKey(a provider.Addr) string { return a.Host.ASCII() + "/" + a.Namespace + "/" + a.Type }

func build(spec Release, defaultKey *Key) (*Published, *release, error) {
	addr, err := provider.ParseAddr(spec.Addr, provider.Terraform)
	if err != nil {
		return nil, nil, err
	}
	version, err := provider.ParseVersion(spec.Version)
	if err != nil {
		return nil, nil, err
	}
	p := &Published{Addr: addr, Version: version, Packages: map[string]Package{}}
	rel := &release{
		spec: spec, version: version, prefix: fmt.Sprintf("terraform-provider-%s_%s_", addr.Type, version),
		offers: map[string]offer{}, files: map[string]blob{},
	}
	for _, name := range spec.platforms() {
		platform, err := provider.ParsePlatform(name)
		if err != nil {
			return nil, nil, err
		}
		ref := provider.Ref{Addr: addr, Version: version, Platform: platform}
		if err := rel.add(ref, spec.Archives[name], spec.Build); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", name, err)
		}
		p.Packages[name] = rel.offers[name].Package
	}
	if spec.Manifest {
		rel.files[rel.prefix+"manifest.json"] = newBlob(
			[]byte(`{"version":1,"metadata":{"protocol_versions":["5.0"]}}` + "\n"),
		)
	}
	p.Sums, p.ZH = rel.sums()
	if !spec.Unsigned {
		p.Key = cmp.Or(spec.Key, defaultKey)
		p.Signature, err = p.Key.Sign(p.Sums)
		if err != nil {
			return nil, nil, err
		}
	}
	rel.listedKey = p.Key
	rel.files[rel.prefix+sumsName] = newBlob(p.Sums)
	rel.files[rel.prefix+signatureName] = newBlob(p.Signature)
	return p, rel, rel.tamper()
}

func (spec Release) platforms() []string {
	names := slices.AppendSeq(slices.Clone(spec.Platforms), maps.Keys(spec.Archives))
	if len(names) == 0 {
		names = []string{
			provider.CurrentPlatform().String(),
			"darwin_arm64",
			"linux_amd64",
			"linux_arm64",
			"windows_amd64",
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// add serves an archive for ref, and offers it for ref's platform.
func (rel *release) add(ref provider.Ref, archive Archive, build string) error {
	if archive.forms() == 0 {
		archive.Files = fakeFiles(ref, build)
	}
	b, err := archive.blob()
	if err != nil {
		return err
	}
	if archive.H1 == "" {
		archive.H1, _ = b.h1() // Tests publish unreadable archives on purpose.
	}
	rel.files[ref.Filename()] = b
	rel.offers[ref.Platform.String()] = offer{
		ref.Filename(),
		Package{Ref: ref, H1: archive.H1, ZH: b.zh, Size: b.size, Zip: b.data},
	}
	return nil
}

func fakeFiles(ref provider.Ref, build string) map[string]string {
	name := fmt.Sprintf("terraform-provider-%s_v%s", ref.Addr.Type, ref.Version)
	if ref.Platform.OS == "windows" {
		name += ".exe"
	}
	return map[string]string{name: fmt.Sprintf("#!/bin/sh\n# %s %q\nexit 1\n", ref, build)}
}

// sums lists the archives and the manifest.
func (rel *release) sums() (sums []byte, all hashes.Set) {
	for _, name := range slices.Sorted(maps.Keys(rel.files)) {
		if !strings.HasPrefix(name, rel.prefix+sumsName) {
			sums = fmt.Appendf(sums, "%s  %s\n", rel.files[name].zh.Digest(), name)
			all = all.With(rel.files[name].zh)
		}
	}
	return sums, all
}
