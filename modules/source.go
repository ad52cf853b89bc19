package modules

import (
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/provider"
)

// A SourceKind says how a [Source] is installed.
type SourceKind string

// The kinds of source.
const (
	// LocalSource is a path that starts with ./ or ../, and is used in place.
	LocalSource SourceKind = "local"
	// RegistrySource is a module in a registry. Only it has versions.
	RegistrySource SourceKind = "registry"
	// PackageSource is a URL or an absolute path, with an optional getter.
	PackageSource SourceKind = "package"
)

// A Source is the address in a module call, in normal form. Sources can be
// compared with ==.
type Source struct{ addr modaddr.Source }

// ParseSource parses an address. The dialect supplies the default registry.
// Errors repeat no password or query.
func ParseSource(s string, dialect provider.Dialect) (Source, error) {
	addr, err := modaddr.Parse(s, dialect)
	return Source{addr}, err
}

// Kind returns the kind of address, or "" for the zero Source.
func (s Source) Kind() SourceKind { return SourceKind(s.addr.Kind) }

// String returns the normal form, as modules.json records it. It holds whatever
// secrets were written in the address, so show [Source.Redacted] instead.
func (s Source) String() string { return s.addr.String() }

// Redacted returns the normal form without a password, a user other than ssh's,
// or any query argument but those that say which package is meant, such as ref.
// The module lock records this form.
func (s Source) Redacted() string { return s.addr.Redacted() }
