package modules_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func eachTool(t *testing.T, test func(t *testing.T, w *world, tool string)) {
	t.Parallel()
	for _, dialect := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		t.Run(string(dialect), func(t *testing.T) {
			tool := realtools.Path(t, string(dialect))
			w := newWorld(t)
			w.opts.Dialect = dialect
			test(t, w, tool)
		})
	}
}

// everyKind returns a root with every kind of source.
func everyKind(w *world) string {
	nested := files{
		"main.tf": call("in", "./sub"), "sub/main.tf": call("up", "../other"), "other/main.tf": "", ".hidden": "x",
	}
	r := w.repo("a", nested)
	w.gitConfig("url."+strings.TrimPrefix(r.file, "git::")+".insteadOf", "https://github.com/acme/a.git")
	w.gitConfig("url."+strings.TrimPrefix(r.file, "git::")+".insteadOf", "ssh://git@example.com/acme/a.git")
	archive := w.publish("/files/a.tgz",
		tgzOf(w.t, files{"top/main.tf": call("git", r.url+"//other"), "top/link": linkTo + "main.tf"}))
	addr := string(w.opts.Dialect.DefaultHost()) + "/acme/"
	for _, version := range []string{"1.0.0", "v1.2.0", "2.0.0", "3.0.0-rc1"} {
		w.release(addr+"net/aws", version, nested)
	}
	w.registry.MustPublishModule(registrytest.Module{
		Addr: addr + "git/aws", Version: "1.0.0", Location: r.url + "//sub?ref=v1",
	})
	write(w.t, w.home, files{"abs/main.tf": call("in", "./in"), "abs/in/main.tf": ""})
	dir := w.root(
		call("newest", "acme/net/aws"), call("range", "acme/net/aws//sub", "~> 1.0"),
		call("pre", "acme/net/aws", "3.0.0-rc1"),
		call("located", "acme/git/aws"), call("https", r.url+"?ref=v1&depth=1"),
		call("file", r.file+"//sub?ref="+r.first),
		call("hub", "github.com/acme/a/sub?ref=main"), call("hub-2", "github.com/acme/a"),
		call("scp", "git@example.com:acme/a.git?ref=v1"),
		call("tgz", archive+"//t*"), call("zip", w.publish("/files/blob", zipOf(w.t, nested))+"?archive=zip"),
		call("pointer", w.publish("/pointers/a", r.url+"//other")), call("abs", filepath.Join(w.home, "abs")),
		call("Local", "./a/../local/"), call("linked", "./link"), call("beside", "../beside"),
	)
	write(w.t, dir, files{
		"local/main.tf": call("remote", "acme/net/aws", "1.0.0"), "link": linkTo + "local", "../beside/main.tf": "",
		"tests/x.tftest.hcl": "run \"local\" {\n module {\n source = \"./local\"\n }\n}\n" +
			"run \"remote\" {\n module {\n source = \"acme/net/aws\"\n }\n}\n",
	})
	return dir
}

func TestBesideRealTools(t *testing.T) {
	eachTool(t, func(t *testing.T, w *world, tool string) {
		dir := everyKind(w)
		w.command(dir, tool, "get")
		want := installed(t, dir, "modules.json")

		w.requests()
		for _, m := range w.install(dir, modules.RootOptions{}).Modules {
			if m.Fetched {
				t.Errorf("%s was installed by the real tool, and again by us", m.Key)
			}
		}
		if n := w.requests(); n != 0 {
			t.Errorf("%d requests for what the real tool installed", n)
		}
		wantInstalled(t, dir, "modules.json", want)

		// Its copies of a package lack .hidden, which is no edit.
		locked := w.install(dir, modules.RootOptions{Record: true})
		if len(locked.Warnings) != 1 || !strings.Contains(locked.Warnings[0], "top/link") {
			t.Errorf("locking what the real tool installed: %q", locked.Warnings)
		}
		wantInstalled(t, dir, "modules.json", want)

		must(t, os.RemoveAll(filepath.Join(dir, ".terraform")))
		w.opts.StoreDir = ""
		if w.install(dir, modules.RootOptions{Lock: locked.Lock}).LockChanged {
			t.Error("a new checkout changed the lock")
		}
		wantInstalled(t, dir, "modules.json", want)
		w.requests()
		w.command(dir, tool, "validate")
		if out := w.command(dir, tool, "get"); strings.Contains(out, "Downloading") || w.requests() != 0 {
			t.Errorf("the real tool downloaded after us:\n%s", out)
		}
		wantInstalled(t, dir, "modules.json", want)
	})
}

// TestChangesBesideRealTools takes two copies of a root through the same changes.
func TestChangesBesideRealTools(t *testing.T) {
	eachTool(t, func(t *testing.T, w *world, tool string) {
		addr := string(w.opts.Dialect.DefaultHost()) + "/acme/net/aws"
		leaf := w.publish("/files/leaf.zip", zipOf(t, says("leaf")))
		w.release(addr, "1.0.0", files{"main.tf": call("old", leaf) + call("in", "./in"), "in/main.tf": ""})
		theirs, ours := w.root(), w.root()
		step := func(upgrade bool, calls ...string) {
			t.Helper()
			for _, dir := range []string{theirs, ours} {
				write(t, dir, files{"main.tf": strings.Join(calls, ""), "a/main.tf": call("r", leaf), "b/main.tf": ""})
			}
			w.command(theirs, tool, "get", fmt.Sprint("-update=", upgrade))
			w.install(ours, modules.RootOptions{Upgrade: upgrade})
			wantInstalled(t, ours, "modules.json", installed(t, theirs, "modules.json"))
		}
		step(false, call("m", addr), call("l", "./a"), call("gone", leaf))
		w.release(addr, "1.1.0", says("1.1"))
		w.release(addr, "2.0.0", says("2"))
		step(false, call("m", addr), call("l", "./b"))
		step(false, call("m", addr, "~> 1.1"), call("l", leaf))
		step(true, call("m", addr), call("l", "./a"))
	})
}

func TestDataDirBesideRealTools(t *testing.T) {
	eachTool(t, func(t *testing.T, w *world, tool string) {
		archive := zipOf(t, files{"main.tf": call("in", "./in"), "in/main.tf": ""})
		dir := w.root(call("m", w.publish("/files/a.zip", archive)), call("l", "./l"))
		write(t, dir, files{"l/main.tf": "", "real/keep": "", "linked": linkTo + "real"})
		for _, dataDir := range []string{"./../data/", filepath.Join(w.home, "data"), "linked"} {
			modulesDir := filepath.Join(dataDir, "modules")
			if !filepath.IsAbs(dataDir) {
				modulesDir = filepath.Join(dir, modulesDir)
			}
			w.opts.Env = append(w.opts.Env, "TF_DATA_DIR="+dataDir)
			w.command(dir, tool, "get")
			want, err := os.ReadFile(filepath.Join(modulesDir, "modules.json"))
			must(t, err)
			must(t, os.RemoveAll(modulesDir))
			w.install(dir, modules.RootOptions{DataDir: dataDir})
			if got, _ := os.ReadFile(filepath.Join(modulesDir, "modules.json")); string(got) != string(want) {
				t.Errorf("with TF_DATA_DIR=%s:\n got %s\nwant %s", dataDir, got, want)
			}
		}
	})
}

// The real tools normalise every source in modules.json, even of a call that is
// gone, so their normal forms can be had without fetching anything.
func TestNormalFormsBesideRealTools(t *testing.T) {
	eachTool(t, func(t *testing.T, w *world, tool string) {
		type manifest struct {
			Modules []struct{ Key, Source string }
		}
		var before, ours, theirs manifest
		for _, c := range normalForms {
			if w.opts.Dialect == provider.Tofu && strings.HasPrefix(c.written, "bitbucket.org") {
				continue // tofu would ask Bitbucket
			}
			before.Modules = append(before.Modules, struct{ Key, Source string }{c.written, c.written})
		}
		data, err := json.Marshal(before)
		must(t, err)
		dir := w.root(call("l", "./l"))
		write(t, dir, files{"l/main.tf": "", ".terraform/modules/modules.json": string(data)})
		w.install(dir, modules.RootOptions{})
		must(t, json.Unmarshal([]byte(installed(t, dir, "modules.json")), &ours))
		write(t, dir, files{".terraform/modules/modules.json": string(data)})
		w.command(dir, tool, "get")
		must(t, json.Unmarshal([]byte(installed(t, dir, "modules.json")), &theirs))
		if diff := cmp.Diff(theirs, ours); diff != "" {
			t.Errorf("(-theirs +ours):\n%s", diff)
		}
	})
}
