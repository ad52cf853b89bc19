package lockfile

import (
	"bytes"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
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

type tester interface {
	Helper()
	Errorf(string, ...any)
}

func equal[T any](t tester, want, got T) {
	t.Helper()
	byText := cmp.Comparer(func(a, b provider.Constraints) bool { return a.String() == b.String() })
	if diff := cmp.Diff(want, got, byText); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func addr(s string) provider.Addr { return must(provider.ParseAddr(s, provider.Terraform)) }

func entry(version, constraints string, list ...hashes.Hash) Entry {
	return Entry{must(provider.ParseVersion(version)), must(parseConstraints(constraints)), list}
}

func sample(name string) string { return string(must(os.ReadFile(filepath.Join("testdata", name)))) }

// untidy returns src in the ways that people's editors save it.
func untidy(src string) []string {
	return []string{src, bom + src, strings.ReplaceAll(src, "\n", "\r\n"), strings.TrimSpace(src), "\n" + src + "\n\n"}
}

func TestStoredSample(t *testing.T) {
	src := sample("providers.lock.hcl")
	want := &File{Dialect: provider.Terraform, Providers: map[provider.Addr]Entry{
		addr("example.com/acme/bare"): entry("0.1.0-rc1", ""),
		addr("a"): entry("2.0.0", ">= 1.0.0, ~> 2.0", "h1:e4Mqe03FUNVPJV68q2GfUmaBNcPEELwjod3UhTT/NwA=",
			"zh:680686c64ef98748c8eb69dc7e84c1a1719b42f70037e11407f993b60b1a7ad6"),
		addr("b"): entry("2.0.0", "", "h1:ct/07cP9t3IHesEBKuodGgwXa7kxDHx10cQB90rWMkE="),
	}}
	for _, saved := range untidy(src) {
		equal(t, want, must(Parse("f", []byte(saved))))
	}
	equal(t, want, parseAsWritten([]byte(src)))
	equal(t, src, string(want.Format()))
	want.Dialect = provider.Tofu
	equal(t, strings.Replace(src, "terraform init", "tofu init", 1), string(want.Format()))
	equal(t, want, must(Parse("f", want.Format())))
}

func block(body string) string       { return "provider \"example.com/a/b\" {\n" + body + "\n}\n" }
func withVersion(rest string) string { return block("version = \"1.0.0\"\n" + rest) }
func labelled(label string) string   { return "provider \"" + label + "\" { version = \"1.0.0\" }\n" }

// verdicts maps a lock to part of the error that it must get, or to "".
// The real tools are held to the same table.
var verdicts = map[string]string{
	"":                                     "",
	"# only a comment":                     "",
	bom + withVersion(""):                  "",
	block(`version = "${"1.0"}.0"`):        "",
	block(`version = true ? "1.0.0" : ""`): "",
	block(`version = "1.0.0-a.1+b"`):       "",
	block(`version = "0.0.0"`):             "",
	withVersion(`constraints = ""`):        "",
	withVersion(`constraints = "2.0.0"`):   "",
	withVersion(`hashes = ["zh:b", "h1:", "zh:b", "x:\"\\\né\u0007"]`): "",
	`module "x" { anything = 1 }`:                                      "",
	labelled("w.example/a/b") + labelled("y.example/a/b") + labelled("ä.example/a/b") +
		labelled("a.example.com/acme/a") +
		labelled("a.example/acme-x/a") + labelled("a.example/acme/a") + labelled("a.example:8443/a/ü"): "",

	labelled("hashicorp/a"):                         "f:1: the address \"hashicorp/a\" must be written in full",
	labelled("example.com/A/b"):                     `normal form, as "example.com/a/b"`,
	labelled("example.com:443/a/b"):                 `normal form, as "example.com/a/b"`,
	labelled("registry.terraform.io/-/a"):           "legacy namespace",
	labelled("terraform.io/builtin/terraform"):      "built in",
	withVersion("") + withVersion(""):               "f:5: a second block",
	block(""):                                       `"version" is required`,
	block(`version = "1.0"`):                        `f:2: the version "1.0" must be written in normal form, as "1.0.0"`,
	block(`version = "v1.0.0"`):                     "f:2: invalid version",
	block(`version = 1`):                            "must be a string",
	block(`version = null`):                         "must be a string",
	block(`version = var.v`):                        "Variables not allowed",
	block(`version = "99999999999999999999.0.0"`):   "too large",
	withVersion(`constraints = ">= 1.0"`):           `f:3: the constraints ">= 1.0" must be written in normal form, as ">= 1.0.0"`,
	withVersion(`constraints = "< 2.0.0, > 1.0.0"`): "normal form",
	withVersion(`constraints = null`):               "must be a string",
	withVersion(`hashes = []`):                      "f:3: hashes is empty",
	withVersion(`hashes = "h1:a"`):                  "must be a list",
	withVersion(`hashes = [for h in ["h1:a"]: h]`):  "must be a list",
	withVersion("hashes = [\n\"abc\"]"):             "f:4: invalid hash",
	withVersion(`hashes = [":abc"]`):                "invalid hash",
	withVersion(`hashes = [null]`):                  "must be a string",
	withVersion(`other = 1`):                        "f:3: Unsupported argument",
	withVersion(`other {}`):                         "Unsupported block type",
	"other = 1":                                     "Unsupported argument",
	"provider {}":                                   "Missing address",
	"module {}":                                     "Missing key",
	block("<<<<<<< HEAD\nversion = \"1.0.0\"\n=======\nversion = \"2.0.0\"\n>>>>>>> other"): "f:2: the file has merge conflict markers",
	"\xff\xfep\x00r\x00": "not UTF-8",
}

func TestVerdicts(t *testing.T) {
	for src, want := range verdicts {
		f, err := Parse("f", []byte(src))
		if want != "" {
			wantError(t, err, want)
		} else if err != nil || f.Providers == nil || f.Dialect != "" {
			t.Errorf("%q: got %+v, %v", src, f, err)
		}
	}
}

func TestModuleBlocksWarn(t *testing.T) {
	f := must(Parse("f", []byte("\nmodule \"x\" {}")))
	if len(f.Warnings) != 1 || !strings.HasPrefix(f.Warnings[0], "f:2: this module block is ignored") {
		t.Errorf("got %q", f.Warnings)
	}
}

func TestLimits(t *testing.T) {
	ten := "[0,1,2,3,4,5,6,7,8,9]"
	for _, src := range []string{
		strings.Repeat("\n", limits.Settings+1),
		block("version = " + strings.Repeat("(", 1<<20)),
		block("version = " + strings.Repeat("[for x in "+ten+":", 12) + "x" + strings.Repeat("]", 12)),
	} {
		if _, err := Parse("f", []byte(src)); !errors.Is(err, provider.ErrLimit) {
			t.Errorf("got %v, want a limit", err)
		}
	}
}

func TestMissingFiles(t *testing.T) {
	_, err := Read(filepath.Join(t.TempDir(), Name))
	_, errModules := ReadModules(filepath.Join(t.TempDir(), ModulesName))
	if !errors.Is(err, fs.ErrNotExist) || !errors.Is(errModules, fs.ErrNotExist) {
		t.Errorf("got %v and %v", err, errModules)
	}
}

func lockOf(pairs ...any) *File {
	f := &File{Providers: map[provider.Addr]Entry{}}
	for i := 0; i < len(pairs); i += 2 {
		f.Providers[addr(pairs[i].(string))] = pairs[i+1].(Entry)
	}
	return f
}

func TestSameSelections(t *testing.T) {
	f := lockOf("a", entry("1.0.0", "", "h1:a", "h1:b"))
	equal(t, true, f.SameSelections(lockOf("a", entry("1.0.0", ">= 1.0.0", "h1:a", "h1:b"))))
	equal(t, true, lockOf().SameSelections(nil))
	for _, other := range []*File{
		nil, lockOf("b", f.Providers[addr("a")]), lockOf("a", entry("1.0.1", "", "h1:a", "h1:b")),
		lockOf("a", entry("1.0.0", "", "h1:b", "h1:a")), lockOf("a", entry("1.0.0", "", "h1:a", "h1:a", "h1:b")),
	} {
		equal(t, false, f.SameSelections(other))
	}
}

func TestCloneSharesNothing(t *testing.T) {
	f := must(Read("testdata/providers.lock.hcl"))
	clone := f.Clone()
	equal(t, f, clone)
	clone.Providers[addr("a")].Hashes[0] = "h1:changed"
	delete(clone.Providers, addr("b"))
	equal(t, sample("providers.lock.hcl"), string(f.Format()))
	equal(t, lockOf(), (*File)(nil).Clone())
}

var (
	awkwardText = rapid.StringOfN(rapid.RuneFrom([]rune("ab$%{}\"\\\n\r\t\x00\x7f é\u202e\U000e0001😀/=")), 1, 8, -1)
	anyFile     = rapid.Custom(func(t *rapid.T) *File {
		f := &File{
			Dialect:   rapid.SampledFrom([]provider.Dialect{provider.Terraform, provider.Tofu}).Draw(t, "dialect"),
			Providers: map[provider.Addr]Entry{},
		}
		for _, name := range rapid.SliceOfN(rapid.StringMatching(`[aä]\.example/a/[a-c]`), 0, 5).Draw(t, "addrs") {
			e := entry(rapid.StringMatching(`[12]\.0\.0(-rc1)?`).Draw(t, "version"),
				rapid.SampledFrom([]string{"", "~> 1.0", "> 0.1.0, != 3.0.0"}).Draw(t, "constraints"))
			digests := rapid.SliceOfN(rapid.OneOf(rapid.StringMatching(`[a-c]`), awkwardText), 0, 3)
			for _, digest := range digests.Draw(t, "hashes") {
				e.Hashes = e.Hashes.With(hashes.Hash("h1:" + digest))
			}
			f.Providers[addr(name)] = e
		}
		return f
	})
)

func TestFormatThenParse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := anyFile.Draw(t, "file")
		equal(t, f, must(Parse("f", f.Format())))
		agreesWithHCL(t, f.Format())
	})
}

// agreesWithHCL holds the fast reader to the HCL parser.
func agreesWithHCL(t tester, src []byte) {
	if fast := parseAsWritten(src); fast != nil {
		slow, _, err := parseHCL("f", src)
		equal(t, nil, err)
		equal(t, slow, fast)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample("providers.lock.hcl")))
	for src := range verdicts {
		f.Add([]byte(src))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		agreesWithHCL(t, src)
		file, err := Parse("f", src)
		if err != nil {
			return
		}
		equal(t, nil, Diff(file, must(Parse("f", file.Format()))))
		if len(file.Providers) > 0 && !bytes.Equal(src, must(file.patch("f", src))) {
			t.Error("an update with no change altered the file")
		}
		changed := file.Clone()
		for _, a := range []string{"a.a/a/a", "example.com/a/c", "z.z/z/z"} {
			changed.Providers[addr(a)] = entry("9.0.0", "")
		}
		delete(changed.Providers, addr("example.com/a/b"))
		equal(t, nil, Diff(changed, must(Parse("f", must(changed.patch("f", src))))))
	})
}

func BenchmarkParse(b *testing.B) {
	var list hashes.Set
	for _, c := range "0123456789abcdef" {
		list = append(list, hashes.Hash("zh:"+strings.Repeat(string(c), 64)))
	}
	e := entry("1.2.3", "~> 1.0", list...)
	src := lockOf("a", e, "b", e, "c", e, "d", e).Format()
	for name, src := range map[string][]byte{"as written": src, "edited": append(bytes.Clone(src), '#')} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(Parse("f", src))
			}
		})
	}
}

const bom = "\ufeff"
