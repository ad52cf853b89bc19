// Package hclx parses and evaluates HCL that may be untidy or hostile. Start at
// [Parse] or [ParseJSON], and evaluate with a [Budget].
//
// The HCL library recurses without bound, and a stack overflow cannot be
// recovered from, so no text should reach its parsers except through here.
package hclx

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

const bom = "\uFEFF"

// Parse parses a file in the native syntax. Ranges refer to the result's Bytes,
// which have no byte order mark. An error is a [*Fault].
func Parse(name string, src []byte) (*hcl.File, error) {
	src = bytes.TrimPrefix(src, []byte(bom))
	return guarded(name, src, 1, inBody, func(src []byte, start hcl.Pos) (*hcl.File, hcl.Diagnostics) {
		return hclsyntax.ParseConfig(src, name, start)
	})
}

// ParseExpression parses one expression that begins on the given line.
func ParseExpression(name string, line int, src string) (hclsyntax.Expression, error) {
	return guarded(name, []byte(src), line, inBrackets, func(src []byte, start hcl.Pos) (hclsyntax.Expression, hcl.Diagnostics) {
		return hclsyntax.ParseExpression(src, name, start)
	})
}

// ParseTemplate parses a template, without quotes, that begins on the given line.
func ParseTemplate(name string, line int, src string) (hclsyntax.Expression, error) {
	return guarded(name, []byte(src), line, inTemplate, func(src []byte, start hcl.Pos) (hclsyntax.Expression, hcl.Diagnostics) {
		return hclsyntax.ParseTemplate(src, name, start)
	})
}

// guarded calls parse on as much of src as is known to be within the limits.
func guarded[T any](name string, src []byte, line int, outer frameKind, parse func([]byte, hcl.Pos) (T, hcl.Diagnostics)) (T, error) {
	var none T
	s := scanner{src: src}
	s.scan(outer)
	if s.err != nil && !errors.Is(s.err, errMalformed) {
		return none, &Fault{File: name, Line: line - 1 + lineAt(src, s.pos), Err: s.err}
	}
	checked := src[:s.pos]
	if s.err == nil && s.top().kind == inHeredoc {
		checked = append(slices.Clip(checked), '\n') // its closing marker counts only before a newline
	}
	result, diags := parse(checked, hcl.Pos{Line: line, Column: 1})
	switch {
	case diags.HasErrors():
		return none, explain(src, line, firstFault(diags))
	case s.err != nil:
		return none, &Fault{File: name, Line: line - 1 + lineAt(src, s.pos), Err: s.err}
	}
	return result, nil
}

// ParseJSON is like [Parse] for the JSON syntax. Its strings are not checked as
// templates: evaluate its expressions with no context, or through [FromJSON].
func ParseJSON(name string, src []byte) (*hcl.File, error) {
	src = bytes.TrimPrefix(src, []byte(bom))
	if pos, err := checkJSONNesting(src); err != nil {
		return nil, &Fault{File: name, Line: lineAt(src, pos), Err: err}
	}
	checked := src
	if !json.Valid(src) {
		// Past the first mistake, the library's recovery can nest where the text does not.
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(src, new(struct{}))); ok {
			checked = src[:syntax.Offset]
		}
	}
	file, diags := hcljson.Parse(checked, name)
	switch {
	case diags.HasErrors():
		return nil, explain(src, 1, firstFault(diags))
	case len(checked) < len(src):
		return nil, &Fault{File: name, Line: lineAt(src, len(checked)), Err: errMalformed}
	}
	return file, nil
}

func lineAt(src []byte, pos int) int {
	return 1 + bytes.Count(src[:pos], []byte("\n"))
}

// ParseJSONExpression parses a JSON value that begins on the given line. It must
// be cut from a file that [ParseJSON] accepted.
func ParseJSONExpression(name string, line int, src string) (hcl.Expression, error) {
	expr, diags := hcljson.ParseExpressionWithStartPos([]byte(src), name, hcl.Pos{Line: line, Column: 1})
	return expr, Error(diags)
}
