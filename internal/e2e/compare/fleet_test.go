package compare

import (
	"bytes"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// startServer runs "tfdeps serve" with the certificate that the clients trust.
// Stop checks that it ends cleanly, and returns its log.
func (m *machine) startServer(args ...string) (url string, stop func() string) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	e2e.Check(m.t, err)
	m.write(files{"key.pem": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))})

	serve := []string{"serve", "-json", "-listen=127.0.0.1:0", "-tls-cert=" + m.CertFile(), "-tls-key=key.pem"}
	cmd := m.command(append(serve, args...)...)
	var log bytes.Buffer
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	e2e.Check(m.t, err)
	e2e.Check(m.t, cmd.Start())
	wait := sync.OnceValue(cmd.Wait)
	m.t.Cleanup(func() { _ = wait() }) // the test's context has killed it by then
	stop = func() string {
		_ = cmd.Process.Signal(os.Interrupt)
		if err := wait(); err != nil {
			m.t.Errorf("serve: %v\n%s", err, &log)
		}
		return log.String()
	}
	var started struct{ URL string }
	if err := json.NewDecoder(stdout).Decode(&started); err != nil || started.URL == "" {
		m.t.Fatalf("serve did not start: %v\n%s", err, stop())
	}
	return started.URL, stop
}

// fleet has real terraforms and one tofu install widget and gadget at once.
func (w *world) fleet(terraforms int, config string) {
	var wg sync.WaitGroup
	for i := range terraforms + 1 {
		m := w.theirs()
		m.Configure(config)
		m.need(w.addr(widget), w.addr(gadget))
		cmd := m.command("init")
		if i == 0 {
			cmd.Path = realtools.Path(w.t, "tofu")
		}
		wg.Go(func() {
			if out, err := cmd.CombinedOutput(); err != nil {
				w.t.Errorf("%s init: %v\n%s", cmd.Path, err, out)
			}
		})
		defer func() {
			contains(w.t, m.lock(), string(w.release(widget, "2.0.0").Current().H1))
			contains(w.t, m.lock(), string(w.release(gadget, "1.1.0").Current().H1))
		}()
	}
	wg.Wait()
}

func TestFleet(t *testing.T) {
	t.Parallel()
	w := newWorld(t, provider.Terraform)
	server := w.ours()
	server.Export("TFDEPS_DIALECT", "")
	url, stop := server.startServer("-ttl=1ms", "packages")
	equal(t, "downloads from the origin", w.downloads(func() { w.fleet(16, installation(networkMirror(url))) }), 2)
	w.registry.Close()
	w.fleet(16, installation(networkMirror(url)))
	stop()

	url, stop = server.startServer("-offline", "packages")
	w.fleet(1, installation(networkMirror(url)))
	stop()
	w.fleet(1, installation(folderMirror(server.Path("packages"))))
}

func TestServeWithAToken(t *testing.T) {
	inBoth(t, func(t *testing.T, w *world) {
		server := w.ours()
		server.Export("TFDEPS_DIALECT", "")
		server.write(files{"token": "s3cret\r\n"})
		url, stop := server.startServer("-token-file=token")
		theirs, ours := w.pair(func(m *machine) {
			m.Configure(credentials(url, "wrong") + installation(networkMirror(url)))
			m.says(m.fails("init"), "401", "credentials")
		})
		equal(t, "requests to the origin", len(w.registry.Requests()), 0)
		for _, m := range []*machine{theirs, ours} {
			m.Configure(credentials(url, "s3cret") + installation(networkMirror(url)))
			m.ok("init")
		}
		equal(t, "installed files", ours.installed(), theirs.installed())
		equal(t, "lock", ours.lock(), theirs.lock())
		lacks(t, stop(), "s3cret")
	})
}

func TestTerraformReadsOCIThroughServe(t *testing.T) {
	t.Parallel()
	w := newWorld(t, provider.Terraform)
	r := w.publishOCI()
	theirs := w.theirs()
	theirs.need(widget+" 1.0.0", gadget+" 1.0.0")
	want := theirs.realLock(here)
	theirs.write(files{lockName: want})
	w.registry.Close()

	server := w.ours()
	server.Export("TFDEPS_DIALECT", "")
	server.Configure(r.CLIConfig() + installation(ociMirror(r)))
	url, stop := server.startServer()
	theirs.Configure(installation(networkMirror(url)))
	theirs.ok("init")
	equal(t, "lock", theirs.lock(), want)
	equal(t, "installed files", len(theirs.installed()), 2)
	lacks(t, stop(), `"ERROR"`)
}

func TestAirGap(t *testing.T) {
	inBoth(t, func(t *testing.T, w *world) {
		outside, inside := w.ours(), w.ours()
		outside.ok("lock")
		outside.mirror("-platform="+here, "-platform="+second)
		e2e.Check(t, os.CopyFS(inside.Path("copy"), os.DirFS(outside.Path("out"))))
		swapped := w.addr(widget) + "/" + zipName(w.release(widget, "1.1.0").Current())
		other := w.otherBuild("1.1.0").Current()

		equal(t, "requests", len(w.requests(func() {
			contains(t, inside.ok("mirror", "-verify", "copy"), "4 packages", "4 unproven", "0 findings")
			inside.write(files{"copy/" + swapped: string(other.Zip)})
			out := inside.exits(2, "mirror", "-verify", "copy")
			contains(t, out, swapped)
			lacks(t, out, "terraform-provider-gadget", second+".zip")
			inside.write(files{lockName: outside.lock()})
			contains(t, inside.fails("init", "-offline", "-plugin-dir=copy"), widget, string(other.ZH))
		})), 0)
	})
}

func TestPruneMirror(t *testing.T) {
	inBoth(t, func(t *testing.T, w *world) {
		theirs, ours := w.pair(func(m *machine) {
			m.need(widget + " 1.0.0")
			m.ok("providers", "lock")
		})
		theirs.mirror()
		ours.mirror()
		ours.need(widget, gadget)
		ours.mirror("-lock-file=false")
		before := tree(t, ours.Path("out"))
		plan := ours.ok("mirror", "-prune", "-dry-run", "out")
		contains(t, plan, "Would remove 2 releases", widget+" 2.0.0", gadget+" 1.1.0")
		equal(t, "the mirror after a dry run", tree(t, ours.Path("out")), before)
		ours.ok("mirror", "-prune", "out")
		equal(t, "the pruned mirror", tree(t, ours.Path("out"), ".json", ".zip"), tree(t, theirs.Path("out")))
		for name := range tree(t, ours.Path("out")) {
			if strings.Contains(name, "gadget") || strings.Contains(name, "2.0.0") {
				t.Errorf("%s is left", name)
			}
		}
		w.registry.Inject(registrytest.Fault{Status: 500})
		contains(t, ours.ok("mirror", "-verify", "out"), "1 package", "0 findings")
		ours.Remove(lockName)
		ours.fails("mirror", "-prune", "out")
	})
}
