package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/realtools"
)

const (
	moduleRepos = 5
	moduleCalls = 40
	moduleTag   = "v1.0.0"

	moduleLockName = ".terraform.modules.lock.hcl"
	moduleStore    = "store-modules"
)

// A gitServer serves generated repositories, each with 50 commits and 53 files
// of 0.5 MB in all.
type gitServer struct {
	backend *cgi.Handler
	tagged  []files // each repository's content at moduleTag
}

func newGitServer(ctx context.Context, dir string) (*gitServer, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, err
	}
	env := append(realtools.Env(dir), "GIT_PROJECT_ROOT="+dir, "GIT_HTTP_EXPORT_ALL=1")
	s := &gitServer{backend: &cgi.Handler{Path: git, Args: []string{"http-backend"}, Root: "/git", Env: env}}
	for i := range moduleRepos {
		repo := filepath.Join(dir, fmt.Sprintf("module%d.git", i))
		history, tagged := generateHistory(uint64(i))
		steps := [][]string{
			{"init", "--bare", "--initial-branch=main", repo},
			{"-C", repo, "fast-import"},
			{"-C", repo, "repack", "-adf"},
		}
		for _, args := range steps {
			cmd := exec.CommandContext(ctx, git, args...)
			cmd.Env, cmd.Stdin = env, bytes.NewReader(history)
			if _, err := output(cmd); err != nil {
				return nil, err
			}
		}
		s.tagged = append(s.tagged, tagged)
	}
	return s, nil
}

func (s *gitServer) serve(next http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/git/", s.backend)
	mux.Handle("/", next)
	return mux
}

// generateHistory returns input for git fast-import, and the last commit's files.
func generateHistory(seed uint64) (history []byte, last files) {
	random := rand.New(rand.NewPCG(seed, 0))
	names := []string{"main.tf", "network.tf", "variables.tf"}
	for i := range 25 {
		names = append(names, fmt.Sprintf("examples/%d/main.tf", i), fmt.Sprintf("modules/%d/main.tf", i))
	}
	last = files{}
	for commit := range 50 {
		changed := files{}
		for _, name := range names {
			if commit == 0 || random.IntN(10) == 0 {
				changed[name] = generateVariables(random)
			}
		}
		const header = "commit refs/heads/main\ncommitter bench <bench@example.com> %d +0000\ndata 6\nChange\n"
		history = fmt.Appendf(history, header, 1_700_000_000+commit)
		for _, name := range slices.Sorted(maps.Keys(changed)) {
			history = fmt.Appendf(history, "M 644 inline %s\ndata %d\n%s\n", name, len(changed[name]), changed[name])
		}
		maps.Copy(last, changed)
	}
	return fmt.Appendf(history, "reset refs/tags/%s\nfrom refs/heads/main\n\n", moduleTag), last
}

func generateVariables(random *rand.Rand) string {
	var b strings.Builder
	for range 60 {
		const variable = `variable "v%016x" {
  description = "One of many settings of this module, known as %x"
  type        = string
  default     = null
}

`
		fmt.Fprintf(&b, variable, random.Uint64(), random.Uint64())
	}
	return b.String()
}

// moduleRoot makes a new root with the calls and the extra files.
func (t *tool) moduleRoot(extra files) (string, error) {
	var calls strings.Builder
	for i := range moduleCalls {
		const call = "module \"m%02d\" {\n  source = \"git::%s/git/module%d.git?ref=%s\"\n}\n"
		fmt.Fprintf(&calls, call, i, t.registry.URL(), i%moduleRepos, moduleTag)
	}
	content := files{"main.tf": calls.String()}
	maps.Copy(content, extra)
	_, _, err := t.checkout(1, content)
	return t.firstRoot(), err
}

func (t *tool) modulesCold(ctx context.Context) (measurement, error) {
	if _, err := t.empty(coldStore); err != nil {
		return measurement{}, err
	}
	return t.get(ctx, coldStore, nil)
}

// modulesWarm is the same as modulesCold for the real tools, which keep nothing.
func (t *tool) modulesWarm(ctx context.Context) (measurement, error) {
	if t.name != tfdeps {
		return t.modulesCold(ctx)
	}
	lock, err := t.warm(moduleStore, moduleLockName, func() error {
		root, err := t.moduleRoot(nil)
		if err == nil {
			_, err = t.measure(ctx, root, moduleStore, "lock", "-modules")
		}
		return err
	})
	if err != nil {
		return measurement{}, err
	}
	return t.get(ctx, moduleStore, lock)
}

func (t *tool) get(ctx context.Context, store string, extra files) (m measurement, err error) {
	root, err := t.moduleRoot(extra)
	if err != nil {
		return m, err
	}
	if m, err = t.measure(ctx, root, store, "get"); err != nil {
		return m, err
	}
	installed := filepath.Join(root, ".terraform", "modules")
	for i := range moduleCalls {
		dir := filepath.Join(installed, fmt.Sprintf("m%02d", i))
		tree, err := readTree(dir, readText)
		if err != nil {
			return m, err
		}
		if err := tree.compare(t.git.tagged[i%moduleRepos], "the tag's"); err != nil {
			return m, fmt.Errorf("%s: %w", dir, err)
		}
	}
	records, err := os.ReadFile(filepath.Join(installed, "modules.json"))
	m.wrote = files{"modules.json": string(records)}
	return m, err
}
