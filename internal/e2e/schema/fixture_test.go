// Package schema_test compares "tfdeps providers schema -json" with the real
// tools, on the real random and null providers.
package schema_test

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const schemas = "tfdeps providers schema -json"

// A machine has a script on its PATH that notes each question and passes it on to the real tool.
type machine struct{ e2e.Machine }

func newMachine(t *testing.T, dialect provider.Dialect) *machine {
	t.Helper()
	m := &machine{e2e.NewMachine(t, e2e.Options{Dialect: dialect})}
	m.Export("TFDEPS_CACHE_DIR", m.store())
	m.installTool("")
	m.PrependPath(filepath.Join(m.Home, "bin"))
	return m
}

func (m *machine) store() string { return filepath.Join(m.Home, "store") }

// installTool writes the script. It runs the commands in first before anything else.
func (m *machine) installTool(first string) {
	path := filepath.Join(m.Home, "bin", m.Dialect.String())
	m.Write(path, fmt.Sprintf("#!/bin/sh\n%s\ncase \"$*\" in *schema*) echo >>'%s/asked';; esac\nexec '%s' \"$@\"\n",
		first, m.Home, m.Tool()))
	m.Must(os.Chmod(path, 0o755))
}

// wantAsked checks how often tfdeps has run the real tool for a schema since the last check.
func (m *machine) wantAsked(want int) {
	m.Helper()
	path := filepath.Join(m.Home, "asked")
	notes, _ := os.ReadFile(path)
	m.Remove(path)
	if len(notes) != want {
		m.Errorf("the real tool was asked %d times, want %d", len(notes), want)
	}
}

// real runs the real tool itself, and returns its standard output.
func (m *machine) real(args string) string {
	m.Helper()
	return m.Script(0, fmt.Sprintf("'%s' %s", m.Tool(), args))
}

// prints checks that a script succeeds with exactly this output, and says each of messages.
func (m *machine) prints(want, script string, messages ...string) {
	m.Helper()
	if got := m.Script(0, script, messages...); got != want {
		m.Errorf("%s printed %d bytes:\n%.300s\nwant %d bytes:\n%.300s", script, len(got), got, len(want), want)
	}
}

func (m *machine) addr(short string) string {
	return fmt.Sprintf("%s/%s", m.Dialect.DefaultHost(), short)
}

var packing sync.Mutex

// publish publishes a real provider as namespace/type. It is packed once for all tests.
func (m *machine) publish(short string) {
	m.Helper()
	_, name, _ := strings.Cut(short, "/")
	binary, version := realtools.Provider(m.T, name)
	path := filepath.Join(e2e.Scratch(m.T), name+".zip")
	packing.Lock()
	defer packing.Unlock()
	if _, err := os.Stat(path); err != nil {
		m.pack(binary, path)
	}
	m.Registry.MustPublish(registrytest.Release{
		Addr:     m.addr(short),
		Version:  version,
		Archives: map[string]registrytest.Archive{provider.CurrentPlatform().String(): {Path: path}},
	})
}

func (m *machine) pack(binary, path string) {
	file, err := os.Create(path)
	m.Must(err)
	archive := zip.NewWriter(file)
	header := &zip.FileHeader{Name: filepath.Base(binary)}
	header.SetMode(0o755)
	w, err := archive.CreateHeader(header)
	m.Must(err)
	_, err = w.Write([]byte(m.Read(binary)))
	m.Must(err)
	m.Must(archive.Close())
	m.Must(file.Close())
}

// withNull returns a machine whose root needs the null provider and is initialised, and the real tool's document.
func withNull(t *testing.T, dialect provider.Dialect) (m *machine, want string) {
	t.Helper()
	m = newMachine(t, dialect)
	m.publish("hashicorp/null")
	m.Write("main.tf", e2e.Requiring("hashicorp/null"))
	m.Script(0, "tfdeps init")
	return m, m.real("providers schema -json")
}

// stateNeeding returns a state with one resource of the provider.
func stateNeeding(addr, resourceType string) string {
	return fmt.Sprintf(`{"version":4,"terraform_version":"1.5.7","serial":1,"lineage":"l","outputs":{},"resources":[
		{"mode":"managed","type":%q,"name":"r","provider":"provider[\"%s\"]",
		 "instances":[{"schema_version":0,"attributes":{"id":"1"}}]}]}`, resourceType, addr)
}
