package sarif

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/hclx"
)

// A lockIndex has the places of a lock's entries, by their labels.
type lockIndex map[string]lockEntry

type lockEntry struct {
	header    place
	arguments map[string]place
	hashes    map[hashes.Hash]place
}

// indexLock parses a lock, since a search of its text would also find what is in comments.
// The index of one that cannot be parsed is empty.
func indexLock(path string, src []byte, blockType string) lockIndex {
	file, err := hclx.Parse(path, src)
	if err != nil {
		return nil
	}
	body, isNative := file.Body.(*hclsyntax.Body)
	if !isNative {
		return nil
	}
	index := lockIndex{}
	for _, block := range body.Blocks {
		if block.Type == blockType && len(block.Labels) == 1 {
			index[block.Labels[0]] = indexEntry(path, block)
		}
	}
	return index
}

func indexEntry(path string, block *hclsyntax.Block) lockEntry {
	at := func(r hcl.Range, part string) place {
		return place{file: path, line: r.Start.Line, part: part, block: block.Labels[0]}
	}
	entry := lockEntry{header: at(block.TypeRange, ""), arguments: map[string]place{}, hashes: map[hashes.Hash]place{}}
	for name, argument := range block.Body.Attributes {
		entry.arguments[name] = at(argument.NameRange, "")
	}
	list := block.Body.Attributes["hashes"]
	if list == nil {
		return entry
	}
	items, _ := hcl.ExprList(list.Expr)
	for _, item := range items {
		template, isTemplate := item.(*hclsyntax.TemplateExpr)
		if !isTemplate || !template.IsStringLiteral() {
			continue
		}
		if value, _ := template.Value(nil); value.Type() == cty.String {
			entry.hashes[hashes.Hash(value.AsString())] = at(item.Range(), `"`+value.AsString()+`"`)
		}
	}
	return entry
}
