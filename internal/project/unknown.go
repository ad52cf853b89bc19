package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfdeps/tfdeps/internal/hclarg"
	"github.com/tfdeps/tfdeps/internal/text"
)

// known returns the content of a body that may hold only these arguments and
// blocks. Anything else is an error, so that a typo cannot turn a rule off.
func known(r *hclarg.Reader, body hcl.Body, args []string, blocks ...hcl.BlockHeaderSchema) *hcl.BodyContent {
	schema := &hcl.BodySchema{Blocks: blocks}
	names := slices.Clone(args)
	for _, name := range args {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name})
	}
	for _, block := range blocks {
		names = append(names, block.Type)
	}
	if name, place := firstUnknown(body.(*hclsyntax.Body), names); name != "" {
		advice := "."
		if nearest := text.Nearest(strings.ToLower(name), names); nearest != "" {
			advice = fmt.Sprintf("; did you mean %q?", nearest)
		}
		choices := strings.Join(names, ", ")
		r.Fail(place, fmt.Errorf("unknown setting %q%s The settings here are: %s", name, advice, choices))
	}
	return r.Content(body, schema)
}

func firstUnknown(body *hclsyntax.Body, names []string) (first string, place hcl.Range) {
	consider := func(name string, at hcl.Range) {
		isEarliest := first == "" || at.Start.Byte < place.Start.Byte
		if isEarliest && !slices.Contains(names, name) {
			first, place = name, at
		}
	}
	for name, arg := range body.Attributes {
		consider(name, arg.NameRange)
	}
	for _, block := range body.Blocks {
		consider(block.Type, block.TypeRange)
	}
	return first, place
}
