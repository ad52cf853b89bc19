package hclx

import (
	"errors"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfdeps/tfdeps/internal/limits"
)

func TestConvertAgreesWithTheLibrary(t *testing.T) {
	const object = `object({a = optional(string, "d"), b = optional(list(object({c = optional(number, 1)})), [{}])})`
	types := []string{
		"string", "number", "any", "list(any)", "set(any)", "map(any)", "list(string)", "set(number)", "map(string)",
		"list(list(any))", "map(set(string))", "tuple([string, any])", "list(object({a = optional(any)}))",
		object, "list(" + object + ")", "set(" + object + ")", "map(" + object + ")", "tuple([" + object + ", any])",
	}
	values := []string{
		`null`, `"1"`, `[]`, `{}`, `[1, "2"]`, `[1, 1]`, `[null, null]`, `["a", null]`, `[[1], ["a"]]`, `[[], [1]]`,
		`[1, []]`, `{a = 1}`, `{a = null, z = 1}`, `{a = [1], b = []}`, `{b = [{c = "2"}, {}]}`, `[{}, {a = 1}]`,
		`[{a = 1}, {a = "x"}]`, `{k = {}, l = {a = 2}}`, `[{}, null]`, `{k = null}`, `[{}, {}]`,
	}
	for _, typeText := range types {
		typeExpr, _ := ParseExpression("f", 1, typeText)
		to, defaults, diags := typeexpr.TypeConstraintWithDefaults(typeExpr)
		if diags.HasErrors() {
			t.Fatal(diags)
		}
		for _, src := range values {
			expr, _ := ParseExpression("f", 1, src)
			v, _ := expr.Value(nil)
			var b Budget
			got, err := b.Convert(b.WithDefaults(v, defaults), to)
			if defaults != nil {
				v = defaults.Apply(v)
			}
			want, wantErr := convert.Convert(v, to)
			if (err == nil) != (wantErr == nil) || err == nil && !got.RawEquals(want) {
				t.Errorf("%s as %s: got %#v, %v; want %#v, %v", src, typeText, got, err, want, wantErr)
			}
		}
	}
}

func TestSlowTextIsNotParsed(t *testing.T) {
	digits := strings.Repeat("1", limits.Digits+1)
	for _, src := range []string{
		"a = " + digits,
		"a = 0." + digits,
		"a = <<E\n" + strings.Repeat("\n", 200_000) + "E\n",
		`a = "` + strings.Repeat("$ ", 200_000) + `"`,
	} {
		if _, err := Parse("f", []byte(src)); !errors.Is(err, limits.ErrExceeded) {
			t.Errorf("%.20q: got %v", src, err)
		}
	}
	if _, err := ParseJSON("f", []byte(`{"a":`+digits+`}`)); !errors.Is(err, limits.ErrExceeded) {
		t.Errorf("got %v", err)
	}
	if _, err := ParseJSON("f", []byte(`{"a":"`+digits+`"}`)); err != nil {
		t.Error(err)
	}
}
