package lockfile

import (
	"errors"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

func TestUpdatedKeepsABlocksCommentsAndLayout(t *testing.T) {
	for _, c := range []struct{ name, old, version, constraints, hashes, want string }{
		{
			name: "a new version",
			old: "\t# why\n\tversion=\"1.0.0\" # pinned\n" +
				"\thashes = [\n\t\t# signed\n\t\t\"h1:a\",\n\t\t\"zh:a\", # mac\n\t]\n",
			version: "2.0.0", hashes: "h1:b zh:b",
			want: "\t# why\n\tversion=\"2.0.0\" # pinned\n" +
				"\thashes = [\n\t\t# signed\n\t\t\"h1:b\",\n\t\t\"zh:b\",\n\t\t# mac\n\t]\n",
		},
		{
			name:    "more hashes",
			old:     " version = \"1.0.0\"\n hashes = [\n  \"h1:b\", # linux\n  \"zh:a\", // all\n ]\n",
			version: "1.0.0", hashes: "h1:a h1:b h1:c zh:a zh:b",
			want: " version = \"1.0.0\"\n hashes = [\n  \"h1:a\",\n  \"h1:b\", # linux\n  \"h1:c\",\n" +
				"  \"zh:a\", // all\n  \"zh:b\",\n ]\n",
		},
		{
			name:    "a list on one line",
			old:     " hashes = [\"h1:a\" /* x, y */, \"h1:c\"]\n version = \"1.0.0\"\n",
			version: "1.0.0", hashes: "h1:b h1:c zh:a",
			want: " hashes = [\"h1:b\", /* x, y */ \"h1:c\", \"zh:a\"]\n version = \"1.0.0\"\n",
		},
		{
			name:    "new arguments",
			old:     " version = \"1.0.0\" # pinned\n",
			version: "1.0.0", constraints: "~> 1.0", hashes: "h1:a",
			want: " version = \"1.0.0\" # pinned\n constraints = \"~> 1.0\"\n hashes = [\n  \"h1:a\",\n ]\n",
		},
		{
			name:    "no constraints any more",
			old:     " version = \"1.0.0\" # pinned\n constraints = \"1.0.0\"\n",
			version: "1.0.0", hashes: "h1:a",
			want: " version = \"1.0.0\" # pinned\n hashes = [\n  \"h1:a\",\n ]\n",
		},
		{
			name:    "no hashes any more",
			old:     " version = \"1.0.0\" # pinned\n hashes = [\n  \"h1:a\",\n ]\n",
			version: "1.0.0",
			want:    " version = \"1.0.0\" # pinned\n",
		},
		{
			name:    "other constraints",
			old:     " constraints  =  \"1.0.0\" # ours\n version = (\"1.0.0\")\n",
			version: "2.0.0", constraints: "2.0.0",
			want: " constraints  =  \"2.0.0\" # ours\n version = \"2.0.0\"\n",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			wanted := entry(c.version, c.constraints)
			for _, h := range strings.Fields(c.hashes) {
				wanted.Hashes = append(wanted.Hashes, hashes.Hash(h))
			}
			f := &File{Providers: map[provider.Addr]Entry{addr("x.y/a/b"): wanted}}
			// The block keeps its own line endings, even if the file's first line has others.
			for _, newline := range []string{"\n", "\r\n"} {
				file := func(body string) string {
					block := "provider \"x.y/a/b\" {\n" + body + "} # end\n"
					return bom + "# top\n" + strings.ReplaceAll(block, "\n", newline)
				}
				equal(t, file(c.want), string(must(f.Updated(Name, []byte(file(c.old))))))
			}
		})
	}
}

func TestUpdatedRefusesWhatUpdateRefuses(t *testing.T) {
	malformed := entry("1.0.0", "")
	malformed.Hashes = hashes.Set{"no scheme"}
	f := &File{Providers: map[provider.Addr]Entry{addr("x.y/a/b"): malformed}}
	for _, old := range []string{"", "provider \"x.y/a/b\" {\n version = \"1.0.0\"\n}\n"} {
		if updated, err := f.Updated(Name, []byte(old)); err == nil {
			t.Errorf("got a lock that cannot be read back:\n%s", updated)
		}
	}
}

func TestAFaultInEitherLockHasItsPlace(t *testing.T) {
	providers := func(src string) error { _, err := Parse("lock", []byte(src)); return err }
	modules := func(src string) error { _, err := ParseModules("lock", []byte(src)); return err }
	large := strings.Repeat("\n", limits.Settings+1)
	for name, c := range map[string]struct {
		err  error
		line int
	}{
		"syntax":          {providers("\n<<<<<<< HEAD\n"), 2},
		"value":           {providers("\nprovider \"x.y/a/b\" {\n version = \"one\"\n}\n"), 3},
		"carriage return": {providers("# a\rprovider \"x.y/a/b\" {}"), 1},
		"size":            {providers(large), 0},
		"module syntax":   {modules("format_version = 1\n}\n"), 2},
		"module value":    {modules("format_version = 1\nmodule \"a\" {\n source = \"s\"\n hash = \"x\"\n}\n"), 4},
		"module format":   {modules("\nformat_version = 99\n"), 2},
		"module size":     {modules(large), 0},
	} {
		var fault *Error
		if !errors.As(c.err, &fault) || fault.File != "lock" || fault.Line != c.line {
			t.Errorf("%s: got %#v, want a fault at lock:%d", name, c.err, c.line)
		}
		if isLimit := errors.Is(c.err, provider.ErrLimit); isLimit != (c.line == 0) {
			t.Errorf("%s: errors.Is(%v, ErrLimit) is %t", name, c.err, isLimit)
		}
	}
}
