package decode

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

func TestEqualFilesAreParsedOnce(t *testing.T) {
	var cache Cache
	var parsed []*file
	for range 2 {
		dir := t.TempDir()
		src := "locals {\na = 1\n}\nmodule \"m\" {\nb = 2\n}"
		if err := os.WriteFile(filepath.Join(dir, "x.tf"), []byte(src), 0o644); err != nil {
			t.Fatal(err)
		}
		f, err := cache.readFile(t.Context(), dir, "x.tf", false)
		if err != nil || f.locals != nil || f.calls[0].Arguments != nil {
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
	f.Add("locals {\na = (1) + x[*].y\nb = <<X\n${c}\nX\n}\n" +
		"module \"m\" {\nsource = local.a\nproviders = {a.b = c}\n}")
	f.Add("terraform {\nrequired_providers {\na = {source = \"b/c\"}\nd = 1\n}\n}\n" +
		"import {\nto = module.m[0].a_x.y\n}\nresource \"\" \"\" {}")
	f.Add(`{"locals":{"a":["${b}"]},"variable":{"v":{"const":true}},` +
		`"provider":{"a":[{"version":"1"}]},"run":{"r":{"module":{"source":1}}}}`)
	f.Fuzz(func(t *testing.T, src string) {
		for _, name := range []string{"x.tf", "override.tf.json", "x.tftest.hcl", "x.tftest.json"} {
			decoded := decodeFile(name, []byte(src), true)
			mergeFiles([]*file{decoded}, provider.Tofu, true)
			for _, local := range decoded.locals {
				if _, err := local.Parse(".", false); err != nil {
					t.Errorf("%q: %v", local.Text, err)
				}
			}
		}
	})
}
