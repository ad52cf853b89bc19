package compare

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// These are inputs that have broken other programs which do this job. A shared
// lock is among the departures, and module locations are in package modules.

const binaryName = "terraform-provider-widget_v3.0.0"

// publishZip publishes the newest widget with this archive.
func (w *world) publishZip(archive registrytest.Archive) *registrytest.Published {
	return w.publish(registrytest.Release{
		Addr:      widget,
		Version:   "3.0.0",
		Platforms: []string{second},
		Archives:  map[string]registrytest.Archive{here: archive},
	})
}

func initWidget(m *machine) {
	m.need(widget)
	m.ok("init")
}

func TestOddPackages(t *testing.T) {
	cases{
		"folders in the zip": func(t *testing.T, w *world) {
			release := w.publishZip(registrytest.Archive{Files: files{binaryName: "x", "docs/": "", "docs/a.txt": "a"}})
			w.alike(func(m *machine) {
				initWidget(m)
				m.mirror()
			})
			pkg, dir := release.Current(), w.folderOf(packed(release))
			theirs, ours := w.pair(func(m *machine) {
				m.need(widget)
				m.ok("init", "-plugin-dir="+dir)
				m.Remove(".terraform")
			})
			equal(t, "their hashes", theirs.locked(), hashes.NewSet(pkg.H1))
			theirs.fails("init", "-plugin-dir="+dir)
			equal(t, "our hashes", ours.locked(), hashes.NewSet(pkg.H1, pkg.ZH))
			ours.realTool().ok("init", "-plugin-dir="+dir)
			ours.Remove(".terraform")
			ours.dropHashes("zh:")
			ours.store = ""
			ours.ok("init")
		},
		"no exec bit": func(t *testing.T, w *world) {
			w.publishZip(registrytest.Archive{Zip: stored(t, 0o644, files{binaryName: "x"})})
			theirs, ours := w.pair(func(m *machine) {
				initWidget(m)
				info, err := os.Stat(m.Path(m.slot(widget, "3.0.0") + "/" + binaryName))
				e2e.Check(t, err)
				equal(t, "it may be run", info.Mode()&0o100 != 0, !m.isReal)
			})
			equal(t, "lock and files", ours.history, theirs.history)
		},
		"two candidates for the executable": func(t *testing.T, w *world) {
			release := w.release(widget, "1.0.0")
			dir, zip := w.folderOf(w.unpacked(release)), zipName(release.Current())
			e2e.WriteFiles(
				t,
				filepath.Join(dir, w.addr(widget), "1.0.0", here),
				files{zip: string(release.Current().Zip)},
			)
			w.alike(func(m *machine) {
				m.need(widget)
				m.says(m.ok("init", "-plugin-dir="+dir), "Warning", zip, "terraform-provider-widget_v1.0.0")
			})
		},
		"a manifest in the sums": func(t *testing.T, w *world) {
			platforms := []string{here, second, third, "js_wasm"}
			w.publish(registrytest.Release{Addr: widget, Version: "3.0.0", Manifest: true, Platforms: platforms})
			w.alike(func(m *machine) {
				initWidget(m)
				equal(t, "zh hashes", len(m.locked().Only(hashes.ZH)), 5)
			})
		},
		"assets replaced after release": func(_ *testing.T, w *world) {
			release := w.publish(registrytest.Release{Addr: widget, Version: "3.0.0", Platforms: []string{here}})
			signed, stale := strings.TrimPrefix(string(release.Current().ZH), "zh:"), strings.Repeat("ab", 32)
			w.rewrite(registrytest.KindPackage, func(body string) string {
				return strings.ReplaceAll(body, signed, stale)
			})
			theirs, ours := w.pair(func(m *machine) { m.need(widget) })
			theirs.fails("init")
			ours.refuses(signed, stale, "signed")
		},
		"an expired key": func(t *testing.T, w *world) {
			key, err := registrytest.NewKey(registrytest.KeyOptions{Expired: true})
			e2e.Check(t, err)
			w.publish(registrytest.Release{Addr: widget, Version: "3.0.0", Key: key})
			w.alike(func(m *machine) {
				m.need(widget)
				m.says(m.ok("init"), "Warning", "expired")
			})
			w.publish(registrytest.Release{Addr: widget, Version: "3.0.0", Key: key, Tamper: registrytest.EditedSums})
			ours := w.ours()
			ours.need(widget)
			ours.refuses("signature")
		},
		"no key": func(_ *testing.T, w *world) {
			w.publish(registrytest.Release{Addr: widget, Version: "3.0.0", Unsigned: true})
			w.registry.MustPublish(registrytest.Release{
				Addr:     "example.com/" + widget,
				Version:  "3.0.0",
				Unsigned: true,
			})
			w.alike(func(m *machine) {
				m.need(widget)
				if w.isTofu() {
					m.says(m.ok("init"), "unsigned")
					m.Remove(".terraform", lockName)
					m.Export("OPENTOFU_ENFORCE_GPG_VALIDATION", "true")
				}
				m.fails("init")
				m.Unset("OPENTOFU_ENFORCE_GPG_VALIDATION")
				m.Configure(w.registry.CLIConfig("example.com"))
				m.need("example.com/" + widget)
				m.says(m.fails("init"), "sign")
			})
		},
	}.run(t)
}

var fileURLs = regexp.MustCompile(`(_url":\s*")https://[^/]+/`)

func TestOddServers(t *testing.T) {
	cases{
		"junk in a version list": func(t *testing.T, w *world) {
			ours := w.ours()
			want := ours.realLock(here)
			w.rewrite(registrytest.KindVersions, func(body string) string {
				listStart := regexp.MustCompile(`"versions":\s*\[`)
				return listStart.ReplaceAllString(body, `$0{"version": "v1.0.1-alpha1", "protocols": ["5.0"]},`)
			})
			status, _ := w.theirs().run("init")
			equal(t, "the real tool fails", status != 0, w.isTofu())
			contains(t, ours.ok("init"), "Warning", "v1.0.1-alpha1")
			equal(t, "lock", ours.lock(), want)
		},
		"relative URLs": func(t *testing.T, w *world) {
			var resolved atomic.Bool
			w.registry.Use(func(next http.Handler) http.Handler {
				return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
					before, file, ok := strings.Cut(r.URL.Path, "/beside/")
					if ok && strings.Contains(before, "/download/") {
						r.URL.Path, r.URL.RawPath = "/"+file, ""
						resolved.Store(true)
					}
					next.ServeHTTP(rw, r)
				})
			})
			w.rewrite(registrytest.KindPackage, func(body string) string {
				return fileURLs.ReplaceAllString(body, "${1}beside/")
			})
			w.alike(initialised)
			equal(t, "a relative URL was used", resolved.Load(), true)
		},
		"presigned URLs": func(_ *testing.T, w *world) {
			w.registry.Inject(registrytest.Fault{Kind: registrytest.KindArchive, NoRanges: true})
			w.alike(initialised)
		},
		"a registry's files behind a token": func(t *testing.T, w *world) {
			w.registry = registrytest.Start(t, registrytest.Options{Token: "s3cret", TokenForFiles: true})
			w.publish(registrytest.Release{Addr: widget, Version: "1.0.0"})
			theirs, ours := w.pair(func(m *machine) { m.need(widget) })
			contains(t, ours.fails("init"), "token")
			for _, m := range []*machine{theirs, ours} {
				m.Configure(credentials(string(w.dialect.DefaultHost()), "s3cret"))
			}
			theirs.fails("init")
			lacks(t, ours.ok("init", "-verbose"), "s3cret")
		},
		"a mirror's archives behind a token": func(t *testing.T, w *world) {
			static := http.FileServer(http.Dir(w.folderOf(w.indexed(listH1, w.mirrored()...))))
			elsewhere := w.serve(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
				equal(t, "what another origin is sent", r.Header.Get("Authorization"), "")
				static.ServeHTTP(rw, r)
			}))
			url := w.serve(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
				switch {
				case r.Header.Get("Authorization") != "Bearer s3cret":
					rw.WriteHeader(http.StatusUnauthorized)
				case strings.Contains(r.URL.Path, "provider-gadget"):
					http.Redirect(rw, r, elsewhere+r.URL.Path[1:], http.StatusFound)
				default:
					static.ServeHTTP(rw, r)
				}
			}))
			theirs, ours := w.pair(func(m *machine) {
				m.Configure(credentials(url, "s3cret") + installation(networkMirror(url)))
			})
			theirs.fails("init")
			ours.ok("init")
		},
		"archives behind a password in .netrc": func(t *testing.T, w *world) {
			w.registry.Use(func(next http.Handler) http.Handler {
				return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
					_, password, _ := r.BasicAuth()
					if password != "s3cret" && registrytest.KindOf(r) == registrytest.KindArchive {
						rw.WriteHeader(http.StatusUnauthorized)
						return
					}
					next.ServeHTTP(rw, r)
				})
			})
			ours := w.ours()
			ours.fails("init")
			netrc := fmt.Sprintf("machine %s login me password s3cret\n", w.registry.Host())
			e2e.WriteFiles(t, ours.Home, files{".netrc": netrc})
			ours.ok("init")
		},
		"rate limits": func(t *testing.T, w *world) {
			addr := string(w.registry.Host()) + "/" + widget // found by discovery
			w.registry.MustPublish(registrytest.Release{Addr: addr, Version: "1.0.0"})
			ours := w.ours()
			ours.need(addr)
			want := ours.realLock(here)
			kinds := []registrytest.Kind{
				registrytest.KindDiscovery, registrytest.KindVersions, registrytest.KindPackage,
				registrytest.KindSums, registrytest.KindSignature, registrytest.KindArchive,
			}
			for _, kind := range kinds {
				w.registry.Inject(registrytest.Fault{
					Kind:       kind,
					Times:      1,
					Status:     http.StatusTooManyRequests,
					RetryAfter: "0",
				})
			}
			equal(t, "requests", len(w.requests(func() { ours.ok("init") })), 2*len(kinds))
			equal(t, "lock", ours.lock(), want)
		},
		"a mirror-only network": func(t *testing.T, w *world) {
			origin := registrytest.Start(t, registrytest.Options{})
			release := origin.MustPublish(registrytest.Release{
				Addr:    string(origin.Host()) + "/" + widget,
				Version: "1.0.0",
			})
			dir := w.folderOf(packed(release))
			w.alike(func(m *machine) {
				m.Configure(installation(folderMirror(dir), direct(fmt.Sprintf(`exclude = ["%s/*/*"]`, origin.Host()))))
				m.need(release.Addr.String(), gadget)
				m.ok("init")
			})
			equal(t, "requests to the excluded host", len(origin.Requests()), 0)
		},
		"hashes from the registry": func(t *testing.T, w *world) {
			release := w.publish(registrytest.Release{Addr: widget, Version: "3.0.0", ReportHashes: true})
			ours := w.ours()
			initWidget(ours)
			want := ours.realLock(here)
			if w.isTofu() {
				want = ours.realLock(here, second, third)
			}
			equal(t, "lock", ours.lock(), want)
			ours.realTool().ok("init")
			equal(t, "lock after the real init", ours.lock(), want)

			// A claim is no fact: a mirror's index gets the hash of the bytes.
			truth, claim := string(release.Packages[second].H1), string(w.release(extra, "1.0.0").Current().H1)
			w.rewrite(registrytest.KindPackage, func(body string) string {
				return strings.ReplaceAll(body, truth, claim)
			})
			ours.Remove(lockName)
			ours.ok("init")
			equal(t, "downloads", w.downloads(func() { ours.ok("lock", "-platform="+second) }), 1)
			contains(t, ours.lock(), truth)
		},
	}.run(t)
}

func TestOddConfigurations(t *testing.T) {
	scripts{
		"letter case": func(m *machine) {
			m.write(files{
				"main.tf":   e2e.Requiring("Acme/Widget") + e2e.Calling("a", "./a"),
				"a/main.tf": e2e.Requiring(widget + " < 2"),
			})
			m.ok("init")
			equal(m.t, "entries", strings.Count(m.lock(), "provider "), 1)
		},
		"normal form": func(m *machine) {
			m.need(widget + " < 4.21")
			m.ok("init")
			contains(m.t, m.lock(), `"< 4.21.0"`)
		},
		"a contradictory prerelease": func(m *machine) {
			m.publish(registrytest.Release{Addr: widget, Version: "2.0.1-a"})
			m.write(files{
				"main.tf":   e2e.Calling("pins", "./a") + e2e.Calling("bans", "./b"),
				"a/main.tf": e2e.Requiring(widget + " 2.0.1-a"),
				"b/main.tf": e2e.Requiring(widget + " != 2.0.1-a"),
			})
			downloads := m.downloads(func() {
				m.says(m.fails("init"), "module.pins", "module.bans", "a/main.tf:3", "b/main.tf:3")
			})
			equal(m.t, "downloads", downloads, 0)
		},
		"a provider for tests only": func(m *machine) {
			m.write(files{"tests/a.tftest.hcl": runOf("./setup"), "setup/main.tf": e2e.Requiring(extra)})
			m.ok("init")
			contains(m.t, m.lock(), extra)
		},
		"a variable in a mirror's path": func(m *machine) {
			e2e.WriteFiles(m.t, filepath.Join(m.Home, "m"), packed(m.mirrored()...))
			m.Configure(installation(folderMirror("$HOME/m")))
			m.says(m.fails("init"), "$HOME/m", "does not exist", "not expanded")
		},
	}.run(t)
}

func TestUnderscores(t *testing.T) {
	inBoth(t, func(t *testing.T, w *world) {
		w.publish(registrytest.Release{Addr: "my_org/x", Version: "1.0.0"})
		theirs, ours := w.pair(func(m *machine) { m.need(w.addr("my_org/x")) })
		theirs.fails("init")
		ours.ok("init")
		contains(t, ours.lock(), w.addr("my_org/x"))
		ours.write(files{"main.tf": strings.Replace(e2e.Requiring(w.addr("org/x")), "org/x\"", "org/my_x\"", 1)})
		contains(t, ours.fails("init"), "type", `"my_x"`, "main.tf:3")
	})
}

func TestPluginCacheAsMirror(t *testing.T) { inBoth(t, testPluginCacheAsMirror) }

func testPluginCacheAsMirror(t *testing.T, w *world) {
	content := w.unpacked(w.mirrored()...)
	theirs, ours := w.pair(func(m *machine) {
		dir := filepath.Join(m.Home, "cache")
		e2e.WriteFiles(t, dir, content)
		m.Configure(fmt.Sprintf("plugin_cache_dir = %q\n", dir) + installation(folderMirror(dir)))
	})
	theirs.fails("init")
	for range 2 { // without a lock, and with one
		ours.ok("init")
		equal(t, "the mirror", tree(t, filepath.Join(ours.Home, "cache")), content)
		equal(t, "installed files", len(ours.installed()), 2)
		ours.Remove(".terraform")
	}
	e2e.WriteFiles(t, filepath.Join(ours.Home, "cache"), w.unpacked(w.otherBuild("1.0.0")))
	contains(t, ours.fails("init"), "checksum mismatch")
}
