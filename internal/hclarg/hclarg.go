// Package hclarg reads the constant arguments of lock files and settings files.
// Start with [Open], walk the blocks, and ask [Reader.Err] at the end.
package hclarg

import (
	"bytes"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// A Reader keeps the first error in one file. After that, and for an argument
// that is nil because it is absent, reading gives zero values.
type Reader struct {
	Body *hclsyntax.Body

	budget hclx.Budget
	err    error
}

// Open parses a file of at most [limits.Settings] bytes.
func Open(name string, src []byte) (*Reader, error) {
	if len(src) > limits.Settings {
		return nil, limits.TooLarge(name, limits.Settings)
	}
	if hclx.HasOnlyCarriageReturns(src) {
		// Otherwise a first comment would hide the whole file, and with it a policy.
		src = bytes.ReplaceAll(src, []byte("\r"), []byte("\n"))
	}
	file, err := hclx.Parse(name, src)
	if err != nil {
		return nil, err
	}
	return &Reader{Body: file.Body.(*hclsyntax.Body), budget: hclx.ForConstants(len(src))}, nil
}

// Err returns the first error, which names a file and a line.
func (r *Reader) Err() error { return r.err }

// Fail records err, unless it is nil or there is an error already.
func (r *Reader) Fail(place hcl.Range, err error) {
	if r.err == nil && err != nil {
		r.err = At(place, err)
	}
}

// At puts a file and a line before err.
func At(place hcl.Range, err error) error {
	return &hclx.Fault{File: place.Filename, Line: place.Start.Line, Err: err}
}

// Content returns what body holds, and fails if the schema does not allow it.
func (r *Reader) Content(body hcl.Body, schema *hcl.BodySchema) *hcl.BodyContent {
	if r.err == nil {
		content, diags := body.Content(schema)
		r.err = hclx.Error(diags)
		if r.err == nil {
			return content
		}
	}
	return &hcl.BodyContent{}
}

// FormatVersion fails if the file's format_version is newer than known. Call it
// first: a newer file may hold what would otherwise look like a mistake.
func (r *Reader) FormatVersion(known int64) {
	arg := r.Body.Attributes["format_version"]
	if arg == nil {
		return
	}
	value, ok := r.value(arg.AsHCLAttribute(), cty.Number, "a number")
	if !ok {
		return
	}
	number := value.AsBigFloat()
	if n, _ := number.Int64(); !number.IsInt() || n < 1 {
		r.Fail(arg.SrcRange, fmt.Errorf("format_version must be a whole number, such as %d", known))
	} else if n > known {
		r.Fail(arg.SrcRange, fmt.Errorf("the file has format version %d, and this release of tfdeps reads up to %d; "+
			"upgrade tfdeps", n, known))
	}
}

// Bool returns the value of a boolean argument, or fallback if it is absent.
func (r *Reader) Bool(arg *hcl.Attribute, fallback bool) bool {
	if value, ok := r.value(arg, cty.Bool, "true or false, without quotes"); ok {
		return value.True()
	}
	return fallback
}

// String parses a string argument.
func String[T any](r *Reader, arg *hcl.Attribute, parse func(string) (T, error)) (result T) {
	if value, ok := r.value(arg, cty.String, "a string"); ok {
		var err error
		result, err = parse(value.AsString())
		r.Fail(arg.Expr.Range(), err)
	}
	return result
}

// List parses each string of a list argument. If ifEmpty is not "", an empty
// list is an error, and ifEmpty says what to do about it.
func List[T any](r *Reader, arg *hcl.Attribute, ifEmpty string, parse func(string) (T, error)) (results []T) {
	if arg == nil {
		return nil
	}
	items, diags := hcl.ExprList(arg.Expr)
	if diags.HasErrors() {
		r.Fail(arg.Range, fmt.Errorf("%s must be a list of strings, in square brackets", arg.Name))
	} else if len(items) == 0 && ifEmpty != "" {
		r.Fail(arg.Range, fmt.Errorf("%s is empty; %s", arg.Name, ifEmpty))
	}
	for _, item := range items {
		results = append(results, String(r, &hcl.Attribute{Name: "each item of " + arg.Name, Expr: item}, parse))
	}
	return results
}

func (r *Reader) value(arg *hcl.Attribute, want cty.Type, described string) (value cty.Value, ok bool) {
	if arg == nil || r.err != nil {
		return value, false
	}
	value, r.err = r.budget.Value(arg.Expr, nil)
	if r.err == nil && (value.IsNull() || !value.IsKnown() || value.Type() != want) {
		r.Fail(arg.Expr.Range(), fmt.Errorf("%s must be %s", arg.Name, described))
	}
	return value, r.err == nil
}
