//go:build unix

package stress

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// stalls are the places at which the server holds a run still.
var stalls = []registrytest.Fault{
	{Kind: registrytest.KindModuleArchive, After: 20},
	{Kind: registrytest.KindVersions, After: 1},
	{Kind: registrytest.KindSignature, After: 1},
	{Kind: registrytest.KindArchive, After: 1},
	{Kind: registrytest.KindArchive, After: binarySize / 2},
	{Kind: registrytest.KindArchive, After: binarySize, Path: "beta"},
}

// signalAt starts an init, and signals it once it has reached the stall.
func (w *world) signalAt(stall registrytest.Fault, root string, s os.Signal) *e2e.Process {
	w.Helper()
	stall.Stall = true
	defer w.Registry.Inject(stall)()
	w.Registry.ResetRequests()
	p := w.start(root, "init")
	p.Reaches(func() bool {
		requests := w.Registry.Requests().Only(stall.Kind)
		return slices.ContainsFunc(requests, func(r registrytest.Request) bool { return r.Bytes == stall.After })
	})
	p.Signal(s)
	p.Wait()
	return p
}

// forget empties the store and the plugin cache.
func (w *world) forget() {
	w.Must(fsx.RemoveAll(w.store))
	w.Must(fsx.RemoveAll(w.plugins))
}

// checkRecovery checks that whatever has a final name is whole, and that the
// next run succeeds and cleans up.
func (w *world) checkRecovery(root string) {
	w.Helper()
	for _, r := range w.releases {
		for _, dir := range []string{slot(root, r), r.Current().Ref.Slot(w.plugins)} {
			if _, err := os.Lstat(dir); err == nil {
				w.checkPackage(dir, r)
			}
		}
	}
	w.install(root)
	w.checkTidy(root)
	w.run(w.Dir, "cache", "verify")
}

func withAndWithoutPluginCache(t *testing.T, test func(*world)) {
	t.Run("store", func(t *testing.T) { test(newWorld(t)) })
	t.Run("plugin cache", func(t *testing.T) {
		w := newWorld(t)
		w.plugins = filepath.Join(w.Dir, "plugins")
		test(w)
	})
}

func TestKillAtStalls(t *testing.T) {
	withAndWithoutPluginCache(t, func(w *world) {
		for _, stall := range stalls {
			w.forget()
			root := w.root()
			w.signalAt(stall, root, os.Kill)
			if stall.Kind == registrytest.KindArchive && len(w.leftovers(root)) == 0 {
				w.Fatalf("a kill at %+v left nothing to clean", stall)
			}
			w.checkRecovery(root)
		}
	})
}

func TestInterruptAtStalls(t *testing.T) {
	withAndWithoutPluginCache(t, func(w *world) {
		for _, stall := range stalls {
			w.forget()
			root := w.root()
			w.signalAt(stall, root, os.Interrupt).FailsWith("interrupted")
			w.checkTidy(root)
			w.checkRecovery(root)
		}
	})
}

// The delays are seeded fractions of a run that was not disturbed. Where they
// strike differs between machines, and every moment must do.
func TestSignalsAfterDelays(t *testing.T) {
	for _, s := range []os.Signal{os.Kill, os.Interrupt} {
		t.Run(s.String(), func(t *testing.T) {
			t.Parallel()
			withAndWithoutPluginCache(t, func(w *world) {
				random := rand.New(rand.NewPCG(1, 2))
				checkout := w.checkouts()
				for _, kind := range []struct {
					root func() string
					cold bool
				}{{w.root, true}, {checkout, true}, {checkout, false}} {
					start := func() *e2e.Process {
						if kind.cold {
							w.forget()
						}
						return w.start(kind.root(), "init")
					}
					p, began := start(), time.Now()
					p.Succeeds()
					whole := time.Since(began)
					for range 10 {
						p := start()
						time.Sleep(time.Duration((0.2 + 0.8*random.Float64()) * float64(whole)))
						p.Signal(s)
						p.Wait()
						if s == os.Interrupt {
							w.checkTidy(p.Cmd.Dir)
						}
						w.checkRecovery(p.Cmd.Dir)
					}
				}
			})
		})
	}
}

func TestWaitersOutliveAKilledDownloader(t *testing.T) {
	withAndWithoutPluginCache(t, func(w *world) {
		open := w.holdArchives()
		doomed := w.start(w.root(), "init")
		doomed.Reaches(w.asked(registrytest.KindArchive, len(names)))
		crowd := w.startAll(many(4, w.root))
		crowd[0].Reaches(w.asked(registrytest.KindVersions, 5*len(names)))

		impatient := crowd[3]
		impatient.Signal(os.Interrupt)
		impatient.FailsWith("interrupted")
		doomed.Signal(os.Kill)
		doomed.Wait()
		open()
		w.finishAll(crowd[:3])
		w.checkDownloads(2 * len(names))
		w.checkRecovery(doomed.Cmd.Dir)
	})
}

// plantLeftovers leaves what a kill does just after each last rename, when the
// next run has nothing more to write.
func (w *world) plantLeftovers(dirs ...string) {
	for _, dir := range dirs {
		w.Write(filepath.Join(dir, ".tfdeps-tmp-d1", "lock"), "")
		w.Write(filepath.Join(dir, ".tfdeps-tmp-d1", "work", "old", "terraform-provider-alpha"), "old")
		w.Write(filepath.Join(dir, ".tfdeps-tmp-f1"), "half")
	}
}

func TestLeftoversBesideFinishedWork(t *testing.T) {
	for _, place := range []string{"store", "providers", "modules"} {
		t.Run(place, func(t *testing.T) {
			w := newWorld(t)
			root := w.install(w.root())
			w.plantLeftovers(map[string][]string{
				"store":     {filepath.Join(w.store, "v1", "tmp"), filepath.Join(w.store, "v1", "modules", "tmp")},
				"providers": {filepath.Join(root, ".terraform", "providers")},
				"modules":   {filepath.Join(root, ".terraform", "modules")},
			}[place]...)
			w.checkRecovery(root)
		})
	}
}

func TestRealToolsIgnoreLeftovers(t *testing.T) {
	for _, tool := range []string{"terraform", "tofu"} {
		t.Run(tool, func(t *testing.T) {
			path := realtools.Path(t, tool)
			w := newWorld(t)
			root := w.install(w.root(), "-dialect="+tool)
			data := filepath.Join(root, ".terraform")
			w.plantLeftovers(root, filepath.Join(data, "providers"), filepath.Join(data, "modules"))
			w.Registry.ResetRequests()
			w.startProgram(root, path, "init").Succeeds()
			w.checkDownloads(0)
			w.checkRoot(root)
		})
	}
}

func TestBrokenDownloadResumes(t *testing.T) {
	for name, ranges := range map[string]bool{"by range": true, "from the start": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Registry.Inject(registrytest.Fault{
				Kind:  registrytest.KindArchive,
				Path:  "beta",
				Times: 1,
				Break: true,
				After: binarySize / 2,
			})
			if !ranges {
				w.Registry.Inject(registrytest.Fault{Kind: registrytest.KindArchive, NoRanges: true})
			}
			w.install(w.root())

			archives, whole := w.Registry.Requests().Only(registrytest.KindArchive), int64(0)
			for _, r := range w.releases {
				whole += r.Current().Size
			}
			resumed := slices.ContainsFunc(archives, func(r registrytest.Request) bool { return r.Status == 206 })
			// A client may lose a little of what was sent before the break.
			if again := archives.Bytes() - whole; resumed != ranges || ranges != (again < binarySize/2) {
				t.Errorf("resumed = %t, and %d bytes were sent twice", resumed, again)
			}
			w.checkDownloads(len(names) + 1)
		})
	}
}
