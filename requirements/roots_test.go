package requirements_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/requirements"
)

func findRoots(t *testing.T, dir string, opts requirements.Options) string {
	t.Helper()
	roots, err := requirements.FindRoots(t.Context(), dir, opts)
	must(t, err)
	for i, root := range roots {
		rel, err := filepath.Rel(dir, root)
		must(t, err)
		roots[i] = filepath.ToSlash(rel)
	}
	return strings.Join(roots, " ")
}

func TestFindRoots(t *testing.T) {
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"none": {files{"README": "", "tests/x.tftest.hcl": "", "x/.y.tf": ""}, ""},
		"called": {
			files{"a/x.tf": calls(`"../m"`), "a/in/x.tf": "", "m/x.tf": calls(`"./n"`), "m/n/x.tf": ""},
			"a a/in",
		},
		"by a test": {
			files{"x.tf": "", "tests/x.tftest.hcl": runs("./tests/setup") + runs("./"), "tests/setup/x.tf": ""},
			".",
		},
		"by a local": {
			files{"x.tf": `locals {;s = "m";};` + calls(`"${path.module}/${local.s}"`), "m/x.tf": ""},
			".",
		},
		"by an argument": {
			files{
				"x.tf":   `module "m" {;source = "./m";v = "../n";}`,
				"m/x.tf": `variable "v" {};` + calls("var.v"),
				"n/x.tf": "",
			},
			".",
		},
		"by tfvars": {
			files{"x.tf": `variable "v" {};` + calls("var.v"), "terraform.tfvars": `v = "./m"`, "m/x.tf": ""},
			".",
		},
		"both dialects": {
			files{
				"x.tf":          calls(`"./m"`),
				"x.tofu":        calls(`"./n"`),
				"m/x.tf":        "",
				"n/x.tofu":      "",
				"o/x.tofu.json": "{}",
			},
			". o",
		},
		"dot folders": {
			files{"x.tf": "", ".terraform/modules/m/x.tf": "", "a/.terragrunt-cache/x.tf": "", ".git/x.tf": ""},
			".",
		},
		"data folder": {files{"a/x.tf": "", "a/data/modules/m/x.tf": ""}, "a"},
		"only a lock": {files{"a/.terraform.lock.hcl": "", "a/terragrunt.hcl": ""}, "a"},
		"called as well": {
			files{
				"x.tf":                  calls(`"./m"`) + named("n", `"./n"`),
				"m/x.tf":                "",
				"m/.terraform.lock.hcl": "",
				"n/x.tf":                `terraform {;backend "s3" {};}`,
			},
			". m n",
		},
		"broken": {files{"a/x.tf": "?", "a/y.tf": calls(`"../m"`), "m/x.tf": "?"}, "a"},
		"broken caller": {
			files{
				"a/x.tf":      calls(`"../m"`) + "}",
				"m/x.tf.json": `{"module": {"n": {"source": "./n"}}`,
				"m/n/x.tf":    "",
				"o/x.tf":      "",
			},
			"a o",
		},
		"cycle": {
			files{"a/x.tf": "", "b/x.tf": calls(`"../c"`), "c/x.tf": calls(`"../b"`) + named("a", `"../a"`)},
			"b",
		},
		"tested example": {files{"x.tf": "", "x.tftest.hcl": runs("./example"), "example/x.tf": calls(`"../"`)}, "."},
		"diamond":        {ladder(40, "a", "b"), "."},
		"too deep":       {ladder(80, "a"), "."},
	} {
		if got := findRoots(t, c.files.create(t), requirements.Options{DataDir: "data"}); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestFindRootsWithLinks(t *testing.T) {
	dir := files{"a/x.tf": calls(`"./link"`), "m/x.tf": ""}.create(t)
	symlink(t, "..", filepath.Join(dir, "a", "loop"))
	symlink(t, filepath.Join("..", "m"), filepath.Join(dir, "a", "link"))
	for _, start := range []string{dir, filepath.Join(dir, "a", "loop")} {
		if got := findRoots(t, start, requirements.Options{}); got != "a" {
			t.Errorf("got %q", got)
		}
	}
	_, err := requirements.FindRoots(t.Context(), filepath.Join(dir, "none"), requirements.Options{})
	wantError(t, err, "cannot read the folder")
}

func TestEmptyAndTofuFiles(t *testing.T) {
	for name, want := range map[string]struct{ empty, tofu bool }{
		".terraform.lock.hcl": {true, false},
		".x.tofu":             {true, false},
		"x.tofu/y":            {true, false},
		"x.tf":                {false, false},
		"x.tofu":              {true, true},
		"x.tofutest.hcl":      {true, true},
	} {
		dir := files{name: ""}.create(t)
		empty := load(t, dir, requirements.Options{}).Empty
		tofu := requirements.HasTofuFiles(dir)
		if empty != want.empty || tofu != want.tofu {
			t.Errorf("%s: empty %v, tofu %v", name, empty, tofu)
		}
	}
}

// bulk returns about n lines of ordinary configuration that no other seed gives.
func bulk(seed, n int) string {
	var b strings.Builder
	for i := range n / 12 {
		fmt.Fprintf(&b,
			`variable "v%[1]d" {;  type = string;  description = "The name of thing %[2]d.";};`+
				`locals {;  l%[1]d = "${var.v%[1]d}-x";};`+
				`resource "a_x" "r%[1]d" {;  count = var.create ? 1 : 0;`+
				`  name = local.l%[1]d;  tags = merge(var.tags, { Name = "x" });};`, i, seed)
	}
	return b.String()
}

// BenchmarkRepository finds and loads 100 roots of 200 lines, which each call a
// shared local module and their own copy of a remote one, both of 5,000 lines.
func BenchmarkRepository(b *testing.B) {
	fs := files{"shared/main.tf": bulk(-1, 5000)}
	remote := bulk(-2, 5000)
	for i := range 100 {
		fs[fmt.Sprintf("%d/main.tf", i)] = bulk(i, 200) + calls(`"../shared"`) + named("n", `"./.terraform/modules/n"`)
		fs[fmt.Sprintf("%d/.terraform/modules/n/main.tf", i)] = remote
	}
	dir := fs.create(b)
	for b.Loop() {
		opts := requirements.Options{Cache: new(requirements.Cache)}
		roots, err := requirements.FindRoots(b.Context(), dir, opts)
		must(b, err)
		for _, root := range roots {
			_, err := requirements.Load(b.Context(), root, opts)
			must(b, err)
		}
	}
}
