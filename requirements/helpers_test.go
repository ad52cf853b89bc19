package requirements_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// files maps names to contents. A semicolon in a content stands for a newline.
type files map[string]string

func (fs files) write(t testing.TB, dir string) string {
	t.Helper()
	for name, content := range fs {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(strings.ReplaceAll(content, ";", "\n")), 0o644))
	}
	return dir
}

func (fs files) create(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return fs.write(t, dir)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func symlink(t *testing.T, target, link string) {
	t.Helper()
	if err := os.Symlink(target, link); err != nil {
		t.Skipf("no symbolic links: %v", err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func required(entries string) string { return "terraform {;required_providers {;" + entries + ";};};" }
func uses(name string) string        { return `resource "` + name + `_x" "x" {};` }
func calls(source string) string     { return named("m", source) }

func named(name, source string) string {
	return `module "` + name + `" {;source = ` + source + ";};"
}

func runs(source string) string { return `run "r" {;module {;source = "` + source + `";};};` }

func stateOf(providers ...string) string {
	var resources []string
	for i, p := range providers {
		resources = append(resources,
			fmt.Sprintf(`{"mode":"managed","type":"a_x","name":"x%d","provider":%q,"instances":[]}`, i, p))
	}
	return `{"version":4,"terraform_version":"9.0.0","serial":1,"lineage":"x","resources":[` +
		strings.Join(resources, ",") + `]}`
}

// summary lists providers as a lock does, shortening the usual host and namespace.
func summary(rs provider.Requirements, d provider.Dialect) string {
	var entries []string
	for _, addr := range rs.Addrs() {
		entries = append(entries, entry(addr.String(), rs.Constraints(addr).String(), d))
	}
	return strings.Join(entries, " | ")
}

func entry(addr, constraints string, d provider.Dialect) string {
	addr = strings.TrimPrefix(strings.TrimPrefix(addr, string(d.DefaultHost())+"/"), "hashicorp/")
	return strings.TrimSpace(addr + " " + constraints)
}

// A recorder resolves local calls, hands others to remote, and remembers them all.
type recorder struct {
	remote func(context.Context, requirements.Call) (requirements.Resolved, error)

	mu    sync.Mutex
	calls []requirements.Call
}

func (r *recorder) Resolve(ctx context.Context, call requirements.Call) (requirements.Resolved, error) {
	r.mu.Lock()
	r.calls = append(r.calls, call)
	r.mu.Unlock()
	if strings.HasPrefix(call.Source, ".") {
		return requirements.Resolved{Dir: filepath.Join(call.Dir, strings.ReplaceAll(call.Source, `\`, "/"))}, nil
	}
	if r.remote == nil {
		return requirements.Resolved{}, provider.ErrNotFound
	}
	return r.remote(ctx, call)
}

func (r *recorder) keys() []string {
	var keys []string
	for _, call := range r.calls {
		keys = append(keys, call.Key)
	}
	slices.Sort(keys)
	return keys
}
