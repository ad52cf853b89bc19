package modules_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"io/fs"
	"maps"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/requirements"
)

// files maps names to contents. A content that starts with linkTo is a link.
type files = map[string]string

const linkTo = "-> "

// A world is a user's home, a store, and one loopback server that is a registry
// and also serves /git/, /files/ and /pointers/.
type world struct {
	t        *testing.T
	home     string
	registry *registrytest.Registry
	opts     modules.Options
	served   sync.Map // path to []byte, or to the string that a pointer answers
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t, home: t.TempDir(), registry: registrytest.Start(t, registrytest.Options{})}
	write(t, w.home, files{
		"cert.pem":     string(w.registry.CertPEM()),
		".terraformrc": w.registry.CLIConfig(),
		".gitconfig":   "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
	})
	cert := filepath.Join(w.home, "cert.pem")
	w.opts = modules.Options{
		Env: append(realtools.Env(w.home), "SSL_CERT_FILE="+cert, "GIT_SSL_CAINFO="+cert, "GIT_SSH_COMMAND=false",
			"TF_CLI_CONFIG_FILE="+filepath.Join(w.home, ".terraformrc")),
		Registry:   registry.New(registry.Options{HTTPClient: w.registry.Client(), Hosts: w.registry.Hosts()}),
		HTTPClient: w.registry.Client(),
		StoreDir:   filepath.Join(w.home, "store"),
	}
	w.registry.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) { w.serve(next, rw, req) })
	})
	return w
}

func (w *world) serve(next http.Handler, rw http.ResponseWriter, req *http.Request) {
	value, _ := w.served.Load(req.URL.Path)
	switch value := value.(type) {
	case []byte:
		_, _ = rw.Write(value)
	case string:
		rw.Header().Set("X-Terraform-Get", value)
	case http.HandlerFunc:
		value(rw, req)
	default:
		if strings.HasPrefix(req.URL.Path, "/git/") {
			git, _ := exec.LookPath("git")
			next = &cgi.Handler{
				Path: git, Args: []string{"http-backend"}, Root: "/git", Stderr: &bytes.Buffer{},
				Env: []string{
					"GIT_PROJECT_ROOT=" + filepath.Join(w.home, "repos"), "GIT_HTTP_EXPORT_ALL=1", "HOME=" + w.home,
				},
			}
		}
		next.ServeHTTP(rw, req)
	}
}

// publish serves an archive's bytes, a pointer's location or a handler, and returns the URL.
func (w *world) publish(path string, value any) string {
	w.served.Store(path, value)
	return w.registry.URL() + path
}

func (w *world) release(addr, version string, content files) {
	w.registry.MustPublishModule(registrytest.Module{
		Addr: addr, Version: version, Archive: registrytest.Archive{Files: content},
	})
}

// requests returns how many requests came since it was last asked.
func (w *world) requests() int {
	defer w.registry.ResetRequests()
	return len(w.registry.Requests())
}

func (w *world) command(dir, program string, args ...string) string {
	w.t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, w.opts.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (w *world) gitConfig(name, value string) {
	w.command(w.home, realtools.System(w.t, "git"), "config", "--global", "--add", name, value)
}

type repo struct {
	w         *world
	dir       string
	url, file string // as sources
	first     string // commit, tagged v1
}

func (w *world) repo(name string, content files, initArgs ...string) *repo {
	r := &repo{w: w, dir: filepath.Join(w.home, "repos", name), url: "git::" + w.registry.URL() + "/git/" + name}
	r.file = "git::file://" + filepath.ToSlash(r.dir)
	must(w.t, os.MkdirAll(r.dir, 0o777))
	r.git(append([]string{"init"}, initArgs...)...)
	r.first = r.commit(content)
	return r
}

func (r *repo) git(args ...string) string {
	r.w.t.Helper()
	return r.w.command(r.dir, realtools.System(r.w.t, "git"), args...)
}

// commit moves the branch and the annotated tag v1.
func (r *repo) commit(content files) string {
	write(r.w.t, r.dir, content)
	r.git("add", ".")
	r.git("commit", "-m", "Change")
	r.git("tag", "-f", "-m", "Release", "v1")
	return r.git("rev-parse", "HEAD")
}

// root makes a root module.
func (w *world) root(calls ...string) string {
	dir := filepath.Join(w.t.TempDir(), "racine é")
	write(w.t, dir, files{"main.tf": strings.Join(calls, "")})
	return dir
}

func call(name, source string, version ...string) string {
	s := "module " + strconv.Quote(name) + " {\n  source = " + strconv.Quote(source) + "\n"
	for _, v := range version {
		s += "  version = " + strconv.Quote(v) + "\n"
	}
	return s + "}\n"
}

// try runs one job on one root.
func (w *world) try(dir string, opts modules.RootOptions) (*modules.Result, error) {
	in := modules.New(w.opts)
	defer in.Close()
	return w.load(in, dir, opts)
}

func (w *world) load(in *modules.Installer, dir string, opts modules.RootOptions) (*modules.Result, error) {
	root, err := in.Open(dir, opts)
	if err != nil {
		return nil, err
	}
	load := requirements.Options{Dialect: w.opts.Dialect, DataDir: opts.DataDir, Resolver: root}
	_, loadErr := requirements.Load(w.t.Context(), dir, load)
	result, err := root.Finish()
	return result, cmp.Or(loadErr, err)
}

func (w *world) install(dir string, opts modules.RootOptions) *modules.Result {
	w.t.Helper()
	result, err := w.try(dir, opts)
	must(w.t, err)
	return result
}

// lock returns the module lock for dir, by way of its file format.
func (w *world) lock(dir string) *lockfile.Modules {
	w.t.Helper()
	lock, err := lockfile.ParseModules("lock", w.install(dir, modules.RootOptions{Record: true}).Lock.Format())
	must(w.t, err)
	return lock
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func write(t testing.TB, dir string, content files) {
	t.Helper()
	for name, text := range content {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		if target, isLink := strings.CutPrefix(text, linkTo); isLink {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(text), 0o666))
		}
	}
}

func slots(root string) string { return filepath.Join(root, ".terraform", "modules") }

// installed reads a file below the root's modules folder.
func installed(t *testing.T, root, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(slots(root), name))
	must(t, err)
	return string(data)
}

func wantInstalled(t *testing.T, root, name, want string) {
	t.Helper()
	if got := installed(t, root, name); got != want {
		t.Fatalf("%s holds %q, want %q", name, got, want)
	}
}

func zipOf(t testing.TB, content files) []byte {
	var buf bytes.Buffer
	z := zip.NewWriter(&buf)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		header := &zip.FileHeader{Name: name}
		header.SetMode(0o644)
		text, isLink := strings.CutPrefix(content[name], linkTo)
		if isLink {
			header.SetMode(fs.ModeSymlink | 0o777)
		}
		f, err := z.CreateHeader(header)
		must(t, err)
		_, err = f.Write([]byte(text))
		must(t, err)
	}
	must(t, z.Close())
	return buf.Bytes()
}

func tarOf(t testing.TB, content files, more ...tar.Header) []byte {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		if target, isLink := strings.CutPrefix(content[name], linkTo); isLink {
			must(t, w.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}))
			continue
		}
		must(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content[name]))}))
		_, err := w.Write([]byte(content[name]))
		must(t, err)
	}
	for _, header := range more {
		must(t, w.WriteHeader(&header))
	}
	_ = w.Close() // fails for a header that promises content, as some tests want
	return buf.Bytes()
}

func tgzOf(t testing.TB, content files, more ...tar.Header) []byte {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, err := w.Write(tarOf(t, content, more...))
	must(t, err)
	must(t, w.Close())
	return buf.Bytes()
}

// says returns a module whose only content is a comment.
func says(word string) files { return files{"main.tf": "# " + word} }
