// Package upgrade tests "tfdeps upgrade" as a user runs it.
package upgrade

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// files are contents by slash-separated name.
type files = map[string]string

// host is in every address, so that one lock serves both real tools.
const host = "registry.terraform.io"

const (
	widget = host + "/acme/widget"
	gadget = host + "/acme/gadget"
	net    = host + "/acme/net/any"
)

// newMachine returns a machine whose registry has two providers, and a module that needs one of them.
func newMachine(t *testing.T) *e2e.Machine {
	t.Parallel()
	m := e2e.NewMachine(t, e2e.Options{})
	for _, version := range []string{"1.0.0", "1.0.1", "1.2.0", "2.0.0", "2.1.0", "3.0.0-rc1"} {
		m.Registry.MustPublish(registrytest.Release{Addr: widget, Version: version})
		m.Registry.MustPublish(registrytest.Release{Addr: gadget, Version: version})
	}
	for _, release := range []string{
		"3.0.0 < 2.0", "3.0.1 < 2.0", "3.1.0 < 2.0", "4.0.0 < 2.0", "4.1.0 < 2.1", "4.2.0 < 3.0", "4.3.0 >= 2.0",
	} {
		version, needs, _ := strings.Cut(release, " ")
		archive := registrytest.Archive{Files: files{"main.tf": e2e.Requiring(widget + " " + needs)}}
		m.Registry.MustPublishModule(registrytest.Module{Addr: net, Version: version, Archive: archive})
	}
	m.Git("init", "--quiet")
	return &m
}

// snapshot reads the working folder, without what git and init keep there.
func snapshot(m *e2e.Machine) files {
	all := files{}
	m.Must(filepath.WalkDir(m.Dir, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case d.Name() == ".git" || d.Name() == ".terraform":
			return filepath.SkipDir
		case d.Type().IsRegular():
			all[filepath.ToSlash(path[len(m.Dir)+1:])] = m.Read(path)
		}
		return err
	}))
	return all
}

// unchangedBy runs a script as [e2e.Machine.Script] does, and checks that it changes no file.
func unchangedBy(m *e2e.Machine, status int, script string, wants ...string) string {
	m.Helper()
	before := snapshot(m)
	output := m.Script(status, script, wants...)
	if diff := cmp.Diff(before, snapshot(m)); diff != "" {
		m.Fatalf("%s changed files:\n%s", script, diff)
	}
	return output
}

func has(m *e2e.Machine, name string, wants ...string) {
	m.Helper()
	for _, want := range wants {
		if content := m.Read(name); !strings.Contains(content, want) {
			m.Errorf("%s lacks %q:\n%s", name, want, content)
		}
	}
}
