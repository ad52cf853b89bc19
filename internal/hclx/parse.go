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
	"math"
	"slices"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"

	"github.com/tfdeps/tfdeps/internal/text"
)

// Parse parses a file in the native syntax. Ranges refer to the result's Bytes,
// which have no byte order mark. An error is a [*Fault].
func Parse(name string, src []byte) (file *hcl.File, err error) {
	err = parseFile(name, src, math.MaxInt, func(whole *hcl.File) { file = whole })
	return file, err
}

// ParseParts is like [Parse], but hands use a few top-level items at a time, and
// does not notice a top-level argument that a later part repeats. It is faster,
// and needs memory for one part: the library takes a hundred times a text's size.
func ParseParts(name string, src []byte, use func(part *hcl.File)) error {
	return parseFile(name, src, 512, use)
}

func parseFile(name string, src []byte, partSize int, use func(*hcl.File)) error {
	src = text.TrimBOM(src)
	s := scanner{src: src, partSize: partSize}
	return s.parse(name, 1, inBody, func(part []byte, start hcl.Pos) hcl.Diagnostics {
		file, diags := hclsyntax.ParseConfig(part, name, start)
		if !diags.HasErrors() && s.err == nil {
			file.Bytes = src
			use(file)
		}
		return diags
	})
}

// ParseExpression parses one expression that begins on the given line.
func ParseExpression(name string, line int, src string) (hclsyntax.Expression, error) {
	return parseFragment(name, line, src, inBrackets, hclsyntax.ParseExpression)
}

// ParseTemplate parses a template, without quotes, that begins on the given line.
func ParseTemplate(name string, line int, src string) (hclsyntax.Expression, error) {
	return parseFragment(name, line, src, inTemplate, hclsyntax.ParseTemplate)
}

type fragmentParser func([]byte, string, hcl.Pos) (hclsyntax.Expression, hcl.Diagnostics)

func parseFragment(
	name string, line int, src string, outer frameKind, parse fragmentParser,
) (hclsyntax.Expression, error) {
	var expr hclsyntax.Expression
	s := scanner{src: []byte(src), partSize: math.MaxInt}
	err := s.parse(name, line, outer, func(src []byte, start hcl.Pos) (diags hcl.Diagnostics) {
		expr, diags = parse(src, name, start)
		return diags
	})
	if err != nil {
		return nil, err
	}
	return expr, nil
}

// parse calls each on the parts of the text that are known to be within the limits.
func (s *scanner) parse(name string, line int, outer frameKind, each func([]byte, hcl.Pos) hcl.Diagnostics) error {
	var refusal error
	s.scan(outer)
	if s.err != nil {
		refusal = &Fault{File: name, Line: line - 1 + lineAt(s.src, s.pos), Err: s.err}
		if !errors.Is(s.err, errMalformed) {
			return refusal
		}
	}
	start := hcl.Pos{Line: line, Column: 1}
	for _, end := range append(s.cuts, s.pos) {
		part := s.src[start.Byte:end]
		if s.err == nil && end == s.pos && s.top().kind == inHeredoc {
			part = append(slices.Clip(part), '\n') // its closing marker counts only before a newline
		}
		if diags := each(part, start); diags.HasErrors() {
			return explain(s.src, line, firstFault(diags))
		}
		start.Byte = end
		start.Line += bytes.Count(part, []byte("\n"))
	}
	return refusal
}

// ParseJSON is like [Parse] for the JSON syntax. Its strings are not checked as
// templates: evaluate its expressions with no context, or through [FromJSON].
func ParseJSON(name string, src []byte) (*hcl.File, error) {
	src = text.TrimBOM(src)
	if pos, err := checkJSON(src); err != nil {
		return nil, &Fault{File: name, Line: lineAt(src, pos), Err: err}
	}
	checked := src
	if !json.Valid(src) {
		// Past the first mistake, the library's recovery can nest where the text does not.
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(src, new(struct{}))); ok {
			rest := bytes.TrimLeftFunc(src[syntax.Offset:], unicode.IsLetter) // so that a word is quoted whole
			checked = src[:len(src)-len(rest)]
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
