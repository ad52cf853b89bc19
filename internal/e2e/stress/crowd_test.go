//go:build unix

package stress

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/turns"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// startAll starts an init in each root.
func (w *world) startAll(roots []string, flags ...string) (crowd []*e2e.Process) {
	for _, root := range roots {
		crowd = append(crowd, w.start(root, append([]string{"init"}, flags...)...))
	}
	return crowd
}

func (w *world) finishAll(crowd []*e2e.Process) {
	w.Helper()
	for _, p := range crowd {
		p.Succeeds()
	}
	for _, p := range crowd {
		w.checkRoot(p.Cmd.Dir)
	}
}

func many(n int, root func() string) (roots []string) {
	for range n {
		roots = append(roots, root())
	}
	return roots
}

func TestCrowdOnEmptyStore(t *testing.T) {
	const size = 32
	for _, variant := range []string{"no lock", "locked", "plugin cache"} {
		t.Run(variant, func(t *testing.T) {
			w := newWorld(t)
			root := w.root
			if variant != "no lock" {
				root = w.checkouts()
			}
			// No archive is sent until every process has missed the store. With a
			// plugin cache they wait for its lock before they ask for anything.
			waiting := size * len(names)
			if variant == "plugin cache" {
				w.plugins, waiting = e2e.Folder(w, w.Dir), len(names)
			}
			open := w.holdArchives()
			roots := many(size, root)
			crowd := w.startAll(roots)
			crowd[0].Reaches(w.asked(registrytest.KindPackage, waiting))
			open()
			w.finishAll(crowd)

			if n := w.Registry.Requests().Count(registrytest.KindModuleArchive); variant != "no lock" && n != 1 {
				t.Errorf("the locked module was downloaded %d times", n)
			}
			w.checkDownloads(len(names))
			w.checkTidy(roots...)
			w.run(w.Dir, "cache", "verify")
		})
	}
}

func TestSeveralRunsInOneRoot(t *testing.T) {
	for _, mode := range []string{"auto", "copy", "symlink"} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			for _, root := range slices.Concat(many(2, w.root), many(2, w.checkouts())) {
				w.finishAll(w.startAll(slices.Repeat([]string{root}, 6), "-link="+mode))
				w.checkTidy(root)
			}
			w.checkDownloads(len(names))
		})
	}
}

func TestUpkeepBesideInstalls(t *testing.T) {
	for name, upkeep := range map[string][]string{"prune": {"cache", "prune", "-all"}, "verify": {"cache", "verify"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			checkout := w.checkouts()
			for _, mode := range []string{"auto", "copy", "hardlink", "auto", "copy"} {
				roots := slices.Concat(many(2, w.root), many(2, checkout))
				crowd := w.startAll(roots, "-link="+mode)
				for slices.ContainsFunc(crowd, (*e2e.Process).Running) {
					w.run(w.Dir, upkeep...)
				}
				w.finishAll(crowd)
				w.checkTidy(roots...)
			}
			w.run(w.Dir, "cache", "verify")
		})
	}
}

func TestRootsWithDifferentPoliciesShareOneLimitOnDownloads(t *testing.T) {
	const perRoot = 12
	limit := turns.WithinFileLimit(16)
	w := newWorld(t)
	for _, root := range []string{"a", "b"} {
		var providers []string
		for i := range perRoot {
			name := fmt.Sprint(root, i)
			providers = append(providers, name)
			w.Registry.MustPublish(registrytest.Release{Addr: "example.com/acme/" + name, Version: "1.0.0"})
		}
		w.Write("roots/"+root+"/main.tf", requiring(providers...))
		w.Write("roots/"+root+"/.tfdeps.hcl", `policy { allow = ["example.com/acme/*"] }`)
	}
	turn := make(chan struct{}, 2*perRoot)
	w.Registry.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
			if registrytest.KindOf(req) == registrytest.KindArchive {
				select {
				case <-turn:
				case <-req.Context().Done():
				}
			}
			next.ServeHTTP(rw, req)
		})
	})

	// The archives are sent one at a time, and each makes room for one more request.
	p := w.start(w.Path("roots"), "init", "-recursive")
	for sent := range 2 * perRoot {
		p.Reaches(w.asked(registrytest.KindArchive, min(limit+sent, 2*perRoot)))
		if running := w.Registry.Requests().Count(registrytest.KindArchive) - sent; running > limit {
			t.Fatalf("%d downloads ran at once, want at most %d", running, limit)
		}
		turn <- struct{}{}
	}
	p.Succeeds()
}
