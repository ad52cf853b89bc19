package modules_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func h1(t *testing.T, content files) hashes.Hash {
	dir := t.TempDir()
	write(t, dir, content)
	hash, err := hashes.Dir(t.Context(), dir)
	must(t, err)
	return hash
}

func wantMismatch(t *testing.T, err error) modules.ChecksumError {
	t.Helper()
	mismatch, ok := errors.AsType[*modules.ChecksumError](err)
	if !ok || !errors.Is(err, provider.ErrUntrusted) {
		t.Fatalf("got %v, want a checksum mismatch", err)
	}
	return *mismatch
}

func TestMovedTagAndNewReleaseChangeNothing(t *testing.T) {
	w := newWorld(t)
	w.opts.StoreDir = ""
	r := w.repo("a", says("old"))
	w.release("acme/net/aws", "1.0.0", says("old"))
	w.registry.MustPublishModule(registrytest.Module{
		Addr: "acme/git/aws", Version: "1.0.0", Location: r.url + "?ref=v1",
	})
	calls := call("tag", r.url+"?ref=v1") + call("head", r.file) + call("range", "acme/net/aws", "~> 1.0") +
		call("located", "acme/git/aws") + call("pointer", w.publish("/pointers/a", r.url+"?ref=main"))
	first := w.root(calls)
	lock := w.lock(first)
	want := lockfile.Module{Source: r.url + "?ref=v1", Commit: r.first, Hash: h1(t, says("old"))}
	if lock.Calls["tag"] != want {
		t.Errorf("got %+v, want %+v", lock.Calls["tag"], want)
	}
	r.commit(says("new"))
	w.release("acme/net/aws", "1.1.0", says("new"))

	check := func(dir string, opts modules.RootOptions, want string) *modules.Result {
		t.Helper()
		result := w.install(dir, opts)
		for key := range lock.Calls {
			wantInstalled(t, dir, key+"/main.tf", want)
		}
		if result.LockChanged != opts.Upgrade {
			t.Errorf("LockChanged is %t", result.LockChanged)
		}
		return result
	}
	second := w.root(calls)
	check(second, modules.RootOptions{Lock: lock, ReadOnly: true}, "# old")
	upgraded := check(second, modules.RootOptions{Lock: lock, Upgrade: true}, "# new").Lock
	// A colleague pulls the upgraded lock, and then goes back.
	check(first, modules.RootOptions{Lock: upgraded}, "# new")
	check(first, modules.RootOptions{Lock: lock}, "# old")
}

func TestReplacedArchiveIsRefused(t *testing.T) {
	w := newWorld(t)
	w.release("acme/net/aws", "1.0.0", says("old"))
	for _, source := range []string{"acme/net/aws", w.publish("/files/a.zip", zipOf(t, says("old")))} {
		lock := w.lock(w.root(call("m", source)))
		w.opts.StoreDir = t.TempDir()
		if source == "acme/net/aws" {
			w.release(source, "1.0.0", says("new"))
		} else {
			w.publish("/files/a.zip", zipOf(t, says("new")))
		}
		dir := w.root(call("m", source))
		_, err := w.try(dir, modules.RootOptions{Lock: lock})
		e := wantMismatch(t, err)
		if e.Key != "m" || e.Found != h1(t, says("new")) || e.Expected != h1(t, says("old")) {
			t.Errorf("got %+v", e)
		}
		wantAbsent(t, filepath.Join(slots(dir), "m"))
		wantAbsent(t, filepath.Join(w.opts.StoreDir, "v1", "modules", "packages"))

		w.install(dir, modules.RootOptions{})
		_, err = w.try(dir, modules.RootOptions{Lock: lock})
		wantMismatch(t, err)
	}
}

func TestEditsSurviveALock(t *testing.T) {
	w := newWorld(t)
	source := w.publish("/files/a.zip", zipOf(t, files{"main.tf": "", "gone.tf": ""}))
	dir := w.root(call("m", source))
	lock := w.lock(dir)
	write(t, slots(dir), files{"m/main.tf": "# edited", "m/.added": ""})
	must(t, os.Remove(filepath.Join(slots(dir), "m", "gone.tf")))

	for _, opts := range []modules.RootOptions{
		{Lock: lock}, {Lock: lock, Upgrade: true}, {Lock: lock, NoWrite: true}, {Lock: lock, Record: true},
	} {
		_, err := w.try(dir, opts)
		if e := wantMismatch(t, err); !slices.Equal(e.Files, []string{".added", "gone.tf", "main.tf"}) {
			t.Errorf("got the files %q", e.Files)
		}
		wantError(t, err, "delete that folder")
	}
	result := w.install(dir, modules.RootOptions{Record: true})
	if result.Lock.Calls["m"] != lock.Calls["m"] || len(result.Warnings) != 1 {
		t.Errorf("locking beside an edited folder: got %+v", result)
	}
	write(t, dir, files{"main.tf": call("m", w.publish("/files/b.zip", zipOf(t, says("b"))))})
	_, err := w.try(dir, modules.RootOptions{Lock: lock})
	wantMismatch(t, err)
	wantInstalled(t, dir, "m/main.tf", "# edited")

	must(t, os.RemoveAll(filepath.Join(slots(dir), "m")))
	w.install(dir, modules.RootOptions{Lock: lock})
	wantInstalled(t, dir, "m/main.tf", "# b")
}

func TestAnotherToolsReleaseIsSetAside(t *testing.T) {
	w := newWorld(t)
	w.release("acme/net/aws", "1.0.0", says("locked"))
	lock := w.lock(w.root(call("m", "acme/net/aws")))
	dir := w.root(call("m", "acme/net/aws"))
	write(t, slots(dir), files{
		"m/main.tf": "# maybe edited",
		"modules.json": `{"Modules":[{"Key":"m","Source":"acme/net/aws","Version":"1.1.0",` +
			`"Dir":".terraform/modules/m"}]}`,
	})
	result := w.install(dir, modules.RootOptions{Lock: lock})
	wantInstalled(t, dir, "m/main.tf", "# locked")
	aside, _ := filepath.Glob(filepath.Join(slots(dir), ".tfdeps-replaced", "*", "m", "main.tf"))
	if len(aside) != 1 || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], ".tfdeps-replaced") {
		t.Errorf("got %q and the warnings %q", aside, result.Warnings)
	}
}

func TestARealToolsCopiesAreMended(t *testing.T) {
	w := newWorld(t)
	w.opts.StoreDir = ""
	source := w.publish("/files/a.zip", zipOf(t, files{"main.tf": "# a\n", ".hidden": "x"}))
	dir := w.root(call("a", source), call("b", source))
	lock := w.lock(dir)
	spoil := func(key string) {
		write(t, slots(dir), files{key + "/main.tf": "# a\r\n"})
		must(t, os.Remove(filepath.Join(slots(dir), key, ".hidden")))
	}
	for requests, keys := range [][]string{{"b"}, {"a", "b"}} { // A sound copy spares the request.
		for _, key := range keys {
			spoil(key)
		}
		w.requests()
		w.install(dir, modules.RootOptions{Lock: lock})
		for _, key := range keys {
			wantInstalled(t, dir, key+"/main.tf", "# a\n")
			wantInstalled(t, dir, key+"/.hidden", "x")
		}
		if got := w.requests(); got != requests {
			t.Errorf("mending %q took %d requests, want %d", keys, got, requests)
		}
	}
}

func TestLockFollowsTheConfiguration(t *testing.T) {
	w := newWorld(t)
	w.release("acme/net/aws", "1.0.0", says("one"))
	kept, other := call("kept", "acme/net/aws"), call("other", "acme/net/aws", "1.0.0")
	lock := w.lock(w.root(kept, other))
	w.release("acme/net/aws", "2.0.0", says("two"))
	for _, c := range []struct{ calls, key, version, refusal string }{
		{kept + other + call("new", "acme/net/aws"), "new", "2.0.0", "not in it"},
		{kept, "other", "", "no longer makes: other"},
		{kept + call("other", "acme/net/aws", "2.0.0"), "other", "2.0.0", "does not meet"},
		{kept + call("other", "acme/net/aws//."), "other", "2.0.0", "another source"},
	} {
		dir := w.root(c.calls)
		result := w.install(dir, modules.RootOptions{Lock: lock})
		calls := result.Lock.Calls
		if !result.LockChanged || calls["kept"] != lock.Calls["kept"] || calls[c.key].Version != c.version {
			t.Errorf("%s: got %+v", c.calls, calls)
		}
		for _, dir := range []string{dir, w.root(c.calls)} { // installed or not
			_, err := w.try(dir, modules.RootOptions{Lock: lock, ReadOnly: true})
			wantError(t, err, c.refusal)
			if !errors.Is(err, modules.ErrReadOnly) {
				t.Errorf("got %v", err)
			}
		}
	}
	upgrade := modules.RootOptions{Lock: lock, ReadOnly: true, Upgrade: true}
	if _, err := w.try(w.root(kept, other), upgrade); !errors.Is(err, modules.ErrReadOnly) {
		t.Errorf("a read-only upgrade: got %v", err)
	}
}

func TestLockSteersNothing(t *testing.T) {
	w := newWorld(t)
	r := w.repo("a", says("named"))
	r.commit(says("later"))
	tagged, named := call("m", r.file+"?ref=v1"), call("m", r.file+"?ref="+r.first)
	later := w.lock(w.root(tagged)).Calls["m"]
	withEntry := func(calls string, entry lockfile.Module) error {
		edited := &lockfile.Modules{Calls: map[string]lockfile.Module{"m": entry}}
		_, err := w.try(w.root(calls), modules.RootOptions{Lock: edited})
		return err
	}

	// The hash and commit of a package in the store do not stand in for the one that is called.
	entry := later
	entry.Source = r.file + "?ref=" + r.first
	wantMismatch(t, withEntry(named, entry))
	entry.Source = w.publish("/files/a.zip", zipOf(t, says("archive")))
	wantMismatch(t, withEntry(call("m", entry.Source), entry))

	for _, commit := range []string{"--version", "main"} {
		entry = later
		entry.Commit = commit
		wantError(t, withEntry(tagged, entry), "not the full ID")
	}
	entry.Commit = strings.Repeat("0", 39) + "1"
	wantError(t, withEntry(tagged, entry), "has no commit")
}

func TestLockedModuleCannotReachOut(t *testing.T) {
	w := newWorld(t)
	dir := w.root(call("m", w.publish("/files/a.zip", zipOf(t, files{"main.tf": call("out", "../../../mine")}))))
	write(t, dir, files{"mine/main.tf": ""})
	w.install(dir, modules.RootOptions{})
	_, err := w.try(dir, modules.RootOptions{Record: true})
	wantError(t, err, "out of the package")
}

func TestNoSecretInLockResultOrError(t *testing.T) {
	w := newWorld(t)
	const secret = "hunter2-hunter2"
	withPassword := func(s string) string { return strings.Replace(s, "://", "://me:"+secret+"@", 1) }
	r := w.repo("a", says("a"))
	archive := w.publish("/files/a.zip", zipOf(t, says("a")))
	var shown []string
	w.opts.Progress = func(e provider.Event) { shown = append(shown, e.Module) }
	result := w.install(w.root(call("git", withPassword(r.url)), call("zip", withPassword(archive)+"?sig="+secret)),
		modules.RootOptions{Record: true})
	shown = append(shown, string(result.Lock.Format()), result.Modules[0].Source, result.Modules[1].Source)

	w.publish("/git/private/info/refs", status(401))
	for _, source := range []string{
		withPassword(r.url) + "?ref=missing", withPassword(r.url) + "x?token=" + secret,
		withPassword(archive) + "x.zip?sig=" + secret,
		"git::" + strings.Replace(w.registry.URL(), "://", "://"+secret+"@", 1) + "/git/private",
		w.publish("/pointers/a", withPassword(archive)+"x.zip?sig="+secret) + "?sig=" + secret,
	} {
		_, err := w.try(w.root(call("m", source)), modules.RootOptions{})
		wantError(t, err, "127.0.0.1")
		shown = append(shown, err.Error())
	}
	if all := strings.Join(shown, "\n"); strings.Contains(all, secret) {
		t.Errorf("a secret in:\n%s", all)
	}
	// A new signature does not unlock the call.
	resigned := w.root(call("git", r.url), call("zip", archive+"?sig=new"))
	if w.install(resigned, modules.RootOptions{Lock: result.Lock}).LockChanged {
		t.Error("other credentials changed the lock")
	}
}
