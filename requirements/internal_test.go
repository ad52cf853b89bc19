package requirements

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

func TestEqualFilesAreParsedOnce(t *testing.T) {
	var cache Cache
	var parsed []*file
	for range 2 {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "x.tf"), []byte("locals {\na = 1\n}\nmodule \"m\" {\nb = 2\n}"), 0o644); err != nil {
			t.Fatal(err)
		}
		f, err := cache.readFile(t.Context(), dir, "x.tf", false)
		if err != nil || f.locals != nil || f.calls[0].arguments != nil {
			t.Fatalf("got %+v, %v; want a file without values", f, err)
		}
		parsed = append(parsed, f)
	}
	if parsed[0] != parsed[1] {
		t.Error("the copy was parsed again")
	}
}

// FuzzDecode checks that no file panics, and that what is kept parses again.
func FuzzDecode(f *testing.F) {
	f.Add("locals {\na = (1) + x[*].y\nb = <<X\n${c}\nX\n}\nmodule \"m\" {\nsource = local.a\nproviders = {a.b = c}\n}")
	f.Add("terraform {\nrequired_providers {\na = {source = \"b/c\"}\nd = 1\n}\n}\nimport {\nto = module.m[0].a_x.y\n}\nresource \"\" \"\" {}")
	f.Add(`{"locals":{"a":["${b}"]},"variable":{"v":{"const":true}},"provider":{"a":[{"version":"1"}]},"run":{"r":{"module":{"source":1}}}}`)
	f.Fuzz(func(t *testing.T, src string) {
		for _, name := range []string{"x.tf", "override.tf.json", "x.tftest.hcl", "x.tftest.json"} {
			decoded := decodeFile(name, []byte(src), true)
			mergeFiles([]*file{decoded}, provider.Tofu, true)
			for _, local := range decoded.locals {
				if _, err := local.parse(".", false); err != nil {
					t.Errorf("%q: %v", local.text, err)
				}
			}
		}
	})
}

func FuzzState(f *testing.F) {
	f.Add(`{"version":4,"outputs":{},"resources":[{"provider":"module.m.provider[\"a.b/c/d\"].e","instances":[{"provider":"provider[\"f\"]"}]}]}`)
	f.Add(`{"version":3,"modules":[{"resources":{}}]}`)
	f.Fuzz(func(t *testing.T, src string) {
		addrs, _ := decodeState(strings.NewReader(src), provider.Tofu)
		for _, addr := range addrs {
			if addr.Type == "" {
				t.Errorf("got %#v", addr)
			}
		}
	})
}
