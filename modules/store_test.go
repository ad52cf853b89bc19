package modules_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestWarmStoreNeedsNoRequest(t *testing.T) {
	w := newWorld(t)
	r := w.repo("a", files{"main.tf": "# top", "sub/main.tf": "# sub"})
	w.registry.MustPublishModule(registrytest.Module{
		Addr: "acme/git/aws", Version: "1.0.0", Location: r.url + "//sub?ref=v1",
	})
	calls := call("a", "acme/git/aws") + call("b", r.url+"?ref=v1") +
		call("c", w.publish("/pointers/a", r.url+"//sub")) +
		call("d", w.publish("/files/a.zip", zipOf(t, says("zip"))))
	first := w.root(calls)
	lock := w.lock(first)
	w.requests()

	w.opts.Env = nil // so that there is no git
	second := w.root(calls)
	w.install(second, modules.RootOptions{Lock: lock})
	wantInstalled(t, second, "modules.json", installed(t, first, "modules.json"))
	wantInstalled(t, second, "c/main.tf", "# sub")
	m := w.install(w.root(call("m", r.url+"?ref="+r.first)), modules.RootOptions{}).Modules[0]
	if m.Dir != ".terraform/modules/m" {
		t.Errorf("an unlocked commit: got %+v", m)
	}
	w.opts.StoreDir = ""
	w.install(second, modules.RootOptions{Lock: lock})
	if n := w.requests(); n != 0 {
		t.Errorf("%d requests", n)
	}
}

func TestUnlockedRefCostsOneRequest(t *testing.T) {
	w := newWorld(t)
	r := w.repo("a", says("old"))
	w.install(w.root(call("m", r.url+"?ref=v1")), modules.RootOptions{})
	if n := w.requests(); n > 3 {
		t.Errorf("%d requests for a first fetch", n)
	}
	for _, query := range []string{"?ref=v1", "?ref=main&depth=1", "", "?ref=tags/v1"} {
		dir := w.root(call("m", r.url+query))
		w.install(dir, modules.RootOptions{})
		wantInstalled(t, dir, "m/main.tf", "# old")
		if w.requests() != 1 {
			t.Errorf("%q took more than one request", query)
		}
	}
	r.commit(says("new"))
	dir := w.root(call("m", r.url+"?ref=v1"))
	w.install(dir, modules.RootOptions{})
	wantInstalled(t, dir, "m/main.tf", "# new")
}

func TestOfflineAndScope(t *testing.T) {
	w := newWorld(t)
	r := w.repo("a", says("a"))
	w.release("acme/net/aws", "1.0.0", says("a"))
	for source, missing := range map[string]string{
		"acme/net/aws": "version 1.0.0", r.url: "commit " + r.first,
		w.publish("/files/a.zip", zipOf(t, says("a"))): "the package",
		w.publish("/pointers/a", r.url):                "the package",
	} {
		w.opts.Scope, w.opts.Offline = "mine", false
		lock := w.lock(w.root(call("m", source)))
		w.requests()
		w.opts.Offline = true
		w.install(w.root(call("m", source)), modules.RootOptions{Lock: lock})
		if _, err := w.try(w.root(call("m", source)), modules.RootOptions{}); !errors.Is(err, provider.ErrOffline) {
			t.Errorf("%s, unlocked: got %v", source, err)
		}
		w.opts.Scope = "theirs"
		_, err := w.try(w.root(call("m", source)), modules.RootOptions{Lock: lock})
		wantError(t, err, source, missing)
		if !errors.Is(err, provider.ErrOffline) || w.requests() != 0 {
			t.Errorf("%s, in another scope: got %v, or a request", source, err)
		}
	}
	w.install(w.root(call("m", r.file)), modules.RootOptions{})

	r.git("submodule", "add", strings.TrimPrefix(r.url, "git::"), "sub")
	r.commit(nil)
	w.requests()
	_, err := w.try(w.root(call("m", r.file)), modules.RootOptions{})
	if !errors.Is(err, provider.ErrOffline) || w.requests() != 0 {
		t.Errorf("a local repository with a remote submodule: got %v, or a request", err)
	}
}

func TestStoreInTrouble(t *testing.T) {
	w := newWorld(t)
	calls := call("m", w.publish("/files/a.zip", zipOf(t, says("a"))))
	lock := w.lock(w.root(calls))
	install := func(wantRequests int) {
		t.Helper()
		w.requests()
		dir := w.root(calls)
		w.install(dir, modules.RootOptions{Lock: lock})
		wantInstalled(t, dir, "m/main.tf", "# a")
		if n := w.requests(); n != wantRequests {
			t.Errorf("got %d requests, want %d", n, wantRequests)
		}
	}
	store := filepath.Join(w.opts.StoreDir, "v1", "modules")
	for _, pattern := range []string{"packages/*/files/main.tf", "names/*"} {
		found, _ := filepath.Glob(filepath.Join(store, pattern))
		for _, path := range found {
			must(t, os.WriteFile(path, []byte("# b"), 0o666))
		}
		install(1)
		install(0)
	}
	// A file in a folder's place stops writes even by the superuser.
	for _, name := range []string{"tmp", "locks"} {
		must(t, os.RemoveAll(filepath.Join(store, name)))
		write(t, store, files{name: ""})
	}
	install(0)
	w.opts.StoreDir = filepath.Join(store, "tmp")
	install(1)
}

func TestJobsShareAStore(t *testing.T) {
	w := newWorld(t)
	calls := call("m", w.publish("/files/a.zip", zipOf(t, says("a"))))
	lock := w.lock(w.root(calls))
	w.opts.StoreDir = t.TempDir()
	w.requests()
	crowd := func() {
		var group sync.WaitGroup
		for range 16 {
			dir := w.root(calls)
			group.Go(func() {
				if _, err := w.try(dir, modules.RootOptions{Lock: lock}); err != nil {
					t.Error(err)
				} else if data, _ := os.ReadFile(filepath.Join(slots(dir), "m", "main.tf")); string(data) != "# a" {
					t.Errorf("installed %q", data)
				}
			})
		}
		group.Wait()
	}
	crowd()
	if w.requests() != 1 {
		t.Error("the package was not downloaded exactly once")
	}

	done := make(chan struct{})
	go func() { defer close(done); crowd() }()
	for store := modstore.Open(w.opts.StoreDir); ; {
		select {
		case <-done:
			return
		default:
		}
		items, err := store.List()
		for _, item := range items {
			err = errors.Join(err, store.Remove(t.Context(), item))
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestAnInstallAfterReadingDownloadsNothing(t *testing.T) {
	w := newWorld(t)
	r := w.repo("a", says("a"))
	for ref, want := range map[string]int{r.first: 0, "v1": 1} { // A tag is looked up again.
		w.opts.StoreDir = t.TempDir()
		dir := w.root(call("m", r.url+"?ref="+ref))
		w.install(dir, modules.RootOptions{NoWrite: true})
		w.requests()
		w.install(dir, modules.RootOptions{})
		wantInstalled(t, dir, "m/main.tf", "# a")
		if n := w.requests(); n != want {
			t.Errorf("%s took %d requests, want %d", ref, n, want)
		}
	}
}

func TestAnUnlockedArchiveIsDownloadedOnlyIfItChanged(t *testing.T) {
	w := newWorld(t)
	archives := map[string][]byte{"old": zipOf(t, says("old")), "new": zipOf(t, says("new"))}
	var current atomic.Value
	url := w.publish("/files/a.zip", http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		word := current.Load().(string)
		rw.Header().Set("ETag", strconv.Quote(word))
		http.ServeContent(rw, req, "", time.Time{}, bytes.NewReader(archives[word]))
	}))
	signatures := 0
	install := func(source, word string, wantStatus int) {
		t.Helper()
		current.Store(word)
		signatures++
		location := fmt.Sprint(url, "?signature=", signatures)
		w.registry.MustPublishModule(registrytest.Module{Addr: "acme/net/aws", Version: "1.0.0", Location: location})
		w.opts.Registry = registry.New(registry.Options{HTTPClient: w.registry.Client(), Hosts: w.registry.Hosts()})
		w.requests()
		dir := w.root(call("m", source))
		w.install(dir, modules.RootOptions{})
		wantInstalled(t, dir, "m/main.tf", "# "+word)
		log := w.registry.Requests()
		if last := log[len(log)-1]; last.Status != wantStatus {
			t.Errorf("%s, with the %s archive: the status was %d, want %d", source, word, last.Status, wantStatus)
		}
	}
	for _, source := range []string{"acme/net/aws", url, url + "?another"} {
		for _, word := range []string{"old", "new"} {
			install(source, word, http.StatusOK)
			install(source, word, http.StatusNotModified)
		}
	}

	stored, _ := filepath.Glob(filepath.Join(w.opts.StoreDir, "v1/modules/packages/*/files/main.tf"))
	for _, path := range stored {
		must(t, os.WriteFile(path, []byte("# damaged"), 0o666))
	}
	install(url, "new", http.StatusOK)
	w.opts.Scope = "another"
	install(url, "new", http.StatusOK)
}
