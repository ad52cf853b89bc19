//go:build unix

package airgap

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const moduleLock = ".terraform.modules.lock.hcl"

// A site is a machine that reaches the origins: a registry, and one git repository over HTTP.
type site struct {
	e2e.Machine
	// repo is the same machine, working in the repository.
	repo      e2e.Machine
	gitServer *httptest.Server
	// gitRequests counts all requests to gitServer, and gitFetches those that are more than a list of refs.
	gitRequests, gitFetches atomic.Int64
	mirror                  string
}

// newSite returns a site whose repository has the tag v1.0.0, and one more commit on main.
func newSite(t *testing.T, dialect provider.Dialect) *site {
	s := &site{Machine: e2e.NewMachine(t, e2e.Options{Dialect: dialect})}
	s.mirror = filepath.Join(s.Home, "mirror")
	s.Export("MIRROR", s.mirror)
	s.repo = s.Machine
	s.repo.Dir = filepath.Join(s.Home, "repos", "net.git")
	s.repo.Write("main.tf", output("one"))
	s.repo.Write("sub/main.tf", output("sub"))
	s.repo.Write("run.sh", "#!/bin/sh\n")
	s.Must(os.Chmod(s.repo.Path("run.sh"), 0o755))
	s.Must(os.Symlink("../run.sh", s.repo.Path("sub/run.sh")))
	s.Must(os.Symlink("sub", s.repo.Path("alias")))
	s.repo.Commit("One")
	s.repo.Git("tag", "v1.0.0")
	s.commit("two")

	git, err := exec.LookPath("git")
	s.Must(err)
	env := append(realtools.Env(s.Home), "GIT_PROJECT_ROOT="+filepath.Dir(s.repo.Dir), "GIT_HTTP_EXPORT_ALL=1")
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: env}
	s.gitServer = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.gitRequests.Add(1)
		if r.Method == http.MethodPost {
			s.gitFetches.Add(1)
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(s.gitServer.Close)
	return s
}

func output(value string) string { return fmt.Sprintf("output \"is\" {\n  value = %q\n}\n", value) }

func (s *site) commit(value string) {
	s.repo.Write("main.tf", output(value))
	s.repo.Commit(value)
}

func (s *site) commitOf(rev string) string { return strings.TrimSpace(s.repo.Git("rev-parse", rev)) }

// git returns the repository's address, followed by rest.
func (s *site) git(rest string) string { return "git::" + s.gitServer.URL + "/net.git" + rest }

// publish adds a version of acme/app/any, and returns the URL of its archive.
func (s *site) publish(version, content string) string {
	return s.Registry.MustPublishModule(registrytest.Module{
		Addr:    string(s.Dialect.DefaultHost()) + "/acme/app/any",
		Version: version,
		Archive: registrytest.Archive{Files: map[string]string{"main.tf": content, "empty/": ""}},
	})
}

func callingApp(name, constraint string) string {
	return e2e.Calling(name, "acme/app/any", fmt.Sprintf("version = %q", constraint))
}

// across returns a new machine that has only the mirror. The test fails if an origin gets
// a request from now on.
func (s *site) across() e2e.Machine {
	m := e2e.NewMachine(s.T, e2e.Options{Dialect: s.Dialect, Registry: s.Registry})
	m.Export("TFDEPS_MODULE_MIRROR", s.mirror)
	m.Export("MIRROR", s.mirror)
	s.forgetRequests()
	s.Cleanup(func() {
		if n := len(s.Registry.Requests()) + int(s.gitRequests.Load()); n > 0 {
			s.Errorf("the origins got %d requests", n)
		}
	})
	return m
}

func (s *site) forgetRequests() {
	s.Registry.ResetRequests()
	s.gitRequests.Store(0)
	s.gitFetches.Store(0)
}

// describe returns each name below dir with its mode, and its content or its link's target.
func describe(t *testing.T, dir string) map[string]string {
	t.Helper()
	return walk(t, dir, func(path string, info fs.FileInfo) string {
		content, err := os.Readlink(path)
		if err != nil {
			data, _ := os.ReadFile(path) // A folder has none.
			content = string(data)
		}
		return info.Mode().String() + " " + content
	})
}

// stamps returns the time of each file and folder below dir.
func stamps(t *testing.T, dir string) map[string]string {
	t.Helper()
	return walk(t, dir, func(_ string, info fs.FileInfo) string { return info.ModTime().String() })
}

func walk(t *testing.T, dir string, value func(string, fs.FileInfo) string) map[string]string {
	t.Helper()
	found := map[string]string{}
	e2e.Check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !strings.HasPrefix(info.Name(), ".tfdeps") {
			found[strings.TrimPrefix(path, dir)] = value(path, info)
		}
		return err
	}))
	return found
}

// files returns the files of the mirror's modules that match a pattern.
func (s *site) files(pattern string) []string {
	found, err := filepath.Glob(filepath.Join(s.mirror, "modules_v1", pattern))
	s.Must(err)
	return found
}
