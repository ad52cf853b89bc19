package provider

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/tfdeps/tfdeps/hashes"
)

// A Ref names one package: a provider at one version, built for one platform.
type Ref struct {
	Addr     Addr     `json:"address"`
	Version  Version  `json:"version"`
	Platform Platform `json:"platform"`
}

// String returns the address, version and platform, for messages.
func (r Ref) String() string { return fmt.Sprintf("%s %s (%s)", r.Addr, r.Version, r.Platform) }

// Filename returns the conventional name of the package's archive.
func (r Ref) Filename() string {
	return fmt.Sprintf("terraform-provider-%s_%s_%s.zip", r.Addr.Type, r.Version, r.Platform)
}

// Slot returns the package's folder below root in the unpacked layout, which
// working directories, plugin caches and filesystem mirrors all use.
func (r Ref) Slot(root string) string {
	return filepath.Join(root, string(r.Addr.Host), r.Addr.Namespace, r.Addr.Type, r.Version.String(), r.Platform.String())
}

// A Source says which versions of a provider exist and where their packages are.
// It must be safe for concurrent use, and must return the error of a context that
// has ended even if it has the answer at hand. The registrytest package has a
// conformance suite for implementations.
type Source interface {
	// Origin names the place where the source would look for addr, such as a URL
	// or an absolute path. It does no I/O and holds no secret. The name appears in
	// messages, and tells a cache's entries from different places apart.
	Origin(addr Addr) string

	// Versions lists the versions of a provider, for any platform and in any
	// order, each once. The error wraps [ErrNotFound] if the source has no such provider.
	Versions(ctx context.Context, addr Addr) (*VersionList, error)

	// Package describes one package without downloading it. The error wraps
	// [ErrNotFound] if the source lacks the provider, the version or the platform.
	Package(ctx context.Context, ref Ref) (*Package, error)
}

// A VersionList is a source's answer about one provider.
type VersionList struct {
	Versions []Version
	// Platforms lists each version's platforms, where the source knows them
	// without asking further. It plays no part in choosing a version.
	Platforms map[Version][]Platform
	// Warnings are for the user, such as a registry's notice of deprecation. They
	// need not name the provider.
	Warnings []string
	// Private says that credentials were sent to get the list.
	Private bool
}

// A Package says where one package is and what vouches for it. A Source sets
// exactly one of Open, File and Dir.
type Package struct {
	Ref      Ref
	Evidence Evidence

	// Open starts to read the zip archive, and gives its size or -1. It may be
	// called more than once, and after the context of the Package call has ended.
	Open func(ctx context.Context) (archive io.ReadCloser, size int64, err error)
	// File is the path of a zip archive on this machine.
	File string
	// Dir is the absolute path of an unpacked package on this machine. It is
	// linked to, and never written.
	Dir string
}

// Evidence is what a source claims about a package. None of it is trusted until
// a [Verifier] has judged it and the package has been hashed. A [Cache] keeps
// it, so that it can be judged again.
type Evidence struct {
	// Authoritative says that the source is the provider's own registry, not a
	// mirror. Only then are signed sums required, and recorded in the lock.
	Authoritative bool `json:"authoritative,omitempty"`
	// Private says that credentials were sent to get the package.
	Private bool `json:"private,omitempty"`

	// Filename is the archive's name in Sums.
	Filename string `json:"filename,omitempty"`
	// Checksum is the zh hash that the registry's reply gives for the archive.
	Checksum hashes.Hash `json:"checksum,omitempty"`
	// Sums is the release's SHA256SUMS file.
	Sums []byte `json:"sums,omitempty"`
	// Signature is a binary detached OpenPGP signature of Sums.
	Signature []byte `json:"signature,omitempty"`
	// Keys are the keys that may have made the signature.
	Keys []Key `json:"keys,omitempty"`

	// Listed are the hashes that a mirror gives for this package. If there are
	// any, the archive must have one of them.
	Listed hashes.Set `json:"listed,omitempty"`
	// Reported are the unsigned hashes that a registry gives for each platform.
	Reported map[Platform]hashes.Set `json:"reported,omitempty"`
}

// A Key is a publisher's OpenPGP public key.
type Key struct {
	Armor string `json:"armor"`
	// TrustSignature is HashiCorp's armoured signature of a partner's key.
	TrustSignature string `json:"trust_signature,omitempty"`
}
