package reviewtest

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const (
	plantedH1 hashes.Hash = "h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
	plantedZH hashes.Hash = "zh:0000000000000000000000000000000000000000000000000000000000000000"
)

// binDir holds the built command.
var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "reviewtest"); err != nil {
		log.Fatal(err)
	}
	status := 1
	if out, err := exec.Command("go", "build", "-o", binDir, "../../cmd/tfdeps").CombinedOutput(); err != nil {
		log.Printf("%v: %s", err, out)
	} else {
		status = m.Run()
	}
	_ = os.RemoveAll(binDir)
	os.Exit(status)
}

// A world is a user's machine, and a registry that stands in for every host.
type world struct {
	*testing.T
	dialect   provider.Dialect
	reg       *registrytest.Registry
	home, dir string
}

func newWorld(t *testing.T, d provider.Dialect) *world {
	t.Parallel()
	realtools.System(t, "sh")
	w := &world{T: t, dialect: d, reg: registrytest.Start(t, registrytest.Options{}), home: t.TempDir()}
	w.dir = filepath.Join(w.home, "Zoë's work")
	w.write("../cert.pem", string(w.reg.CertPEM()))
	w.configure("")
	w.publish("acme/widget", "1.0.0")
	w.publish("hashicorp/gadget", "1.0.0")
	w.write("main.tf", requiring("acme/widget", "hashicorp/gadget"))
	return w
}

func inBothDialects(t *testing.T, test func(w *world)) {
	t.Parallel()
	for _, d := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		t.Run(d.String(), func(t *testing.T) { test(newWorld(t, d)) })
	}
}

// requiring takes sources, each with an optional constraint after a space.
func requiring(sources ...string) string {
	s := "terraform {\n  required_providers {\n"
	for _, source := range sources {
		source, constraint, ok := strings.Cut(source, " ")
		if ok {
			constraint = fmt.Sprintf(", version = %q", constraint)
		}
		s += fmt.Sprintf("    %s = { source = %q%s }\n", filepath.Base(source), source, constraint)
	}
	return s + "  }\n}\n"
}

func (w *world) configure(more string) {
	w.write("../cli.tfrc", w.reg.CLIConfig("registry.terraform.io", "registry.opentofu.org", "example.com")+more)
}

func (w *world) addr(name string) provider.Addr {
	addr, err := provider.ParseAddr(name, w.dialect)
	w.must(err)
	return addr
}

func (w *world) publish(name, version string, changes ...func(*registrytest.Release)) *registrytest.Published {
	spec := registrytest.Release{Addr: w.addr(name).String(), Version: version, Manifest: true, ReportHashes: w.dialect == provider.Tofu}
	for _, change := range changes {
		change(&spec)
	}
	return w.reg.MustPublish(spec)
}

func withNewKey(r *registrytest.Release) { r.Key, _ = registrytest.NewKey(registrytest.KeyOptions{}) }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

func (w *world) write(name, content string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o777))
	w.must(os.WriteFile(w.path(name), []byte(content), 0o644))
}

func (w *world) read(name string) string {
	w.Helper()
	data, err := os.ReadFile(w.path(name))
	w.must(err)
	return string(data)
}

func (w *world) lock(dir string) *lockfile.File {
	w.Helper()
	lock, err := lockfile.Read(w.path(filepath.Join(dir, lockfile.Name)))
	w.must(err)
	return lock
}

// edit changes the hashes of one entry.
func (w *world) edit(dir, name string, change func(hashes.Set) hashes.Set) {
	w.Helper()
	lock := w.lock(dir)
	e := lock.Providers[w.addr(name)]
	e.Hashes = change(e.Hashes)
	lock.Providers[w.addr(name)] = e
	w.must(lock.Update(w.path(filepath.Join(dir, lockfile.Name))))
}

func (w *world) plant(dir string, planted ...hashes.Hash) {
	w.Helper()
	w.edit(dir, "acme/widget", func(s hashes.Set) hashes.Set { return s.With(planted...) })
}

func (w *world) exec(script string) (stdout, stderr string, status int) {
	w.Helper()
	var out, errOut strings.Builder
	cmd := exec.CommandContext(w.Context(), "sh", "-c", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = w.dir, &out, &errOut
	cmd.Env = append(realtools.Env(w.home), "PATH="+binDir+string(os.PathListSeparator)+os.Getenv("PATH"), "TFDEPS_DIALECT="+w.dialect.String(),
		"TF_CLI_CONFIG_FILE="+w.path("../cli.tfrc"), "SSL_CERT_FILE="+w.path("../cert.pem"), "GIT_CEILING_DIRECTORIES="+w.home)
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// run returns a script's standard output. Each of wants must be in that or in its errors.
func (w *world) run(status int, script string, wants ...string) string {
	w.Helper()
	stdout, stderr, got := w.exec(script)
	if got != status {
		w.Fatalf("%s: status %d, want %d\n%s%s", script, got, status, stdout, stderr)
	}
	for _, want := range wants {
		if !strings.Contains(stdout+stderr, want) {
			w.Fatalf("%s: the output lacks %q\n%s%s", script, want, stdout, stderr)
		}
	}
	w.Logf("$ %s\n%s%s", script, stdout, stderr)
	return stdout
}

func decode[T any](w *world, document string) (value T) {
	w.Helper()
	w.must(json.Unmarshal([]byte(document), &value))
	return value
}

// tool returns the real tool's path, quoted for a script.
func (w *world) tool() string { return fmt.Sprintf("%q", realtools.Path(w, w.dialect.String())) }

func (w *world) real(args string) {
	w.Helper()
	w.run(0, w.tool()+" "+args)
}

// accepted has the real tool install from the lock as it is, with nothing installed.
func (w *world) accepted() {
	w.Helper()
	w.must(os.RemoveAll(w.path(".terraform")))
	w.real("init -lockfile=readonly")
}

func (w *world) commit() {
	w.Helper()
	realtools.System(w, "git")
	w.run(0, "git init -q -b main && git add -A && git -c user.name=test -c user.email=test@example.com commit -q -m locks")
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
		if status = 2; want[0][0] == '?' {
			status = 1
		}
	}
	report := decode[struct{ Findings, Unchecked []finding }](w, w.run(status, "tfdeps audit -json "+flags))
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
			if stdout, stderr, status := w.exec(command); status != 0 && !strings.Contains(command, "cache verify") && !strings.Contains(command, "-fix") {
				w.Fatalf("%s: status %d\n%s%s", command, status, stdout, stderr)
			}
		}
	}
	w.audit(flags)
	return findings
}

func (w *world) noRequests() {
	w.Helper()
	if log := w.reg.Requests(); len(log) > 0 {
		w.Fatalf("%d requests, the first for %s", len(log), log[0].Path)
	}
}

func pinning(fingerprint string) string {
	return fmt.Sprintf("policy {\n  pin \"*/*/*\" {\n    fingerprints = [%q]\n  }\n}\n", fingerprint)
}
