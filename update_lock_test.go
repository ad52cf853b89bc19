package tfdeps_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

var (
	onMac     = []provider.Platform{{OS: "darwin", Arch: "arm64"}}
	onWindows = []provider.Platform{{OS: "windows", Arch: "amd64"}}
)

// widgetLock returns a new lock that has the widget 1.4.0 for macOS, under "~> 1.0".
func (d *demo) widgetLock(t *testing.T) string {
	t.Helper()
	opts := tfdeps.UpdateLockOptions{Constraints: "~> 1.0", Version: "1.4.0", Platforms: onMac}
	result, err := d.client.UpdateLock(t.Context(), nil, "acme/widget", opts)
	if err != nil {
		t.Fatal(err)
	}
	return string(result.Content)
}

func TestUpdateLockWritesWhatLockWrites(t *testing.T) {
	d := newDemo()
	defer d.close()
	d.write("root/main.tf", widgetConfig("~> 1.0"))
	_, err := d.client.Lock(t.Context(), "root", tfdeps.LockOptions{Platforms: append(onMac[:1:1], onWindows...)})
	orPanic(err)
	want := readText(t, d.path("root/"+lockfile.Name))

	// These give the same file in each of the forms that an editor may have saved it in.
	const other = "\n/* theirs */ provider \"x.y/a/b\" {\n\tversion=\"1.0.0\"\n\thashes=[\"zh:b\",\"h1:a\"]\n}"
	commented := strings.NewReplacer("hashes = [", "hashes=[ # signed", "  constraints", "\t// ours\n  constraints")
	for name, save := range map[string]func(string) string{
		"plain":     func(s string) string { return s },
		"commented": func(s string) string { return commented.Replace(s) + other },
		"Windows": func(s string) string {
			return "\ufeff" + strings.ReplaceAll(commented.Replace(s)+other, "\n", "\r\n")
		},
	} {
		opts := tfdeps.UpdateLockOptions{Platforms: onWindows}
		result, err := d.client.UpdateLock(t.Context(), []byte(save(d.widgetLock(t))), "Acme/Widget", opts)
		if err != nil || string(result.Content) != save(want) || !result.Changed {
			t.Fatalf("%s: got %+v, %v; want\n%s", name, result, err, save(want))
		}
		again, err := d.client.UpdateLock(t.Context(), result.Content, "acme/widget", opts)
		if err != nil || again.Changed {
			t.Errorf("%s: a second update gave %+v, %v", name, again, err)
		}
	}
	if _, err := os.Stat(d.path(lockfile.Name)); err == nil {
		t.Error("a lock file was written")
	}
}

func TestUpdateLockRefuses(t *testing.T) {
	d := newDemo()
	defer d.close()
	lock := d.widgetLock(t)
	planted := `provider "registry.terraform.io/acme/widget" {
  version = "1.4.0"
  hashes  = ["zh:` + strings.Repeat("0", 64) + `"]
}`
	tofus := `provider "registry.opentofu.org/acme/widget" { version = "1.4.0" }`
	for _, c := range []struct{ lock, address, version, code, text string }{
		{lock, "acme/widget", "2.0.0", "version_conflict", "the lock's entry requires ~> 1.0"},
		{lock, "acme/widget", "latest", "error", "latest"},
		{lock, "acme/gadget", "", "not_found", "acme/gadget"},
		{lock, "a/b/c/d", "", "error", "a/b/c/d"},
		{lock, "terraform.io/builtin/terraform", "", "error", "built in"},
		{planted, "acme/widget", "1.4.0", "checksum_mismatch", ""},
		{tofus, "acme/widget", "", "error", "write the address in full"},
		{"<<<<<<< HEAD\n", "acme/widget", "", "error", lockfile.Name + ":1"},
	} {
		opts := tfdeps.UpdateLockOptions{Version: c.version}
		result, err := d.client.UpdateLock(t.Context(), []byte(c.lock), c.address, opts)
		if result != nil || tfdeps.ErrorCode(err) != c.code || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%s %s: got %v, want the code %s and %q", c.address, c.version, err, c.code, c.text)
		}
	}
}

func TestUpdateLockFollowsTheUsersSettings(t *testing.T) {
	update := func(t *testing.T, d *demo, lock string) (*tfdeps.UpdateLockResult, error) {
		client, err := tfdeps.New(d.opts)
		orPanic(err)
		return client.UpdateLock(t.Context(), []byte(lock), "acme/widget", tfdeps.UpdateLockOptions{})
	}
	for name, test := range map[string]func(*testing.T, *demo){
		"the header's dialect, and not that of a lock on disk": func(t *testing.T, d *demo) {
			d.registry.MustPublish(registrytest.Release{Addr: "registry.opentofu.org/acme/widget", Version: "3.0.0"})
			d.write(lockfile.Name, d.widgetLock(t))
			result, err := update(t, d, string((&lockfile.File{Dialect: provider.Tofu}).Format()))
			if err != nil || result.Dialect != provider.Tofu || result.Provider.Version.String() != "3.0.0" {
				t.Errorf("got %+v, %v", result, err)
			}
		},
		"declared platforms": func(t *testing.T, d *demo) {
			d.write(".tfdeps.hcl", `platforms = ["linux_arm64", "windows_amd64"]`)
			result, err := update(t, d, "")
			orPanic(err)
			lock, err := lockfile.Parse(lockfile.Name, result.Content)
			if err != nil || len(lock.Providers[result.Provider.Addr].Hashes.Only(hashes.H1)) != 2 {
				t.Errorf("got %s, %v", result.Content, err)
			}
		},
		"a policy": func(t *testing.T, d *demo) {
			d.write(".tfdeps.hcl", "policy {\n  allow = [\"hashicorp/*\"]\n}\n")
			if _, err := update(t, d, ""); tfdeps.ErrorCode(err) != "policy" {
				t.Errorf("got %v", err)
			}
		},
		"a mirror": func(t *testing.T, d *demo) {
			_, err := d.client.Mirror(t.Context(), d.path("m"), []string{"envs/prod"}, tfdeps.MirrorOptions{})
			orPanic(err)
			folder := strings.ReplaceAll(d.path("m"), `\`, "/")
			d.write("cli.tfrc", "provider_installation {\n  filesystem_mirror {\n    path = \""+folder+"\"\n  }\n}\n")
			d.opts.Env = []string{"TF_CLI_CONFIG_FILE=" + d.path("cli.tfrc")}
			d.registry.ResetRequests()
			result, err := update(t, d, "")
			if err != nil || result.Provider.Version.String() != "1.4.0" || len(d.registry.Requests()) > 0 {
				t.Errorf("got %+v, %v, after the requests %v", result, err, d.registry.Requests())
			}
		},
		"the store": func(t *testing.T, d *demo) {
			_, err := update(t, d, "")
			d.registry.Inject(registrytest.Fault{Kind: registrytest.KindArchive, Status: 403})
			if _, again := update(t, d, ""); errors.Join(err, again) != nil {
				t.Errorf("got %v, and then %v", err, again)
			}
		},
		"credentials": func(t *testing.T, d *demo) {
			private := registrytest.Start(t, registrytest.Options{Token: "secret"})
			private.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "1.0.0"})
			d.opts.HTTPClient = private.Client()
			_, without := update(t, d, "")
			d.opts.Env = []string{"TF_TOKEN_registry_terraform_io=secret"}
			if _, err := update(t, d, ""); err != nil || !errors.Is(without, provider.ErrUnauthorized) {
				t.Errorf("got %v with the token, and %v without", err, without)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDemo()
			defer d.close()
			test(t, d)
		})
	}
}

func TestUpdateLocksEventsNameTheStartingFolder(t *testing.T) {
	s := newSite(t)
	var last provider.Event
	s.opts.Progress = func(e provider.Event) { last = e }
	_, err := s.client().UpdateLock(t.Context(), nil, "acme/widget", tfdeps.UpdateLockOptions{})
	s.ok(err)
	if last.Root != s.opts.Dir {
		t.Errorf("got %+v, want the root %s", last, s.opts.Dir)
	}
}
