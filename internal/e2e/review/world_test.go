package review

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const (
	plantedH1 hashes.Hash = "h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
	plantedZH hashes.Hash = "zh:0000000000000000000000000000000000000000000000000000000000000000"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// A world is a user's machine whose root module needs two providers, with a registry that stands in for every host.
type world struct{ e2e.Machine }

func newWorld(t *testing.T, d provider.Dialect) *world {
	t.Parallel()
	w := &world{e2e.NewMachine(t, e2e.Options{
		Dialect: d,
		Hosts:   []provider.Host{"registry.terraform.io", "registry.opentofu.org", "example.com"},
		DirName: "Zoë's work",
	})}
	w.Export("TF_CLI_CONFIG_FILE", w.ConfigFile())
	w.publish("acme/widget", "1.0.0")
	w.publish("hashicorp/gadget", "1.0.0")
	w.Write("main.tf", e2e.Requiring("acme/widget", "hashicorp/gadget"))
	return w
}

func inBothDialects(t *testing.T, test func(w *world)) {
	e2e.InBothDialects(t, func(t *testing.T, d provider.Dialect) { test(newWorld(t, d)) })
}

func (w *world) addr(name string) provider.Addr {
	addr, err := provider.ParseAddr(name, w.Dialect)
	w.Must(err)
	return addr
}

func (w *world) publish(name, version string, changes ...func(*registrytest.Release)) *registrytest.Published {
	spec := registrytest.Release{
		Addr:         w.addr(name).String(),
		Version:      version,
		Manifest:     true,
		ReportHashes: w.Dialect == provider.Tofu,
	}
	for _, change := range changes {
		change(&spec)
	}
	return w.Registry.MustPublish(spec)
}

func withNewKey(r *registrytest.Release) { r.Key, _ = registrytest.NewKey(registrytest.KeyOptions{}) }

func (w *world) lock(dir string) *lockfile.File {
	w.Helper()
	lock, err := lockfile.Read(w.Path(filepath.Join(dir, lockfile.Name)))
	w.Must(err)
	return lock
}

// edit changes the hashes of one entry.
func (w *world) edit(dir, name string, change func(hashes.Set) hashes.Set) {
	w.Helper()
	lock := w.lock(dir)
	e := lock.Providers[w.addr(name)]
	e.Hashes = change(e.Hashes)
	lock.Providers[w.addr(name)] = e
	w.Must(lock.Update(w.Path(filepath.Join(dir, lockfile.Name))))
}

func (w *world) plant(dir string, planted ...hashes.Hash) {
	w.Helper()
	w.edit(dir, "acme/widget", func(s hashes.Set) hashes.Set { return s.With(planted...) })
}

func decode[T any](w *world, document string) (value T) {
	w.Helper()
	w.Must(json.Unmarshal([]byte(document), &value))
	return value
}

// tool returns the real tool's path, quoted for a script.
func (w *world) tool() string { return fmt.Sprintf("%q", w.Tool()) }

func (w *world) real(args string) {
	w.Helper()
	w.Script(0, w.tool()+" "+args)
}

// accepted has the real tool install from the lock as it is, with nothing installed.
func (w *world) accepted() {
	w.Helper()
	w.Remove(".terraform")
	w.real("init -lockfile=readonly")
}

type finding struct {
	audit.Finding
	Commands []string
}

// audit compares the codes, where an unchecked one starts with "?", and the exit status.
func (w *world) audit(flags string, want ...string) []finding {
	w.Helper()
	status := 0
	if len(want) > 0 {
		status = 2
		if strings.HasPrefix(want[0], "?") {
			status = 1
		}
	}
	report := decode[struct{ Findings, Unchecked []finding }](w, w.Script(status, "tfdeps audit -json "+flags))
	var got []string
	for _, f := range report.Findings {
		got = append(got, string(f.Code))
	}
	for _, f := range report.Unchecked {
		got = append(got, "?"+string(f.Code))
	}
	if !slices.Equal(got, want) {
		w.Fatalf("audit %s: got %q, want %q", flags, got, want)
	}
	return slices.Concat(report.Findings, report.Unchecked)
}

// mend expects findings, runs their commands, and expects none to be left.
func (w *world) mend(flags string, want ...string) []finding {
	w.Helper()
	findings := w.audit(flags, want...)
	for _, f := range findings {
		if len(f.Commands) == 0 && f.Code != audit.Unreadable {
			w.Fatalf("%s has no command", f.Code)
		}
		for _, command := range f.Commands {
			// These two report what they, or later commands, deal with.
			mayFail := strings.Contains(command, "cache verify") || strings.Contains(command, "-fix")
			stdout, stderr, status := w.Shell(command)
			if status != 0 && !mayFail {
				w.Fatalf("%s: status %d\n%s%s", command, status, stdout, stderr)
			}
		}
	}
	w.audit(flags)
	return findings
}

func (w *world) noRequests() {
	w.Helper()
	if log := w.Registry.Requests(); len(log) > 0 {
		w.Fatalf("%d requests, the first for %s", len(log), log[0].Path)
	}
}

func pinning(fingerprint string) string {
	return fmt.Sprintf("policy {\n  pin \"*/*/*\" {\n    fingerprints = [%q]\n  }\n}\n", fingerprint)
}
