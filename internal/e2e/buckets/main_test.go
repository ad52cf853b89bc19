//go:build unix

package buckets

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/provider"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// newMachine returns one with dummy keys, on which nothing looks for instance metadata.
func newMachine(t *testing.T, dialect provider.Dialect) *e2e.Machine {
	m := e2e.NewMachine(t, e2e.Options{Dialect: dialect})
	m.Export("AWS_EC2_METADATA_DISABLED", "true")
	m.Export("AWS_ACCESS_KEY_ID", "dummy")
	m.Export("AWS_SECRET_ACCESS_KEY", "dummy")
	m.Export("GOOGLE_OAUTH_ACCESS_TOKEN", "dummy")
	m.Export("GCE_METADATA_HOST", strings.TrimPrefix(serve(t, http.NotFoundHandler()), "http://"))
	m.Export("TFDEPS_DIALECT", string(dialect))
	return &m
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// filesBelow returns contents by name, without the folders .hg.
func filesBelow(m *e2e.Machine, dir string) map[string]string {
	found := map[string]string{}
	m.Must(fs.WalkDir(os.DirFS(m.Path(dir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".hg" {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			found[name] = m.Read(filepath.Join(dir, name))
		}
		return err
	}))
	return found
}

// installed returns the files of the calls' packages.
func installed(m *e2e.Machine) map[string]string {
	found := filesBelow(m, ".terraform/modules")
	for name := range found {
		if !strings.Contains(name, "/") {
			delete(found, name)
		}
	}
	return found
}

// alike checks that tfdeps installs what the real tool does, and that the real tool can plan with it.
func alike(m *e2e.Machine) {
	m.Helper()
	m.Script(0, m.Tool()+" get")
	want := installed(m)
	m.Remove(".terraform")
	m.Script(0, "tfdeps init")
	equal(m, installed(m), want)
	m.Script(0, m.Tool()+" plan")
}

func equal[T any](m *e2e.Machine, got, want T) {
	m.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		m.Errorf("(-want +got):\n%s", diff)
	}
}
