package requirements

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/provider"
)

// A file is what one configuration or test file says about dependencies, in
// either dialect. It refers to no syntax tree, and does not change once made.
type file struct {
	name      string
	required  []requiredBlock
	providers []providerBlock
	resources []resource
	imports   []resource
	calls     []*call // for a test file, its runs that call a module
	backends  []*backend
	fixed     []fixedBlock
	hasConst  bool // some variable may be declared const
	warnings  []warning
	err       error

	// Only if values were asked for:
	locals    map[string]*expression
	variables []*variable
}

type requiredBlock struct {
	place
	entries []requiredEntry
}

type requiredEntry struct {
	place
	name        string
	source      *string
	constraints provider.Constraints
}

type providerBlock struct {
	place       // of its version, if it has one
	name, alias string
	constraints provider.Constraints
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

type call struct {
	place
	name            string
	source, version *expression
	providers       []passedProvider
	arguments       map[string]*expression // only if values were asked for
}

// A passedProvider is an entry of a call's providers argument, by local names.
type passedProvider struct {
	place
	child, parent string
}

type backend struct {
	place
	kind               string
	path, workspaceDir *expression
}

// A variable's fields are nil where its block does not set them.
type variable struct {
	place
	name                                     string
	typ, fallback                            *expression
	constant, sensitive, ephemeral, nullable *bool
}

// An expression is kept as text, which is far smaller than its tree, and is
// parsed again if it is needed.
type expression struct {
	place
	text   string
	syntax syntax
}

type syntax uint8

const (
	literalSyntax syntax = iota // the text is a string's value
	nativeSyntax
	jsonSyntax
)

// parse returns a fresh tree that names e's file as being in dir. Strings in JSON
// are templates if templates is set, and plain text otherwise.
func (e *expression) parse(dir string, templates bool) (hcl.Expression, error) {
	at := e.in(dir)
	switch e.syntax {
	case literalSyntax:
		where := hcl.Range{Filename: at.file, Start: hcl.Pos{Line: at.line}}
		return &hclsyntax.LiteralValueExpr{Val: cty.StringVal(e.text), SrcRange: where}, nil
	case nativeSyntax:
		return hclx.ParseExpression(at.file, at.line, e.text)
	}
	expr, err := hclx.ParseJSONExpression(at.file, at.line, e.text)
	if err != nil || !templates {
		return expr, err
	}
	return hclx.FromJSON(expr)
}

func (e *expression) isLiteral() bool { return e == nil || e.syntax == literalSyntax }

func isTrue(b *bool) bool { return b != nil && *b }
