//go:build unix

package serving

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// publish makes a release of acme/widget with one archive of about 60 kB.
func publish(m e2e.Machine, version string) (path string, pkg registrytest.Package) {
	noise := make([]byte, 60_000)
	_, _ = rand.Read(noise)
	archive := registrytest.Archive{Files: map[string]string{"terraform-provider-widget": string(noise)}}
	pkg = m.Registry.MustPublish(registrytest.Release{
		Addr: "acme/widget", Version: version, Archives: map[string]registrytest.Archive{"linux_amd64": archive},
	}).Packages["linux_amd64"]
	return pkg.Ref.Addr.String() + "/" + pkg.Ref.Filename(), pkg
}

func (s *server) wantArchive(path, token string, pkg registrytest.Package) {
	s.Helper()
	if s.want(http.StatusOK, path, token) != string(pkg.Zip) {
		s.Errorf("%s is not the archive", path)
	}
}

// askAll has each server asked for every archive, by clients that start at different ones.
func askAll(servers []*server, paths []string, packages []registrytest.Package) {
	var wg sync.WaitGroup
	for client := range 2 * len(servers) {
		wg.Go(func() {
			for i := range paths {
				n := (i + client) % len(paths)
				servers[client%len(servers)].wantArchive(paths[n], "", packages[n])
			}
		})
	}
	wg.Wait()
}

func publishMany(m e2e.Machine) (paths []string, packages []registrytest.Package) {
	for i := range 8 {
		path, pkg := publish(m, fmt.Sprintf("1.%d.0", i))
		paths, packages = append(paths, path), append(packages, pkg)
	}
	return paths, packages
}

// startReplicas gives each process a store of its own, as on a machine of its own.
func startReplicas(m e2e.Machine, args ...string) (servers []*server) {
	for i := range 3 {
		m.Export("TFDEPS_CACHE_DIR", m.Path(fmt.Sprint("store", i)))
		servers = append(servers, startServer(m, args...))
	}
	return servers
}

func TestReplicasDownloadOnce(t *testing.T) {
	t.Parallel()
	m := e2e.NewMachine(t, e2e.Options{})
	paths, packages := publishMany(m)
	askAll(startReplicas(m, "shared"), paths, packages)
	if n := m.Registry.Requests().Count(registrytest.KindArchive); n != len(paths) {
		t.Errorf("there were %d downloads of %d archives", n, len(paths))
	}
	m.Script(0, "tfdeps mirror -verify shared")
}

func TestReplicasEvictUnderLoad(t *testing.T) {
	t.Parallel()
	m := e2e.NewMachine(t, e2e.Options{})
	paths, packages := publishMany(m)
	servers := startReplicas(m, "-max-size=150kB", "shared")
	for range 3 {
		askAll(servers, paths, packages)
	}
	servers[0].await("two archives in the folder", func() bool {
		zips, err := filepath.Glob(m.Path("shared/*/*/*/*.zip"))
		return err == nil && len(zips) <= 2
	})
	for _, s := range servers {
		s.stop()
		if log := s.logged(); strings.Contains(log, `"WARN"`) {
			t.Errorf("a replica complained:\n%s", log)
		}
	}
	m.Script(0, "tfdeps mirror -verify shared")
}

// holdDownload makes the registry's first download wait until it is let go on.
func holdDownload(m e2e.Machine) (arrived <-chan struct{}, resume func()) {
	began, resumed := make(chan struct{}), make(chan struct{})
	first := make(chan bool, 1)
	first <- true
	close(first)
	m.Registry.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if registrytest.KindOf(r) == registrytest.KindArchive && <-first {
				close(began)
				<-resumed
			}
			next.ServeHTTP(w, r)
		})
	})
	resume = sync.OnceFunc(func() { close(resumed) })
	m.Cleanup(resume)
	return began, resume
}

func TestKilledReplicaHoldsNothingUp(t *testing.T) {
	t.Parallel()
	m := e2e.NewMachine(t, e2e.Options{})
	paths, packages := publishMany(m)
	servers := startReplicas(m, "-max-size=100kB", "shared")
	arrived, _ := holdDownload(m)
	var wg sync.WaitGroup
	wg.Go(func() { _, _, _ = servers[0].fetch(paths[0], "") })
	<-arrived
	m.Must(servers[0].cmd.Process.Kill())
	_ = servers[0].wait()
	wg.Wait()

	servers[1].wantArchive(paths[0], "", packages[0])
	servers[2].wantArchive(paths[1], "", packages[1])
	servers[2].await("the eviction of what the dead replica had in use", func() bool {
		zips, err := filepath.Glob(m.Path("shared/*/*/*/*.zip"))
		return err == nil && len(zips) == 1 && zips[0] == m.Path("shared/"+paths[1])
	})
}

// newCertificate returns a certificate for loopback, and a client that trusts no other.
func newCertificate(m e2e.Machine) (tls.Certificate, *http.Client) {
	public, private, err := ed25519.GenerateKey(nil)
	m.Must(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	m.Must(err)
	parsed, err := x509.ParseCertificate(der)
	m.Must(err)
	roots := x509.NewCertPool()
	roots.AddCert(parsed)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, &http.Client{Transport: transport}
}

func TestReload(t *testing.T) {
	t.Parallel()
	m := e2e.NewMachine(t, e2e.Options{})
	path, pkg := publish(m, "1.0.0")
	m.Write("token", "first-secret\n")
	m.Write("policy.hcl", "policy {}\n")
	s := startServer(m, "-token-file=token", "-policy=policy.hcl", "mirror")

	arrived, resume := holdDownload(m)
	var wg sync.WaitGroup
	old := *s
	wg.Go(func() { old.wantArchive(path, "first-secret", pkg) })
	<-arrived
	certificate, client := newCertificate(m)
	writeCertificate(m, certificate)
	m.Write("token", "\ufeffsecond-secret\r\n")
	s.signal(syscall.SIGHUP, "reloaded the settings")
	resume()
	wg.Wait()
	s.client = client
	s.want(http.StatusUnauthorized, path, "first-secret")
	s.wantArchive(path, "second-secret", pkg)

	// One faulty file keeps the sound changes to the others out too.
	const denial = "policy {\n  deny = [\"acme/widget\"]\n}\n"
	for name, fault := range map[string]string{"token": "", "policy.hcl": "policy {", "key.pem": "garbage"} {
		other, _ := newCertificate(m)
		writeCertificate(m, other)
		m.Write("token", "third-secret")
		m.Write("policy.hcl", denial)
		m.Write(name, fault)
		s.signal(syscall.SIGHUP, "the old settings stay")
		s.wantArchive(path, "second-secret", pkg)
	}

	writeCertificate(m, certificate)
	m.Write("token", "second-secret")
	m.Write("policy.hcl", denial)
	s.signal(syscall.SIGHUP, "reloaded the settings")
	s.want(http.StatusForbidden, path, "second-secret")
	s.wantMetrics("second-secret", map[string]int{
		`reloads_total{result="ok"}`: 2, `reloads_total{result="error"}`: 3, "last_reload_successful": 1,
		`refusals_total{reason="token"}`: 1, `refusals_total{reason="policy"}`: 1,
		`cache_hits_total{kind="provider"}`: 4, `cache_misses_total{kind="provider"}`: 1,
		`upstream_bytes_total{kind="provider"}`: len(pkg.Zip),
	})
	if page := s.want(http.StatusOK, "metrics", "second-secret"); strings.Contains(page, "widget") {
		t.Errorf("the metrics name a provider:\n%s", page)
	}
	s.stop()
	if log := s.logged(); strings.Contains(log, "-secret") {
		t.Errorf("the log has a token:\n%s", log)
	}
}

func TestDrain(t *testing.T) {
	t.Parallel()
	m := e2e.NewMachine(t, e2e.Options{})
	path, pkg := publish(m, "1.0.0")
	s := startServer(m, "-drain=1h", "mirror")
	s.want(http.StatusOK, "readyz", "")
	s.signal(syscall.SIGTERM, "shutting down")
	s.want(http.StatusServiceUnavailable, "readyz", "")
	s.wantArchive(path, "", pkg)
}

func TestBadFlags(t *testing.T) {
	t.Parallel()
	m := e2e.NewMachine(t, e2e.Options{})
	m.Script(1, "tfdeps serve -max-size=0", "above zero")
	m.Script(1, "tfdeps serve -max-size=lots", "-max-size")
	m.Script(1, "tfdeps serve -max-size=1GB -offline .", "leave out -max-size")
}

func TestDeniedVersionIsNotListed(t *testing.T) {
	t.Parallel()
	m := e2e.NewMachine(t, e2e.Options{})
	publish(m, "1.0.0")
	denied, _ := publish(m, "2.0.0")
	m.Write("policy.hcl", "policy {\n  deny = [\"acme/widget@2.0.0\"]\n}\n")
	s := startServer(m, "-policy=policy.hcl", "mirror")
	index := s.want(http.StatusOK, "registry.terraform.io/acme/widget/index.json", "")
	if !strings.Contains(index, "1.0.0") || strings.Contains(index, "2.0.0") {
		t.Errorf("the index is %s", index)
	}
	s.want(http.StatusForbidden, denied, "")
}
