package hclx

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfdeps/tfdeps/internal/limits"
)

var repeat = strings.Repeat

func nest(open, inner, end string, n int) string { return repeat(open, n) + inner + repeat(end, n) }

func TestNesting(t *testing.T) {
	for name, build := range map[string]func(n int) string{
		"lists":       func(n int) string { return "a = " + nest("[", "", "]", n) },
		"parentheses": func(n int) string { return "a = " + nest("(", "1", ")", n) },
		"objects":     func(n int) string { return "a = " + nest("{a=", "1", "}", n) },
		"blocks":      func(n int) string { return nest("b {\n", "", "}\n", n) },
		"strings":     func(n int) string { return "a = " + nest(`"${`, "1", `}"`, (n+1)/2) },
		"heredocs":    func(n int) string { return "a = " + nest("<<X\n${", "1", "}\nX\n", (n+1)/2) },
		"directives":  func(n int) string { return `a = "` + nest("%{~ /**/ if x}", "", "%{endif}", n-2) + `"` },
	} {
		if _, err := Parse("f", []byte(build(limits.Nesting))); err != nil {
			t.Errorf("%s at the limit: %v", name, err)
		}
		for _, n := range []int{limits.Nesting + 1, 100_000} {
			if _, err := Parse("f", []byte(build(n))); !errors.Is(err, limits.ErrExceeded) {
				t.Errorf("%s %d deep: got %v", name, n, err)
			}
		}
	}
	if _, err := ParseJSON("f", []byte(nest("[", `"\"[["`, "]", limits.Nesting))); err != nil {
		t.Error(err)
	}
	tooDeep := nest(`{"]":`, "1", "}", limits.Nesting+1)
	if _, err := ParseJSON("f", []byte(tooDeep)); !errors.Is(err, limits.ErrExceeded) {
		t.Errorf("JSON: got %v", err)
	}
}

func TestDepthWithoutBrackets(t *testing.T) {
	const n = limits.Operators + 1
	for name, src := range map[string]string{
		"negations":        "a = " + repeat("!", n) + "x",
		"conditionals":     "a = " + repeat("x ? 1 : ", n) + "1",
		"splats":           "a = x" + repeat("[*]", n),
		"across lines":     "a = (" + repeat("-\n", n) + "1)",
		"in a for":         "a = { # note\nfor k in x : k => " + repeat("!\n", n) + "x}",
		"recovery nesting": repeat("b {\na = }\n", limits.Blocks+1),
	} {
		if _, err := Parse("f", []byte(src)); !errors.Is(err, limits.ErrExceeded) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for _, unit := range []string{`{"a":},"b":`, `[},`} {
		if _, err := ParseJSON("f", []byte("["+repeat(unit, 1_000_000))); err == nil {
			t.Errorf("%s was accepted", unit)
		}
	}
}

var deep = repeat("[{(", limits.Nesting)

var valid = []string{
	"", "\uFEFFa = 1\r\nb {\r\n}\r\n",
	"# " + deep + "\n// " + deep + "\n/* " + deep + " */ # \xe9",
	`a = "` + deep + `\"$${ %%{ $$${ $ % \\"`,
	"a = <<-É-1\r\n\"" + deep + "\r\n${1}É-1\r\n$\r\n  É-1 \r\nb = 1",
	"a = <<X\n<<<<<<< HEAD\nX", "a = <<X\nX\n",
	"a = [" + repeat("-1,", 2*limits.Operators) + "]",
	"a = {\n" + repeat("k : -1\n", limits.Operators) + "}",
	`a = "` + repeat("%{if x}%{else}%{endif~}", 2*limits.Nesting) + `"`,
	`a = {for k, v in x : "${k}" => v... if v < 1}`,
}

func TestValidFiles(t *testing.T) {
	for _, src := range valid {
		if _, err := Parse("f", []byte(src)); err != nil {
			t.Errorf("%.40q: %v", src, err)
		}
	}
}

func TestMessages(t *testing.T) {
	for _, c := range []struct{ name, src, want string }{
		{"f", "a = 1\nb = [1)\nc = 1", "f:2: Missing item separator; "},
		{"f", "a = \"x\nb = 1", "f:1: Invalid multi-line string"},
		{"f", "a = 1\n/* x", "f:2: "},
		{"f", "b {\n<<<<<<< HEAD\na = 1\n=======\na = 2\n>>>>>>> x\n}", "f:2: the file has merge conflict markers"},
		{"f", "a = 1\n>>>>>>> x\n", "f:2: the file has merge conflict markers"},
		{"f", "\xff\xfea\x00=\x001\x00", "f:1: the text is not UTF-8"},
		{"f", "a = 1\nb = \"caf\xe9\"", "f:2: the text is not UTF-8"},
		{"f", "# caf\xe9\na = =", "f:2: Invalid expression"},
		{"f", "a = <<X \nX\n", "f:1: there is white space after"},
		{"f", "a = 1\rb = 2\r", "f:1: a line ends in a carriage return alone"},
		{"f\x1b", "a", `f\x1b:1: `},
		{"f.json", "{\n<<<<<<< HEAD\n}", "f.json:2: the file has merge conflict markers"},
		{"f.json", "\xff\xfe{\x00}\x00", "f.json:1: the text is not UTF-8"},
		{"f.json", "{\n\"a\": 1,\n}\n", "f.json:2: Trailing comma"},
	} {
		parse := Parse
		if strings.HasSuffix(c.name, ".json") {
			parse = ParseJSON
		}
		if _, err := parse(c.name, []byte(c.src)); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.src, err, c.want)
		}
	}
}

func TestParts(t *testing.T) {
	const item, n = "b {\n  a = <<X\n}\nX\n} /*\n*/\n", 500
	parts, blocks := 0, 0
	err := ParseParts("f", []byte(repeat(item, n)+"a = =\n"), func(part *hcl.File) {
		parts++
		for _, block := range part.Body.(*hclsyntax.Body).Blocks {
			at := block.TypeRange
			if at.Start.Line != 1+6*blocks || at.Start.Byte != blocks*len(item) ||
				string(at.SliceBytes(part.Bytes)) != "b" {
				t.Fatalf("block %d is at %#v", blocks, at)
			}
			blocks++
		}
	})
	if parts < 2 || err == nil || !strings.HasPrefix(err.Error(), "f:3001: ") {
		t.Errorf("got %v after %d parts", err, parts)
	}
}

func TestDiscreet(t *testing.T) {
	_, err := ParseJSON("f", []byte(`{"password": hunter}`))
	if !strings.Contains(err.Error(), "hunter") || Discreet(err).Error() != "f:1: Invalid JSON keyword" {
		t.Errorf("got %v, then %v", err, Discreet(err))
	}
}

func TestBudget(t *testing.T) {
	const ten = "[0,1,2,3,4,5,6,7,8,9]"
	for name, src := range map[string]string{
		"loops":      nest("[for x in "+ten+" : ", "1", "]", 20),
		"idle loops": nest("[for x in "+ten+" : 1 if [] != ", "[]", "]", 20),
		"directives": `"` + nest("%{for x in "+ten+"}", "", "%{endfor}", 20) + `"`,
		"doubling":   nest(`[for x in `, `["x"]`, ` : "${x}${x}"]`, 60),
		"sharing":    nest(`[for x in `, `["x"]`, ` : [x, x]]`, 60),
		"errors":     nest("[for x in "+ten+" : ", "nothing", "]", 20),
		"number":     `"x${1e99999999}"`,
	} {
		expr, err := ParseExpression("f", 1, src)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := new(Budget).Value(expr, nil); !errors.Is(err, limits.ErrExceeded) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestFromJSON(t *testing.T) {
	expr, err := ParseJSONExpression("f", 1, `{"k${1}": ["${[for x in [{a = 2}][*].a : x + 1][0]}", "$${x}", true]}`)
	if err != nil {
		t.Fatal(err)
	}
	native, err := FromJSON(expr)
	if err != nil {
		t.Fatal(err)
	}
	want := cty.ObjectVal(map[string]cty.Value{
		"k1": cty.TupleVal([]cty.Value{cty.NumberIntVal(3), cty.StringVal("${x}"), cty.True}),
	})
	if got, err := new(Budget).Value(native, nil); err != nil || !got.RawEquals(want) {
		t.Errorf("got %#v, %v", got, err)
	}
	expr, _ = ParseJSONExpression("f", 1, `["${`+deep+`"]`)
	if _, err := FromJSON(expr); !errors.Is(err, limits.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestABrokenLetterHidesNoNesting(t *testing.T) {
	if _, err := Parse("f", []byte("a = a\xed\" + "+deep+"\"\n")); !errors.Is(err, errEncoding) {
		t.Errorf("got %v", err)
	}
}

// FuzzParse checks that the scanner agrees with the library about valid files.
func FuzzParse(f *testing.F) {
	for _, src := range valid {
		src = strings.ReplaceAll(src, deep, "[{(")
		if len(src) < limits.Nesting {
			f.Add([]byte(src))
		}
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		_, _ = ParseJSON("f", src)
		_, err := Parse("f", src)
		if len(src) > limits.Nesting || bytes.HasPrefix(src, []byte(bom+bom)) || !bytes.Contains(src, []byte("\n")) {
			return
		}
		_, diags := hclsyntax.ParseConfig(src, "f", hcl.InitialPos)
		if diags.HasErrors() || errors.Is(err, errEncoding) && !utf8.Valid(src) {
			return
		}
		if err := parseFile("f", src, 1, func(*hcl.File) {}); err != nil {
			t.Errorf("in parts: %v", err)
		}
		s := scanner{src: src}
		if s.scan(inBody); err != nil || s.depth != 0 {
			t.Errorf("a valid file ends at depth %d with %v", s.depth, err)
		}
	})
}

func BenchmarkScan(b *testing.B) {
	src := []byte(repeat("resource \"a_x\" \"x\" {\n  name = \"${var.name}-x\" # note\n"+
		"  tags = merge(var.tags, { Name = local.n[0] })\n}\n", 1000))
	b.SetBytes(int64(len(src)))
	for b.Loop() {
		(&scanner{src: src}).scan(inBody)
	}
}

const bom = "\ufeff"
