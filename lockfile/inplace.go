package lockfile

import (
	"cmp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/provider"
)

// editInPlace changes the values in a block that a person has laid out or commented,
// and keeps its other bytes. The block says was, and is to say wanted.
//
// It returns false for a block that is better written anew: one that is as the tools
// write it, one on a single line, and one whose edited form would not say wanted.
func editInPlace(block string, addr provider.Addr, was, wanted Entry) (string, bool) {
	isStandard := strings.ReplaceAll(block, "\r\n", "\n") == formatEntry(addr, was)
	if isStandard || !strings.Contains(block, "\n") {
		return "", false
	}
	file, err := hclx.Parse(Name, []byte(block))
	if err != nil {
		return "", false
	}
	args := file.Body.(*hclsyntax.Body).Blocks[0].Body.Attributes
	edited := apply(block, argumentEdits(block, args, was, wanted))

	check, _, err := parseHCL(Name, []byte(edited))
	return edited, err == nil && formatEntry(addr, check.Providers[addr]) == formatEntry(addr, wanted)
}

func argumentEdits(src string, args hclsyntax.Attributes, was, wanted Entry) []edit {
	var edits []edit
	version, constraints, list := args["version"], args["constraints"], args["hashes"]
	if wanted.Version != was.Version {
		edits = append(edits, replacement(version.Expr.Range(), quote(wanted.Version.String())))
	}
	indent, _ := indentAt(src, version.SrcRange.Start.Byte)

	switch note := wanted.Constraints.String(); {
	case note == was.Constraints.String():
	case constraints == nil:
		edits = append(edits, linesAfter(src, version, indent+"constraints = "+quote(note)))
	case note == "":
		edits = append(edits, removeArgument(src, constraints)...)
		constraints = nil
	default:
		edits = append(edits, replacement(constraints.Expr.Range(), quote(note)))
	}

	sorted := hashes.NewSet(wanted.Hashes...)
	if list == nil {
		if len(sorted) > 0 {
			lines := indent + "hashes = " + formatList(sorted, indent)
			edits = append(edits, linesAfter(src, cmp.Or(constraints, version), lines))
		}
		return edits
	}
	if len(sorted) == 0 { // A lock may not have an empty list.
		return append(edits, removeArgument(src, list)...)
	}
	tuple, isLiteral := list.Expr.(*hclsyntax.TupleConsExpr)
	if !isLiteral || len(tuple.Exprs) != len(was.Hashes) || len(tuple.Exprs) == 0 {
		return append(edits, replacement(list.Expr.Range(), formatList(sorted, indent)))
	}
	return append(edits, listEdits(src, itemsOf(src, tuple, was.Hashes), sorted)...)
}

func replacement(r hcl.Range, text string) edit {
	return edit{start: r.Start.Byte, end: r.End.Byte, text: text}
}

func removeArgument(src string, arg *hclsyntax.Attribute) []edit {
	return item{start: arg.SrcRange.Start.Byte, end: arg.SrcRange.End.Byte}.remove(src)
}

// linesAfter adds text on lines of its own, below an argument.
func linesAfter(src string, arg *hclsyntax.Attribute, text string) edit {
	at := endOfBlockLine(src, arg.SrcRange.End.Byte)
	if src[at-1] != '\n' {
		return edit{start: at, end: at, text: "\n" + text}
	}
	return edit{start: at, end: at, text: text + "\n"}
}

// indentAt returns the blanks that come just before a place, and whether they begin its line.
func indentAt(src string, at int) (indent string, startsLine bool) {
	before := strings.TrimRight(src[:at], " \t")
	return src[len(before):at], strings.HasSuffix(before, "\n")
}

// An item is one hash in a written list.
type item struct {
	hash       hashes.Hash
	start, end int
	comma      int // It is the place of the comma that follows, or 0 if none does.
}

func itemsOf(src string, tuple *hclsyntax.TupleConsExpr, values hashes.Set) []item {
	items := make([]item, len(values))
	for i, expr := range tuple.Exprs {
		it := item{hash: values[i], start: expr.Range().Start.Byte, end: expr.Range().End.Byte}
		next := tuple.SrcRange.End.Byte
		if i+1 < len(values) {
			next = tuple.Exprs[i+1].Range().Start.Byte
		}
		// A comment between two hashes may hold commas too, so the lexer finds the real one.
		tokens, _ := hclsyntax.LexConfig([]byte(src[it.end:next]), Name, hcl.InitialPos)
		for _, token := range tokens {
			if token.Type == hclsyntax.TokenComma {
				it.comma = it.end + token.Range.Start.Byte
			}
		}
		items[i] = it
	}
	return items
}

// listEdits removes the items that are not wanted, and adds the missing hashes where they sort.
func listEdits(src string, items []item, wanted hashes.Set) []edit {
	isWanted := map[hashes.Hash]bool{}
	for _, h := range wanted {
		isWanted[h] = true
	}
	// nextKept holds, for each item, the first hash from there on that stays, or "".
	nextKept := make([]hashes.Hash, len(items)+1)
	isWritten := map[hashes.Hash]bool{}
	for i := len(items) - 1; i >= 0; i-- {
		isWritten[items[i].hash] = true
		nextKept[i] = nextKept[i+1]
		if isWanted[items[i].hash] {
			nextKept[i] = items[i].hash
		}
	}
	var missing hashes.Set
	for _, h := range wanted {
		if !isWritten[h] {
			missing = append(missing, h)
		}
	}

	var edits []edit
	for i, it := range items {
		for len(missing) > 0 && (nextKept[i] == "" || missing[0] < nextKept[i]) {
			edits = append(edits, it.insertBefore(src, missing[0]))
			missing = missing[1:]
		}
		if !isWanted[it.hash] {
			edits = append(edits, it.remove(src)...)
		}
	}
	last := items[len(items)-1]
	for _, h := range missing {
		edits = append(edits, last.insertAfter(src, h))
	}
	return edits
}

func (it item) insertBefore(src string, h hashes.Hash) edit {
	indent, startsLine := indentAt(src, it.start)
	if !startsLine {
		return edit{start: it.start, end: it.start, text: quote(string(h)) + ", "}
	}
	at := it.start - len(indent)
	return edit{start: at, end: at, text: indent + quote(string(h)) + ",\n"}
}

// insertAfter is for the last item of a list.
func (it item) insertAfter(src string, h hashes.Hash) edit {
	indent, startsLine := indentAt(src, it.start)
	if startsLine && it.comma > 0 {
		rest, _, _ := strings.Cut(src[it.comma+1:], "\n")
		comment := strings.TrimSpace(rest)
		if comment == "" || strings.HasPrefix(comment, "#") || strings.HasPrefix(comment, "//") {
			at := it.comma + 1 + len(rest) + 1
			return edit{start: at, end: at, text: indent + quote(string(h)) + ",\n"}
		}
	}
	return edit{start: it.end, end: it.end, text: ", " + quote(string(h))}
}

// remove takes out an item and its comma, and their line if nothing else is on it.
func (it item) remove(src string) []edit {
	var edits []edit
	end := it.end
	if it.comma > 0 && strings.Trim(src[it.end:it.comma], " \t") == "" {
		end = it.comma + 1
	} else if it.comma > 0 {
		edits = append(edits, edit{start: it.comma, end: it.comma + 1})
	}
	rest := strings.TrimLeft(src[end:], " \t")
	indent, startsLine := indentAt(src, it.start)
	if below, endsLine := strings.CutPrefix(strings.TrimPrefix(rest, "\r"), "\n"); startsLine && endsLine {
		return append(edits, edit{start: it.start - len(indent), end: len(src) - len(below)})
	}
	return append(edits, edit{start: it.start, end: len(src) - len(rest)})
}
