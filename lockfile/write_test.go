package lockfile

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func put(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func get(path string) string { return string(must(os.ReadFile(path))) }

func TestWrite(t *testing.T) {
	dir := t.TempDir()
	path, f := filepath.Join(dir, Name), lockOf("a", entry("1.0.0", "", "zh:b", "h1:a", "zh:b"))
	put(t, path, "not even a lock")
	equal(t, nil, f.Write(path))
	equal(t, lockOf("a", entry("1.0.0", "", "h1:a", "zh:b")).Providers, must(Read(path)).Providers)
	first := must(os.Stat(path))
	if runtime.GOOS != "windows" {
		equal(t, 0o644, first.Mode().Perm())
	}
	equal(t, nil, f.Write(path))
	equal(t, true, os.SameFile(first, must(os.Stat(path))))

	wantError(t, lockOf("a", entry("1.0.0", "", "no scheme")).Write(path), "would be invalid")
	wantError(t, lockOf("terraform.io/builtin/terraform", entry("1.0.0", "")).Update(path), "would be invalid")
	equal(t, string(f.Format()), get(path))

	equal(t, nil, lockOf().Write(path))
	equal(t, 2, strings.Count(get(path), "\n"))
	equal(t, 1, len(must(os.ReadDir(dir))))
	wantError(t, f.Write(filepath.Join(dir, "missing", Name)), Name)
}

func TestWriteThroughALink(t *testing.T) {
	f, m := lockOf("a", entry("1.0.0", "")), &Modules{}
	for _, c := range []struct {
		target, content string
		write           func(string) error
		want            []byte // nil for a refusal
	}{
		{"shared", sample("providers.lock.hcl"), f.Write, f.Format()},
		{"shared", sample("providers.lock.hcl"), f.Update, f.Format()},
		{"shared", withVersion(""), f.Write, f.Format()},
		{"shared.lock.hcl", "", f.Write, f.Format()},
		{"shared", sample("modules-v1.lock.hcl"), m.Write, m.Format()},
		{"profile", "", f.Write, nil},
		{"profile", "# only comments\n", f.Update, nil},
		{"main.tf", "locals {}", f.Write, nil},
		{"shared.lock.hcl", sample("modules-v1.lock.hcl"), f.Write, nil},
		{"shared.lock.hcl", sample("providers.lock.hcl"), m.Write, nil},
	} {
		dir := t.TempDir()
		link, target := filepath.Join(dir, "link"), filepath.Join(dir, c.target)
		if err := os.Symlink(c.target, link); err != nil {
			t.Skip(err)
		}
		wantError(t, c.write(link), "not an existing lock file")
		equal(t, 1, len(must(os.ReadDir(dir))))

		put(t, target, c.content)
		if err := c.write(link); c.want == nil {
			wantError(t, err, "not an existing lock file")
			equal(t, c.content, get(target))
		} else {
			equal(t, nil, err)
			equal(t, string(c.want), get(target))
		}
		equal(t, c.target, must(os.Readlink(link)))
	}
}

func TestUpdateKeepsTheRest(t *testing.T) {
	const (
		b = "provider \"x.y/a/b\" {\n\tversion=\"1.0.0\" # pinned\n\thashes=[\"zh:b\",\"h1:a\"]\n}"
		d = `provider "x.y/a/d" { version = "1.0.0" }`
	)
	head := header("tofu init")
	fresh := func(name string) string { return "provider \"x.y/a/" + name + "\" {\n  version = \"2.0.0\"\n}" }
	for _, c := range []struct{ name, old, set, remove, want string }{
		{"no change", head + b + "\n\n\n" + d, "", "", head + b + "\n\n\n" + d},
		{"change", b + "\n# why\n" + d + " # note\n", "d", "", b + "\n# why\n" + fresh("d") + " # note\n"},
		{"add first", head + "\n# why\n" + b + "\n", "a", "", head + "\n" + fresh("a") + "\n\n# why\n" + b + "\n"},
		{"add first with no header", "# why\n" + b, "a", "", fresh("a") + "\n\n# why\n" + b},
		{"add between", b + " # note\n\n" + d, "c", "", b + " # note\n\n" + fresh("c") + "\n\n" + d},
		{"add before a long comment", b + " /* x\n*/\n", "c", "", b + "\n\n" + fresh("c") + " /* x\n*/\n"},
		{"add with no final newline", b + "\n" + d, "e", "", b + "\n" + d + "\n\n" + fresh("e")},
		{"remove", head + "\n" + b + "\n\n  " + d + "\n# end\n", "", "d", head + "\n" + b + "\n# end\n"},
		{"remove beside a comment", d + " # note\n" + b, "", "d", " # note\n" + b},
	} {
		for _, saved := range []func(string) string{
			func(s string) string { return s },
			func(s string) string { return bom + strings.ReplaceAll(s, "\n", "\r\n") },
		} {
			t.Run(c.name, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), Name)
				put(t, path, saved(c.old))
				f := must(Read(path))
				if c.set != "" {
					f.Providers[addr("x.y/a/"+c.set)] = entry("2.0.0", "")
				}
				if c.remove != "" {
					delete(f.Providers, addr("x.y/a/"+c.remove))
				}
				equal(t, nil, f.Update(path))
				equal(t, saved(c.want), get(path))
			})
		}
	}
}

func TestUpdateWithNoFileOrABrokenOne(t *testing.T) {
	path, f := filepath.Join(t.TempDir(), Name), lockOf("a", entry("1.0.0", ""))
	equal(t, nil, f.Update(path))
	equal(t, string(f.Format()), get(path))
	put(t, path, "<<<<<<< HEAD\n")
	wantError(t, f.Update(path), "merge conflict")
	equal(t, "<<<<<<< HEAD\n", get(path))
}

func TestUpdateOfAToolsFileIsWhatTheToolWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := anyFile.Draw(t, "before"), anyFile.Draw(t, "after")
		after.Dialect = before.Dialect
		equal(t, string(after.Format()), string(must(after.patch("f", before.Format()))))
		for _, saved := range untidy(string(before.Format())) {
			equal(t, after, must(Parse("f", must(after.patch("f", []byte(saved))))))
		}
	})
}
