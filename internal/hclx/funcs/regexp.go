package funcs

import (
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
)

func regexCost(b *hclx.Budget, args []cty.Value) float64 {
	p, ok := compile(b, textOf(args[0]))
	if !ok {
		return 0
	}
	return size(args[1]) * (p.runeCost + p.groups)
}

func regexAllCost(b *hclx.Budget, args []cty.Value) float64 {
	p, ok := compile(b, textOf(args[0]))
	if !ok {
		return 0
	}
	return p.countMatches(b, textOf(args[1]))*(1+p.groups)*elementCost + size(args[1])*p.groups
}

func replaceCost(b *hclx.Budget, args []cty.Value) float64 {
	source, isRegexp := betweenSlashes(textOf(args[1]))
	if !isRegexp {
		return occurrences(args[0], textOf(args[1])) * size(args[2])
	}
	p, ok := compile(b, source)
	if !ok {
		return 0
	}
	return p.countMatches(b, textOf(args[0]))*size(args[2]) + size(args[0])*occurrences(args[2], "$")
}

// A pattern is a regular expression whose compiling has been paid for.
type pattern struct {
	source   string
	groups   float64
	runeCost float64 // what a search takes for each character that it reads
}

// foldsWideRange finds patterns that may ignore case in a wide range of characters,
// which the parser goes through one by one.
var foldsWideRange = lazyregexp.New(`(?s)\(\?[a-zA-Z]*i.*-(\\x\{|[^\x00-\x7f])`)

// compile fails if the pattern is invalid, which the function itself then reports.
func compile(b *hclx.Budget, source string) (pattern, bool) {
	const byteCost, rangeCost, classCost = 32, 1 << 18, 1 << 11
	cost := byteCost*len(source) + classCost*strings.Count(strings.ToLower(source), `\p`)
	if !b.Charge(float64(cost)) {
		return pattern{}, false
	}
	if foldsWideRange.MatchString(source) && !b.Charge(rangeCost*float64(strings.Count(source, "-"))) {
		return pattern{}, false
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return pattern{}, false
	}
	steps, groups := programSize(tree), float64(tree.MaxCap())
	return pattern{source, groups, 1 + steps*(1+groups/16)/2}, b.Charge(steps * 2 * elementCost)
}

// programSize estimates how many instructions the tree compiles to.
func programSize(tree *syntax.Regexp) float64 {
	steps := 1.0
	if tree.Op == syntax.OpLiteral {
		steps = float64(len(tree.Rune))
	}
	for _, sub := range tree.Sub {
		steps += programSize(sub)
	}
	if tree.Op == syntax.OpRepeat {
		steps *= float64(max(tree.Min, tree.Max, 1))
	}
	return steps
}

// countMatches finds all matches in s, and charges for each character that it reads.
// No formula would do: most patterns read s once, but some read the rest of it for each match.
func (p pattern) countMatches(b *hclx.Budget, s string) (matches float64) {
	first, err := regexp.Compile(p.source)
	if err != nil {
		return 0
	}
	// A later search starts one character early, so that ^ and \b see what comes before.
	later, err := regexp.Compile(`(?s:.)(?:` + p.source + `)`)
	if err != nil { // The pattern ends inside \Q, or is at the library's limit.
		b.Charge(float64(len(s)) * float64(len(s)) * p.runeCost)
		return float64(len(s) + 1)
	}
	match := first.FindReaderIndex(&meteredText{strings.NewReader(s), b, p.runeCost})
	for match != nil && b.Charge(elementCost) {
		matches++
		// The next search starts at the last character of this match. If that is also
		// where this one started, it starts a character later, so that it makes progress.
		_, width := utf8.DecodeLastRuneInString(s[:match[1]])
		start := match[1] - width
		if start == 0 && matches > 1 {
			start = match[1]
		}
		s = s[start:]
		match = later.FindReaderIndex(&meteredText{strings.NewReader(s), b, p.runeCost})
	}
	return matches
}

// A meteredText ends early once the budget is spent.
type meteredText struct {
	text     io.RuneReader
	budget   *hclx.Budget
	runeCost float64
}

func (m *meteredText) ReadRune() (r rune, width int, err error) {
	if !m.budget.Charge(m.runeCost) {
		return 0, 0, io.EOF
	}
	return m.text.ReadRune()
}
