package install_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

var (
	widget  = provider.Addr{Host: "registry.terraform.io", Namespace: "acme", Type: "widget"}
	v1      = provider.Version{Major: 1}
	linux   = provider.Platform{OS: "linux", Arch: "amd64"}
	darwin  = provider.Platform{OS: "darwin", Arch: "arm64"}
	windows = provider.Platform{OS: "windows", Arch: "amd64"}
)

func ref(p provider.Platform) provider.Ref {
	return provider.Ref{Addr: widget, Version: v1, Platform: p}
}

// A world is a registry with widget 1.0.0, and a store. Each job is a new
// Installer with a new registry client, as in a new process.
type world struct {
	*testing.T
	reg     *registrytest.Registry
	release *registrytest.Published
	opts    install.Options
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := &world{T: t, reg: registrytest.Start(t, registrytest.Options{})}
	w.opts = install.Options{Verifier: verify.New(verify.Options{}), Cache: cache.Open(t.TempDir()), Platform: linux}
	w.release = w.publish(registrytest.Release{})
	return w
}

func (w *world) publish(r registrytest.Release) *registrytest.Published {
	if r.Addr == "" {
		r.Addr = widget.String()
	}
	if r.Version == "" {
		r.Version = v1.String()
	}
	if r.Platforms == nil {
		r.Platforms = []string{linux.String(), darwin.String(), windows.String()}
	}
	r.Manifest = true
	return w.reg.MustPublish(r)
}

func (w *world) registry() provider.Source {
	return registry.New(registry.Options{HTTPClient: w.reg.Client(), Retries: -1})
}

func (w *world) job() *install.Installer {
	w.Helper()
	opts := w.opts
	if opts.Source == nil {
		opts.Source = w.registry()
	}
	in, err := install.New(opts)
	w.check(err)
	w.Cleanup(func() { w.check(in.Close()) })
	w.reg.ResetRequests()
	return in
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// request asks for widget, locked at 1.0.0 if there are hashes.
func request(locked ...hashes.Hash) install.Request {
	req := install.Request{Requirements: provider.Requirements{{Addr: widget}}}
	if len(locked) > 0 {
		req.Lock = &lockfile.File{Providers: map[provider.Addr]lockfile.Entry{widget: {Version: v1, Hashes: locked}}}
	}
	return req
}

// install installs into a new folder, and returns the outcome for widget.
func (w *world) install(req install.Request) (install.Provider, hashes.Set) {
	w.Helper()
	return w.installIn(w.TempDir(), req)
}

func (w *world) installIn(dir string, req install.Request) (install.Provider, hashes.Set) {
	w.Helper()
	result, err := w.job().Install(w.Context(), dir, req)
	w.check(err)
	p := result.Providers[0]
	if h1, err := hashes.Dir(w.Context(), p.Dir); err != nil || h1 != p.Platforms[0].H1 {
		w.Fatalf("the slot hashes to %s (%v), and the result says %s", h1, err, p.Platforms[0].H1)
	}
	return p, result.Lock.Providers[widget].Hashes
}

func (w *world) h1(p provider.Platform) hashes.Hash { return w.release.Packages[p.String()].H1 }
func (w *world) zh(p provider.Platform) hashes.Hash { return w.release.Packages[p.String()].ZH }

// full is the entry that installing from the registry gives.
func (w *world) full() hashes.Set { return w.release.ZH.With(w.h1(linux)) }

func (w *world) wantArchives(want int) {
	w.Helper()
	if got := w.reg.Requests().Count(registrytest.KindArchive); got != want {
		w.Errorf("%d archives were downloaded, want %d", got, want)
	}
}

func (w *world) wantNoRequest() {
	w.Helper()
	if got := w.reg.Requests(); len(got) > 0 {
		w.Errorf("%d requests were made, the first for %s", len(got), got[0].Path)
	}
}

func (w *world) wantHashes(got, want hashes.Set) {
	w.Helper()
	if len(got) != len(want) || len(got.Without(want...)) > 0 {
		w.Errorf("got the hashes %v, want %v", got, want)
	}
}

func (w *world) wantMismatch(err error, cause provider.MismatchCause) {
	w.Helper()
	e, ok := errors.AsType[*provider.ChecksumError](err)
	if !ok || e.Cause != cause || !errors.Is(err, provider.ErrUntrusted) {
		w.Errorf("got %v, want a mismatch with the cause %q", err, cause)
	}
}

func (w *world) write(path string, data []byte, mode os.FileMode) {
	w.Helper()
	w.check(os.MkdirAll(filepath.Dir(path), 0o777))
	w.check(os.WriteFile(path, data, mode))
}

// packedMirror returns a folder with a release's zips, and makes it the source.
func (w *world) packedMirror(release *registrytest.Published) string {
	dir := w.TempDir()
	for _, p := range release.Packages {
		w.write(filepath.Join(dir, widget.String(), p.Ref.Filename()), p.Zip, 0o644)
	}
	w.opts.Source = mirror.NewFilesystem(dir)
	return dir
}

// unpackedMirror makes the source a folder with one package, and returns its top.
func (w *world) unpackedMirror(mode os.FileMode) string {
	dir := w.TempDir()
	w.write(filepath.Join(ref(linux).Slot(dir), "terraform-provider-widget"), []byte("unpacked"), mode)
	w.opts.Source = mirror.NewFilesystem(dir)
	return dir
}
