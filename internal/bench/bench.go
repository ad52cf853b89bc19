package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// The names of the tools.
const (
	terraform  = "terraform"
	tofu       = "tofu"
	tfdeps     = "tfdeps"
	fileServer = "http.FileServer"
)

// A bench is the origin server and the tools that are run against it.
type bench struct {
	opts      options
	dir       string
	registry  *registrytest.Registry
	published []*registrytest.Published
	link      *link
	git       *gitServer
	backend   *httptest.Server
	tools     map[string]*tool
}

// A tool is a program with a folder of its own, which lasts from row to row.
type tool struct {
	*bench
	name, program, home string
	// locks are the lock files that filling a store gave, by the store's name.
	locks map[string]files
	// done has the steps that are needed only once, and have been taken.
	done map[string]bool
}

func newBench(ctx context.Context, opts options, dir string) (*bench, error) {
	b := &bench{opts: opts, dir: dir, link: newLink(), tools: map[string]*tool{}}
	if err := b.addTools(ctx); err != nil {
		return nil, err
	}
	all, err := releases(ctx, opts)
	if err != nil {
		return nil, err
	}
	if b.registry, err = registrytest.New(registrytest.Options{}); err != nil {
		return nil, err
	}
	if err := b.fillOrigin(ctx, all); err != nil {
		b.registry.Close()
		return nil, err
	}
	b.backend = httptest.NewServer(http.HandlerFunc(serveState))
	return b, nil
}

func (b *bench) addTools(ctx context.Context) error {
	for _, name := range b.opts.tools {
		program, err := b.program(ctx, name)
		if err != nil {
			return err
		}
		b.tools[name] = &tool{
			bench:   b,
			name:    name,
			program: program,
			home:    filepath.Join(b.dir, name),
			locks:   map[string]files{},
			done:    map[string]bool{},
		}
		if err := os.MkdirAll(b.tools[name].home, 0o755); err != nil {
			return err
		}
	}
	if ours := b.tools[tfdeps]; ours != nil {
		self, err := os.Executable()
		b.tools[fileServer] = &tool{bench: b, name: fileServer, program: self, home: ours.home}
		return err
	}
	return nil
}

func (b *bench) program(ctx context.Context, name string) (string, error) {
	switch {
	case name == tfdeps && b.opts.tfdeps != "":
		return exec.LookPath(b.opts.tfdeps)
	case name == tfdeps:
		bin := filepath.Join(b.dir, "bin") + string(filepath.Separator)
		log.Print("building tfdeps")
		cmd := exec.CommandContext(ctx, "go", "build", "-o", bin, "github.com/tfdeps/tfdeps/cmd/tfdeps")
		// This is how the README says to install it. A static program starts sooner.
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		if _, err := output(cmd); err != nil {
			return "", err
		}
		return exec.LookPath(bin + name)
	case name != terraform && name != tofu:
		return "", fmt.Errorf("unknown tool %q; choose from terraform, tofu and tfdeps", name)
	case b.opts.toolsDir == "":
		return "", errors.New("name the folder of the real tools by TFDEPS_TOOLS or -tools-dir, " +
			"or leave them out with -tools=tfdeps")
	}
	return exec.LookPath(filepath.Join(b.opts.toolsDir, "bin", name))
}

func (b *bench) fillOrigin(ctx context.Context, all []registrytest.Release) (err error) {
	for _, release := range all {
		published, err := b.registry.Publish(release)
		if err != nil {
			return err
		}
		b.published = append(b.published, published)
	}
	if b.git, err = newGitServer(ctx, filepath.Join(b.dir, "git")); err != nil {
		return err
	}
	b.registry.Use(b.link.slow)
	b.registry.Use(b.git.serve)
	return files{"cli.tfrc": b.registry.CLIConfig(host), "origin.pem": string(b.registry.CertPEM())}.write(b.dir)
}

// runRow lets the tools take turns, so that a slow spell of the machine hits all.
func (b *bench) runRow(ctx context.Context, r row, earlier results) map[string]*result {
	b.link.shape.Store(int32(r.link))
	byTool := map[string]*result{}
	for range b.opts.runs {
		for _, name := range r.tools {
			if b.tools[name] == nil {
				continue
			}
			if byTool[name] == nil {
				byTool[name] = r.start(name, earlier)
			}
			res := byTool[name]
			budgetSpent := len(res.runs) > 0 && res.total() >= b.opts.budget
			if res.err != nil || res.estimated || budgetSpent || ctx.Err() != nil {
				continue
			}
			m, err := r.run(b.tools[name], ctx)
			res.add(m, err)
			if err != nil {
				log.Printf("%s, %s: failed", r.name, name)
			} else {
				log.Printf("%s, %s: %s", r.name, name, formatTime(m.Time))
			}
		}
	}
	compareTools(byTool, r.tools)
	return byTool
}

func (t *tool) path(elem ...string) string { return filepath.Join(t.home, filepath.Join(elem...)) }

// empty returns the path of an empty folder of the tool's.
func (t *tool) empty(name string) (string, error) {
	return t.path(name), errors.Join(os.RemoveAll(t.path(name)), os.MkdirAll(t.path(name), 0o755))
}

// env gives tfdeps the named store. The real tools get it as their plugin cache
// only for a warm init and the whole job: it does not speed up their other work.
func (t *tool) env(store string) []string {
	cert := filepath.Join(t.dir, "origin.pem")
	env := append(realtools.Env(t.home),
		"TMPDIR="+t.home,
		"TF_CLI_CONFIG_FILE="+filepath.Join(t.dir, "cli.tfrc"),
		"SSL_CERT_FILE="+cert,
		"GIT_SSL_CAINFO="+cert,
	)
	switch {
	case t.name == tfdeps:
		return append(env,
			"TFDEPS_CACHE_DIR="+t.path(store),
			"TFDEPS_TERRAFORM="+pairing(terraform).program(t.bench),
			"TFDEPS_TOFU="+pairing(tofu).program(t.bench),
		)
	case store == warmStore || strings.HasPrefix(store, jobStorePrefix):
		return append(env, "TF_PLUGIN_CACHE_DIR="+t.path(store))
	}
	return env
}

// start runs the tool in dir, with the origin's log empty.
func (t *tool) start(ctx context.Context, dir, store string, args ...string) (*process, error) {
	return t.startProgram(ctx, dir, t.env(store), slices.Concat([]string{t.program}, args))
}

// startProgram is start for any program, such as one that calls the tool.
func (t *tool) startProgram(ctx context.Context, dir string, env, argv []string) (*process, error) {
	flushDisks()
	t.registry.ResetRequests()
	return startProcess(ctx, t.dir, dir, env, argv...)
}

// finish waits for the process, and adds what the origin saw of it.
func (t *tool) finish(p *process) (measurement, error) {
	u, err := p.wait()
	requests := t.registry.Requests()
	// The real tools' mirror command sends a HEAD before each download. A range is part of a download.
	downloads := slices.DeleteFunc(requests.Only(registrytest.KindArchive), func(r registrytest.Request) bool {
		return r.Method == http.MethodHead || r.Header.Get("Range") != ""
	})
	m := measurement{usage: u, requests: len(requests), archives: len(downloads), bytes: requests.Bytes()}
	for _, release := range t.published {
		for _, pkg := range release.Packages {
			isOfPackage := func(r registrytest.Request) bool { return strings.HasSuffix(r.Path, pkg.Ref.Filename()) }
			if slices.ContainsFunc(downloads, isOfPackage) {
				m.needed += pkg.Size
			}
		}
	}
	return m, err
}

func (t *tool) measure(ctx context.Context, dir, store string, args ...string) (measurement, error) {
	p, err := t.start(ctx, dir, store, args...)
	if err != nil {
		return measurement{}, err
	}
	return t.finish(p)
}

// files are contents by slash-separated path.
type files map[string]string

func (f files) write(dir string) error {
	for name, content := range f {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
