package funcs

import (
	"math"

	"github.com/zclconf/go-cty/cty"
	"go.yaml.in/yaml/v3"

	"github.com/tfdeps/tfdeps/internal/hclx"
)

// yamlDecodeCost allows for aliases, each of which repeats a part of the document.
// The decoder does not show them, so another parser reads the document first.
func yamlDecodeCost(b *hclx.Budget, args []cty.Value) float64 {
	if !b.Charge(4 * size(args[0])) {
		return 0
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(textOf(args[0])), &document); err != nil {
		// The decoder may get further. At worst, each alias doubles the document.
		doublings := min(occurrences(args[0], "*"), 64)
		return size(args[0]) * (size(args[0])/elementCost + math.Exp2(doublings))
	}
	chargeForYAML(b, &document, 0)
	return 0
}

// chargeForYAML reports whether the budget covers a node with its aliases written out.
func chargeForYAML(b *hclx.Budget, n *yaml.Node, depth int) bool {
	if !b.Charge(float64(elementCost + len(n.Value) + depth*depth/elementCost)) {
		return false
	}
	if n.Alias != nil {
		return chargeForYAML(b, n.Alias, depth+1)
	}
	if n.Kind == yaml.ScalarNode && n.Style&^yaml.TaggedStyle == 0 { // It may be read as a number.
		return b.Charge(float64(len(n.Value)) * float64(len(n.Value)) / 8192)
	}
	for _, child := range n.Content {
		if !chargeForYAML(b, child, depth+1) {
			return false
		}
	}
	return true
}

// yamlEncodeCost allows for the indentation of each line. A string may break at any space.
func yamlEncodeCost(_ *hclx.Budget, args []cty.Value) (sum float64) {
	for path, part := range cty.DeepValues(args[0]) {
		lines := 1 + occurrences(part, "\n") + occurrences(part, " ")
		sum += 2 * float64(len(path)) * lines
	}
	return sum
}
