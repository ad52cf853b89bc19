package compare

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// callModule gives the root a call of a registry module, beside its providers.
func (w *world) callModule() func(m *machine) {
	w.publishModule(w.addr("acme/net/any"), "1.0.0", files{"main.tf": "# net\n"})
	return func(m *machine) { m.write(files{"net.tf": `module "net" { source = "acme/net/any" }`}) }
}

func isArchive(r *http.Request) bool {
	kind := registrytest.KindOf(r)
	return kind == registrytest.KindArchive || kind == registrytest.KindModuleArchive
}

// intercept has answer see each request first. It reports whether it has answered.
func (w *world) intercept(answer func(rw http.ResponseWriter, r *http.Request, next http.Handler) bool) {
	w.registry.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if !answer(rw, r, next) {
				next.ServeHTTP(rw, r)
			}
		})
	})
}

// throttle has the registry answer 429 past 30 requests in a second.
func (w *world) throttle() {
	var mu sync.Mutex
	counts := map[int64]int{}
	w.intercept(func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		mu.Lock()
		defer mu.Unlock()
		second := time.Now().Unix()
		counts[second]++
		if counts[second] > 30 {
			rw.WriteHeader(http.StatusTooManyRequests)
		}
		return counts[second] > 30
	})
}

func (w *world) bothInstall(setUp func(m *machine)) (output string) {
	theirs, ours := w.pair(setUp)
	theirs.ok("init")
	output = ours.ok("init")
	equal(w.t, "lock", ours.lock(), theirs.lock())
	equal(w.t, "files", tree(w.t, ours.Path(".terraform"), ".tf"), tree(w.t, theirs.Path(".terraform"), ".tf"))
	return output
}

func TestRealServicesAndMachines(t *testing.T) {
	cases{
		"archives are always gzip-encoded": func(_ *testing.T, w *world) {
			w.intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) bool {
				if !isArchive(r) {
					return false
				}
				reply := httptest.NewRecorder()
				next.ServeHTTP(reply, r)
				rw.Header().Set("Content-Encoding", "gzip")
				encoder := gzip.NewWriter(rw)
				_, _ = reply.Body.WriteTo(encoder)
				_ = encoder.Close()
				return true
			})
			w.bothInstall(w.callModule())
		},
		"signed URLs have expired": func(t *testing.T, w *world) {
			m := w.ours()
			w.callModule()(m)
			m.need(gadget)
			for _, kind := range []registrytest.Kind{registrytest.KindArchive, registrytest.KindModuleArchive} {
				w.registry.Inject(registrytest.Fault{Kind: kind, Times: 1, Status: http.StatusForbidden})
			}
			log := w.requests(func() { m.ok("init") })
			equal(t, "package requests", log.Count(registrytest.KindPackage), 2)
			equal(t, "location requests", log.Count(registrytest.KindModuleLocation), 2)
		},
		"a signed URL expires before a broken download resumes": func(t *testing.T, w *world) {
			var asked atomic.Int32
			w.registry.Inject(registrytest.Fault{Kind: registrytest.KindArchive, Times: 1, Break: true, After: 50})
			w.intercept(func(rw http.ResponseWriter, r *http.Request, _ http.Handler) bool {
				if registrytest.KindOf(r) == registrytest.KindPackage {
					asked.Add(1)
				}
				expired := r.Header.Get("Range") != "" && asked.Load() == 1
				if expired {
					rw.WriteHeader(http.StatusUnauthorized)
				}
				return expired
			})
			m := w.ours()
			m.need(gadget)
			m.ok("init")
			equal(t, "package requests", asked.Load(), 2)
		},
		"a provider's zip has absolute names": func(_ *testing.T, w *world) {
			content := files{"/terraform-provider-gadget": "x", "/docs/a.tf": "a", "C:/b.tf": "b"}
			archives := map[string]registrytest.Archive{here: {Files: content}}
			w.publish(registrytest.Release{Addr: gadget, Version: "1.1.0", Archives: archives})
			w.bothInstall(func(m *machine) { m.need(gadget) })
		},
		"a colleague's init under the umask 002": func(_ *testing.T, w *world) {
			m := w.ours()
			w.callModule()(m)
			m.need(gadget)
			// The colleague is in the group, so the group must have each of the owner's rights.
			lacking := `find .terraform .terraform.lock.hcl ! -perm -g+rw -o -perm -u+x ! -perm -g+x`
			m.Script(0, fmt.Sprintf(`umask 002 && tfdeps init && ! %s | grep . && %q init -upgrade`, lacking, w.tool))
		},
		"lock of 25 providers at 30 requests a second": func(t *testing.T, w *world) {
			m := w.ours()
			var names []string
			for i := range 25 {
				names = append(names, fmt.Sprint("acme/p", i))
				w.publish(registrytest.Release{Addr: names[i], Version: "1.0.0"})
			}
			m.need(names...)
			w.throttle()
			m.ok("lock")
			equal(t, "providers", strings.Count(m.Read(".terraform.lock.hcl"), "provider \""), 25)
		},
		"the release is replaced when its URL expires": func(t *testing.T, w *world) {
			w.intercept(func(rw http.ResponseWriter, r *http.Request, _ http.Handler) bool {
				if isArchive(r) {
					other := registrytest.Archive{Files: files{"terraform-provider-gadget": "other"}}
					archives := map[string]registrytest.Archive{here: other}
					w.publish(registrytest.Release{Addr: gadget, Version: "1.1.0", Archives: archives})
					rw.WriteHeader(http.StatusForbidden)
				}
				return isArchive(r)
			})
			m := w.ours()
			m.need(gadget)
			contains(t, m.fails("init"), "now gives")
		},
		"30 requests a second": func(t *testing.T, w *world) {
			m := w.ours()
			for i := range 25 {
				name := fmt.Sprintf("acme/m%d/any", i)
				w.publishModule(w.addr(name), "1.0.0", files{"main.tf": ""})
				m.write(files{fmt.Sprint(i, ".tf"): fmt.Sprintf(`module "m%d" { source = %q }`, i, name)})
			}
			w.throttle()
			m.ok("init")
			equal(t, "modules", len(tree(t, m.Path(".terraform/modules"), ".tf")), 25)
		},
		"faults in the CLI configuration": func(t *testing.T, w *world) {
			out := w.bothInstall(func(m *machine) {
				e2e.WriteFiles(t, m.Home, files{
					".terraform.d/a.tfrc": w.registry.CLIConfig(),
					".terraform.d/b.tfrc": "disable_checkpoint = yes",
					".terraform.d/c.tfrc": installation(method("unknown"), direct()),
				})
				m.Remove(m.ConfigFile())
				m.Must(os.Mkdir(m.ConfigFile(), 0o777))
			})
			contains(t, out, "Warning", ".terraformrc", "b.tfrc:1", "c.tfrc:2")
		},
	}.run(t)
}
