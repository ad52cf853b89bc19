package provider

import (
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/text"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line is parsed later, and wins
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t interface {
	Helper()
	Errorf(string, ...any)
}, want, got T) {
	t.Helper()
	if !reflect.DeepEqual(want, got) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// checkParser holds parse to a table from input to normal form. A value that starts
// with "!" is part of the error instead.
func checkParser[T any](t *testing.T, parse func(string) (T, error), table map[string]string) {
	t.Helper()
	for s, want := range table {
		got, err := parse(s)
		if part, refused := strings.CutPrefix(want, "!"); refused {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%q: got %v, %v; want an error with %q", s, got, err, part)
			}
		} else if err != nil || fmt.Sprint(got) != want {
			t.Errorf("%q: got %v, %v; want %s", s, got, err, want)
		}
	}
}

// fuzzParser checks that a normal form parses to the same value and is fit to print.
func fuzzParser[T any](f *testing.F, parse func(string) (T, error), seeds map[string]string, more func(*testing.T, T)) {
	for s := range seeds {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		value, err := parse(s)
		if strings.ContainsFunc(fmt.Sprint(value, err), text.Unsafe) {
			t.Errorf("control characters in %q", fmt.Sprint(value, err))
		}
		if err != nil {
			return
		}
		again, err := parse(fmt.Sprint(value))
		equal(t, nil, err)
		equal(t, value, again)
		if more != nil {
			more(t, value)
		}
	})
}

func terraformAddr(s string) (Addr, error)  { return ParseAddr(s, Terraform) }
func addr(s string) Addr                    { return must(terraformAddr(s)) }
func tofuPattern(s string) (Pattern, error) { return ParsePattern(s, Tofu) }

var addrs = map[string]string{
	"a":                      "registry.terraform.io/hashicorp/a",
	"HashiCorp/A":            "registry.terraform.io/hashicorp/a",
	"Ümlaut/a":               "registry.terraform.io/ümlaut/a",
	"U\u0308mlaut/a":         "registry.terraform.io/ümlaut/a",
	"1/2":                    "registry.terraform.io/1/2",
	"terraform":              "registry.terraform.io/hashicorp/terraform",
	"terraform-x":            "registry.terraform.io/hashicorp/terraform-x",
	"Example.com:443/a-b/c":  "example.com/a-b/c",
	"host/my_org/x":          "host/my_org/x",
	"":                       "!write it as",
	"a/b/c/d":                "!write it as",
	"a/b/":                   `!the type ""`,
	"/a":                     `!the namespace ""`,
	"/a/b":                   "!invalid host",
	" a/b":                   "!the namespace", //nolint:gocritic // the space is what is refused
	"https://example.com/a":  "!write it as",
	"example.com/a":          `!the namespace "example.com"`,
	"host/org/my_x":          `!the type "my_x"`,
	"_a/b":                   "!the namespace",
	"a/b.c":                  "!the type",
	"a/b。c":                  "!the type",
	"a/b--c":                 "!the type",
	"xn--caf-dma/a":          "!the namespace",
	"a/-b":                   "!the type",
	"a-/b":                   "!the namespace",
	"a/terraform-provider-x": `!must not begin with "terraform-"`,
	"-/a":                    "!legacy",
	"../a/b":                 "!invalid host",
	"a/b\\c":                 "!the type",
	"a/b\xff":                "!the type",
	strings.Repeat("a", 256): "!the type",
}

func TestParseAddr(t *testing.T) {
	checkParser(t, terraformAddr, addrs)
	checkParser(t, func(s string) (Addr, error) { return ParseAddr(s, Tofu) }, map[string]string{
		"a": "registry.opentofu.org/hashicorp/a", "registry.terraform.io/n/a": "registry.terraform.io/n/a",
	})
	equal(t, "n/a", addr("n/a").Short(""))
	equal(t, "registry.terraform.io/n/a", addr("n/a").Short(Tofu))
	equal(t, true, addr("terraform.io/builtin/terraform").IsBuiltin())
	equal(t, false, addr("terraform").IsBuiltin() || addr("builtin/terraform").IsBuiltin())
}

var hosts = map[string]string{
	"Example.COM": "example.com", "a.b:443": "a.b", "a.b:0443": "a.b", "a.b:08443": "a.b:8443", "localhost": "localhost",
	"127.0.0.1:1": "127.0.0.1:1", "CAFÉ.fr": "café.fr", "a.b.": "a.b.",
	"a.b:99999": "!port", "a.b:": "!port", "a.b:-1": "!port", "https://a.b": "!no scheme",
	"xn--caf-dma.fr": "!Unicode", "a.XN--caf-dma": "!Unicode",
	"": "!labels", ".": "!labels", "a..b": "!labels", ".a": "!labels", "a.b..": "!labels",
	"a_b": "!labels", "a/b": "!labels", "u@a.b": "!labels",
}

func TestParseHost(t *testing.T) {
	checkParser(t, ParseHost, hosts)
	equal(t, "xn--caf-dma.fr:8443", Host("café.fr:8443").ASCII())
}

func TestAddrOrder(t *testing.T) {
	var want []Addr
	for s := range strings.FieldsSeq("a.example/acme/a a.example/acme/b a.example/acme-x/a a.example.com/acme/a " +
		"w.example/a/a ä.example/a/a y.example/a/a") {
		want = append(want, addr(s))
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	slices.SortFunc(got, Addr.Compare)
	equal(t, want, got)
}

var patterns = map[string]string{
	"*/*": "registry.opentofu.org/*/*", "NS/*": "registry.opentofu.org/ns/*", "*/*/*": "*/*/*", "A.b:443/n/T": "a.b/n/t",
	"*": "!write it as", "a": "!write it as", "a/b/c/d": "!write it as",
	"*/a": "!every part after", "*/a/b": "!every part after",
	"*/a/*": "!every part after", "a/b*": "!the type", "a.b/*": "!the namespace", "*.b/*/*": "!invalid host",
}

func TestPatterns(t *testing.T) {
	checkParser(t, tofuPattern, patterns)
	for pattern, want := range map[string]bool{
		"*/*/*":   true,
		"a.b/*/*": true,
		"a.b/n/*": true,
		"a.b/n/t": true,
		"*/*":     false,
		"a.b/m/*": false,
		"a.b/n/u": false,
	} {
		equal(t, want, must(tofuPattern(pattern)).Match(addr("a.b/n/t")))
	}
}

var platforms = map[string]string{
	"linux_amd64": "linux_amd64", "Plan9_x": "Plan9_x",
	"": "!os_arch", "linux": "!os_arch", "a_b_c": "!os_arch", "_b": "!os_arch",
	"a _b": "!os_arch", "a_b\n": "!os_arch", "../a_b": "!os_arch",
}

func TestPlatformsAndDialects(t *testing.T) {
	checkParser(t, ParsePlatform, platforms)
	equal(t, -1, Platform{"a", "z"}.Compare(Platform{"b", "a"}))
	checkParser(t, ParseDialect, map[string]string{
		"tofu": "tofu", "terraform": "terraform", "": "!unknown", "Tofu": "!unknown",
	})
}

func TestJSON(t *testing.T) {
	type all struct {
		Ref         Ref
		Constraints Constraints
		Pattern     Pattern
		Keys        map[Platform]Version
	}
	full := all{
		Ref{addr("n/a"), version("1.2-rc1"), Platform{"a", "b"}},
		must(ParseConstraints("~>1")),
		must(tofuPattern("*/*")),
		map[Platform]Version{{"c", "d"}: {}},
	}
	equal(t,
		`{"Ref":{"address":"registry.terraform.io/n/a","version":"1.2.0-rc1","platform":"a_b"},"Constraints":"~\u003e 1.0",`+
			`"Pattern":"registry.opentofu.org/*/*","Keys":{"c_d":"0.0.0"}}`, string(must(json.Marshal(full))))
	for _, value := range []all{full, {}} {
		var back all
		equal(t, nil, json.Unmarshal(must(json.Marshal(value)), &back))
		equal(t, value, back)
	}
	for _, data := range []string{`{"Ref":{"address":"n/a"}}`, `{"Pattern":"*/*"}`, `{"Ref":{"version":"v1"}}`} {
		if json.Unmarshal([]byte(data), new(all)) == nil {
			t.Errorf("%s was accepted", data)
		}
	}
}

// Each part of an address becomes the name of a folder.
func checkFolderName(t *testing.T, name string) {
	if strings.Trim(name, ".") == "" || strings.ContainsAny(name, `/\ *?#@%`) {
		t.Errorf("%q is not safe in a path or a URL", name)
	}
}

func FuzzParseAddr(f *testing.F) {
	parse := func(s string) (Addr, error) {
		a, err := terraformAddr(s)
		if strings.HasPrefix(a.Type, "terraform-") { // only the one-part form may have the prefix
			a.Type = "x" + a.Type[1:]
		}
		return a, err
	}
	fuzzParser(f, parse, addrs, func(t *testing.T, a Addr) {
		for _, part := range []string{string(a.Host), a.Namespace, a.Type} {
			checkFolderName(t, part)
		}
	})
}

func FuzzParseHost(f *testing.F) {
	fuzzParser(f, ParseHost, hosts, func(t *testing.T, h Host) { checkFolderName(t, h.ASCII()) })
}

func FuzzParsePattern(f *testing.F)  { fuzzParser(f, tofuPattern, patterns, nil) }
func FuzzParsePlatform(f *testing.F) { fuzzParser(f, ParsePlatform, platforms, nil) }
