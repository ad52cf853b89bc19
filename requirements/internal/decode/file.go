package decode

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// A file is what one configuration or test file says about dependencies, in
// either dialect. It refers to no syntax tree, and does not change once made.
type file struct {
	name      string
	required  []requiredBlock
	providers []providerBlock
	resources []resource
	imports   []resource
	calls     []*Call // for a test file, its runs that call a module
	backends  []*Backend
	fixed     []fixedBlock
	hasConst  bool // some variable may be declared const
	warnings  []place.Warning
	err       error

	// Only if values were asked for:
	locals    map[string]*Expression
	variables []*Variable
}

type requiredBlock struct {
	place.Place
	entries []requiredEntry
}

type requiredEntry struct {
	place.Place
	name        string
	source      *string
	constraints provider.Constraints
	span        Span // of the constraints
}

type providerBlock struct {
	place.Place // of its version, if it has one
	name, alias string
	constraints provider.Constraints
	span        Span // of the constraints
}

// A Span is the bytes of an expression, counted from after any byte-order mark.
type Span struct {
	place.Place
	Start, End int
}

// A resource is any block that has a type and a provider, or an import's target.
type resource struct {
	line     int
	mode     string // the block's type
	address  string // "type.name"
	provider string // a local name, if one is given
	inModule bool   // for an import
}

// A fixedBlock is one that an override file may not hold.
type fixedBlock struct {
	kind string
	line int
}

// A Call is a module block, in a module or in a test's run.
type Call struct {
	place.Place
	Name                string
	Source, Version     *Expression
	SourceAt, VersionAt Span
	providers           []passedProvider
	Arguments           map[string]*Expression // only if values were asked for
}

// A passedProvider is an entry of a call's providers argument, by local names.
type passedProvider struct {
	place.Place
	child, parent string
}

// LocalBackend is the Kind of the backend that keeps the state in a file.
const LocalBackend = "local"

// RemoteBackend is the Kind of the backend that came before the cloud block.
const RemoteBackend = "remote"

// A Backend is a backend, cloud or state_store block. Only a local one has a
// Path or a WorkspaceDir, and only one with a registry has a Hostname or a Token.
type Backend struct {
	place.Place
	Kind               string
	Path, WorkspaceDir *Expression
	Hostname, Token    *Expression
}

// HasRegistry reports whether b, which may be nil, names a service with a registry of its own.
func (b *Backend) HasRegistry() bool {
	return b != nil && (b.Kind == "cloud" || b.Kind == RemoteBackend)
}

// A Variable is a variable block. Its fields are nil where the block does not set them.
type Variable struct {
	place.Place
	Name                                     string
	Type, Default                            *Expression
	constant, sensitive, ephemeral, nullable *bool
}

func isTrue(b *bool) bool { return b != nil && *b }

// IsConst reports whether v is declared const.
func (v *Variable) IsConst() bool { return isTrue(v.constant) }

// IsSecret reports whether v is sensitive or ephemeral.
func (v *Variable) IsSecret() bool { return isTrue(v.sensitive) || isTrue(v.ephemeral) }

// IsNullable reports whether v may be null. If not, its default replaces a null.
func (v *Variable) IsNullable() bool { return v.nullable == nil || *v.nullable }

// IsLocal reports whether a call's source is a path on disk.
func IsLocal(source string) bool {
	prefixes := []string{"./", "../", `.\`, `..\`}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(source, prefix) })
}

// LocalDir returns the folder that a local source names, for a call in the folder from.
func LocalDir(from, source string) string {
	return filepath.Join(from, strings.ReplaceAll(source, `\`, "/"))
}
