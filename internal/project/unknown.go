package project

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfdeps/tfdeps/internal/hclarg"
)

// known returns the content of a body that may hold only these arguments and
// blocks. Anything else is an error, so that a typo cannot turn a rule off.
func known(r *hclarg.Reader, body hcl.Body, args []string, blocks ...hcl.BlockHeaderSchema) *hcl.BodyContent {
	schema, names := &hcl.BodySchema{Blocks: blocks}, slices.Clone(args)
	for _, name := range args {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name})
	}
	for _, block := range blocks {
		names = append(names, block.Type)
	}
	if name, place := firstUnknown(body.(*hclsyntax.Body), names); name != "" {
		r.Fail(place, fmt.Errorf("unknown setting %q; did you mean %q? The settings here are: %s",
			name, nearest(name, names), strings.Join(names, ", ")))
	}
	return r.Content(body, schema)
}

func firstUnknown(body *hclsyntax.Body, names []string) (first string, place hcl.Range) {
	consider := func(name string, at hcl.Range) {
		if !slices.Contains(names, name) && (first == "" || at.Start.Byte < place.Start.Byte) {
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

// nearest returns the name that the fewest edits turn s into.
func nearest(s string, names []string) string {
	s = strings.ToLower(s)
	return slices.MinFunc(names, func(a, b string) int { return cmp.Compare(distance(s, a), distance(s, b)) })
}

// distance is the Levenshtein distance, in bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
