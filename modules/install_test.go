package modules_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/requirements"
)

func wantAbsent(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%s should not exist: %v", path, err)
	}
}

func TestLocalCallsWriteOnlyTheManifest(t *testing.T) {
	w := newWorld(t)
	dir := w.root("locals {}")
	w.install(dir, modules.RootOptions{})
	wantAbsent(t, filepath.Join(dir, ".terraform"))

	write(t, dir, files{"main.tf": call("m", "./m"), "m/main.tf": ""})
	manifest := filepath.Join(slots(dir), "modules.json")
	w.install(dir, modules.RootOptions{})
	before, err := os.Stat(manifest)
	must(t, err)
	w.install(dir, modules.RootOptions{Upgrade: true})
	if after, err := os.Stat(manifest); err != nil || !os.SameFile(before, after) {
		t.Errorf("an unchanged modules.json was written again: %v", err)
	}
	if entries, _ := os.ReadDir(slots(dir)); len(entries) != 1 {
		t.Errorf("the modules folder holds %v", entries)
	}
	wantAbsent(t, w.opts.StoreDir)
}

func TestInstallingAgain(t *testing.T) {
	w := newWorld(t)
	w.release("acme/net/aws", "1.0.0", says("one"))
	dir := w.root(call("m", "acme/net/aws"))
	w.install(dir, modules.RootOptions{})
	w.release("acme/net/aws", "1.1.0", says("two"))
	write(t, slots(dir), files{"m/main.tf": "# edited"})
	w.requests()

	w.install(dir, modules.RootOptions{})
	wantInstalled(t, dir, "m/main.tf", "# edited")
	if n := w.requests(); n != 0 {
		t.Errorf("%d requests for an installed module", n)
	}
	w.install(dir, modules.RootOptions{Upgrade: true})
	wantInstalled(t, dir, "m/main.tf", "# two")
	must(t, os.RemoveAll(filepath.Join(slots(dir), "m")))
	w.install(dir, modules.RootOptions{})
	wantInstalled(t, dir, "m/main.tf", "# two")
}

func TestFailureLeavesWhatWasInstalled(t *testing.T) {
	w := newWorld(t)
	good := w.publish("/files/good.zip", zipOf(t, files{"main.tf": call("in", "./in"), "in/main.tf": "# good"}))
	dir := w.root(call("m", good))
	w.install(dir, modules.RootOptions{})
	manifest := installed(t, dir, "modules.json")
	for _, source := range []string{
		w.registry.URL() + "/missing.zip", w.publish("/files/bad.zip", []byte("<html>")), good + "//missing",
	} {
		write(t, dir, files{"main.tf": call("m", source)})
		if result, err := w.try(dir, modules.RootOptions{Record: true}); err == nil || result.Lock != nil {
			t.Fatalf("%s: got %v and the lock %v", source, err, result.Lock)
		}
		wantInstalled(t, dir, "m/in/main.tf", "# good")
		wantInstalled(t, dir, "modules.json", manifest)
	}
}

func TestUnfinishedRunLeavesNoFalseRecord(t *testing.T) {
	w := newWorld(t)
	dir := w.root(call("m", w.publish("/files/a.zip", zipOf(t, says("a")))))
	w.install(dir, modules.RootOptions{})

	in := modules.New(w.opts)
	defer in.Close()
	killed, err := in.Open(dir, modules.RootOptions{})
	must(t, err)
	next := requirements.Call{Key: "m", Source: w.publish("/files/b.zip", zipOf(t, says("b")))}
	_, err = killed.Resolve(t.Context(), next)
	must(t, err)
	must(t, in.Close())

	w.install(dir, modules.RootOptions{})
	wantInstalled(t, dir, "m/main.tf", "# a")
}

func TestOneFetchForAllCallsAndRoots(t *testing.T) {
	w := newWorld(t)
	w.release("acme/net/aws", "1.0.0", files{"main.tf": "# a", "sub/main.tf": "", ".dot": "x"})
	var events []provider.Event
	w.opts.Progress = func(e provider.Event) { events = append(events, e) }
	in := modules.New(w.opts)
	defer in.Close()
	var dirs []string
	var group sync.WaitGroup
	for range 8 {
		dir := w.root(call("a", "acme/net/aws"), call("b", "acme/net/aws//sub", "1.0.0"))
		dirs = append(dirs, dir)
		group.Go(func() {
			if _, err := w.load(in, dir, modules.RootOptions{}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if n := w.requests(); n != 3 || len(events) != 1 {
		t.Errorf("got %d requests and the events %v, want one list, one location and one archive", n, events)
	}
	write(t, slots(dirs[0]), files{"a/main.tf": "# edited"})
	wantInstalled(t, dirs[0], "b/main.tf", "# a")
	wantInstalled(t, dirs[1], "a/main.tf", "# a")
	wantInstalled(t, dirs[1], "b/.dot", "x")
}

func TestNoWrite(t *testing.T) {
	w := newWorld(t)
	w.release("acme/net/aws", "1.0.0", files{"main.tf": call("in", "./in"), "in/main.tf": ""})
	dir := w.root(call("m", "acme/net/aws"))
	result := w.install(dir, modules.RootOptions{NoWrite: true, Record: true})
	wantAbsent(t, filepath.Join(dir, ".terraform"))
	wantAbsent(t, result.Modules[1].Dir) // The job has ended.
	if diff := cmp.Diff(w.lock(dir), result.Lock); diff != "" {
		t.Error(diff)
	}
	w.requests()
	result = w.install(dir, modules.RootOptions{NoWrite: true})
	if w.requests() != 0 || result.Modules[1].Dir != ".terraform/modules/m/in" {
		t.Errorf("what is installed was not used: %+v", result.Modules)
	}
}

func TestResultDescribesCalls(t *testing.T) {
	w := newWorld(t)
	r := w.repo("a", says("a"))
	w.release("acme/net/aws", "1.0.0", says("a"))
	w.release("acme/net/aws", "junk", says("a"))
	result := w.install(w.root(call("commit", r.file+"?ref="+r.first), call("exact", "acme/net/aws", "1.0.0"),
		call("folder", r.dir), call("range", "acme/net/aws"), call("tag", r.file+"?ref=v1")),
		modules.RootOptions{Record: true})
	var got []string
	for _, m := range result.Modules {
		locked := result.Lock.Calls[m.Key].Hash != ""
		got = append(got, fmt.Sprintln(m.Key, m.Version, m.Commit == r.first, m.Fetched, m.Remote, m.Pinned, locked))
	}
	want := []string{
		"commit  true true true true true\n", "exact 1.0.0 false true true true true\n",
		"folder  false true false true false\n",
		"range 1.0.0 false true true false true\n", "tag  true true true false true\n",
	}
	diff := cmp.Diff(want, got)
	if diff != "" || len(result.Warnings) != 2 || !strings.Contains(result.Warnings[0], "junk") {
		t.Errorf("warnings %q\n%s", result.Warnings, diff)
	}
}

func TestBadCalls(t *testing.T) {
	w := newWorld(t)
	w.release("acme/net/aws", "1.0.0", files{"a/main.tf": "", "b/main.tf": ""})
	self := w.registry.URL() + "/files/self.zip"
	w.publish("/files/self.zip", zipOf(t, files{"main.tf": call("again", self)}))
	two := w.publish("/files/two.zip", zipOf(t, files{"a/main.tf": "", "b/main.tf": ""}))
	out := w.publish("/files/out.zip", zipOf(t, files{"main.tf": call("out", "../elsewhere")}))
	w.registry.MustPublishModule(registrytest.Module{Addr: "acme/loop/aws", Version: "1.0.0", Location: "acme/net/aws"})
	for config, want := range map[string]string{
		call("m", self):                     "calls itself",
		call("m", "./missing"):              "there is no folder missing",
		call("m", "./main.tf"):              "not a folder",
		call("m", two+"//*"):                "must match one",
		call("m", two+"//c*"):               "has no folder",
		call("m", two, "1.0.0"):             "version",
		call("m", out):                      "out of the package",
		call("m", "acme/net/aws//*"):        "has no folder",
		call("m", "acme/net/aws", "2.0.0"):  "newest on offer: 1.0.0",
		call("m", "acme/net/aws", "latest"): "constraint",
		call("m", "acme/other/aws"):         "not found",
		call("m", "acme/loop/aws"):          "not the address of a package",
		call("m", "file://relative/path"):   "absolute path",
		call("modules", "./json"):           "rename the call",
	} {
		dir := w.root(config)
		write(t, dir, files{"json/main.tf": call("json", two)})
		_, err := w.try(dir, modules.RootOptions{})
		wantError(t, err, "main.tf:", want)
	}
}

func TestDepthLimit(t *testing.T) {
	w := newWorld(t)
	root, err := modules.New(w.opts).Open(w.root(), modules.RootOptions{})
	must(t, err)
	for parent, depth := "", 0; err == nil && depth < 1000; parent, depth = parent+"m.", depth+1 {
		_, err = root.Resolve(t.Context(), requirements.Call{Key: parent + "m.", Parent: parent, Source: "./"})
	}
	if !errors.Is(err, provider.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestManifestSteersNothing(t *testing.T) {
	w := newWorld(t)
	source := w.publish("/files/a.zip", zipOf(t, files{"main.tf": "# a", "other/main.tf": ""}))
	for _, recorded := range []string{"mine", ".terraform/modules/m/../../../mine", ".terraform/modules/m/other"} {
		dir := w.root(call("m", source))
		write(t, dir, files{
			"mine/main.tf": "# mine", ".terraform/modules/m/other/main.tf": "",
			".terraform/modules/modules.json": fmt.Sprintf(
				"\ufeff{\"Modules\":[{\"Key\":\"m\",\"Source\":%q,\"Dir\":%q}]}\r\n", source, recorded),
		})
		if m := w.install(dir, modules.RootOptions{}).Modules[0]; m.Dir != ".terraform/modules/m" || !m.Fetched {
			t.Errorf("with the Dir %s: got %+v", recorded, m)
		}
		wantInstalled(t, dir, "../../mine/main.tf", "# mine")
	}
}

func TestDamagedManifest(t *testing.T) {
	w := newWorld(t)
	for _, content := range []string{"{", `{"Modules":[{"Key":"a"},{"Key":"a"}]}`} {
		dir := w.root()
		write(t, slots(dir), files{"modules.json": content})
		_, err := w.try(dir, modules.RootOptions{})
		wantError(t, err, "modules.json is damaged", "Delete it")
	}
}

func TestAddressWithoutFetcher(t *testing.T) {
	w := newWorld(t)
	const source = "s3::https://s3.example/bucket/a.zip"
	dir := w.root(call("m", source))
	_, err := w.try(dir, modules.RootOptions{})
	if !errors.Is(err, modules.ErrNoFetcher) || !strings.Contains(err.Error(), "terraform get") {
		t.Fatalf("got %v", err)
	}
	write(t, slots(dir), files{
		"m/main.tf":    "",
		"modules.json": `{"Modules":[{"Key":"m","Source":"` + source + `","Dir":".terraform/modules/m"}]}`,
	})
	if result := w.install(dir, modules.RootOptions{}); len(result.Warnings) != 0 {
		t.Errorf("got the warnings %q", result.Warnings)
	}
	for _, opts := range []modules.RootOptions{{Upgrade: true}, {Lock: w.lock(dir), ReadOnly: true}} {
		if result := w.install(dir, opts); len(result.Warnings) != 1 || result.LockChanged || result.Modules[0].Pinned {
			t.Errorf("with %+v: got %+v", opts, result)
		}
	}
}

func TestSuppliedFetchers(t *testing.T) {
	w := newWorld(t)
	w.opts.StoreDir = ""
	tag := "one"
	w.opts.Fetchers = map[string]modules.Fetcher{
		"s3": modules.FetcherFunc(func(_ context.Context, req modules.FetchRequest) (modules.FetchResult, error) {
			if req.URL.String() != "https://s3.example/b/k?version=1" {
				token := req.URL.Query().Get("aws_access_token")
				return modules.FetchResult{}, fmt.Errorf("no access to %s with %s", req.URL, token)
			}
			return modules.FetchResult{}, os.WriteFile(req.File, tgzOf(t, says("s3")), 0o666)
		}),
		"oci": modules.FetcherFunc(func(_ context.Context, req modules.FetchRequest) (modules.FetchResult, error) {
			digest := strings.TrimPrefix(req.Commit, "sum:")
			if digest == "" {
				digest = tag
			}
			write(t, req.Dir, says(digest))
			return modules.FetchResult{Commit: "sum:" + digest}, nil
		}),
	}
	calls := call("s3", "s3::https://s3.example/b/k?archive=tgz&version=1") +
		call("oci", "oci://oci.example/r.zip?tag=v1")
	lock := w.lock(w.root(calls))
	tag = "two"
	dir := w.root(calls)
	w.install(dir, modules.RootOptions{Lock: lock})
	wantInstalled(t, dir, "s3/main.tf", "# s3")
	wantInstalled(t, dir, "oci/main.tf", "# one")

	denied := call("m", "s3::https://s3.example/b/k.zip?aws_access_token=very-secret")
	_, err := w.try(w.root(denied), modules.RootOptions{})
	wantError(t, err, "no access")
	if strings.Contains(err.Error(), "very-secret") {
		t.Errorf("a secret in %v", err)
	}
}
