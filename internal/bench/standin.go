package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
)

// In the rows of this file, tfdeps stands in for one real tool, and is compared
// with that tool alone. Each warm row uses the store and the lock of its cold row.

// A pairing is the name of the real tool that tfdeps stands in for.
type pairing string

// jobStorePrefix begins the names of the stores of the whole job.
const jobStorePrefix = "store-job-"

func (p pairing) jobStore() string { return jobStorePrefix + string(p) }

// program returns the path of the real tool.
func (p pairing) program(b *bench) string { return filepath.Join(b.opts.toolsDir, "bin", string(p)) }

// args returns what makes a tool run a command line of the real one.
func (p pairing) args(t *tool, args ...string) []string {
	if t.name == tfdeps {
		return append([]string{string(p)}, args...)
	}
	return args
}

// serveState is an http backend whose state has no resources.
func serveState(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, `{"version":4,"terraform_version":"1.5.7","serial":1,"lineage":"bench","resources":[]}`)
}

func (b *bench) backendBlock() string {
	return fmt.Sprintf("terraform {\n  backend \"http\" {\n    address = %q\n  }\n}\n", b.backend.URL)
}

func (p pairing) jobCold(ctx context.Context, t *tool) (measurement, error) {
	if _, err := t.empty(p.jobStore()); err != nil {
		return measurement{}, err
	}
	m, err := p.job(ctx, t, "cold", "")
	if err != nil {
		return m, err
	}
	return m, t.keepLock(p.jobStore(), t.firstRoot())
}

func (p pairing) jobWarm(ctx context.Context, t *tool) (measurement, error) {
	return p.job(ctx, t, "warm", t.locks[p.jobStore()][lockName])
}

// keepLock saves a root's lock, for the warm row that uses the same store.
func (t *tool) keepLock(store, root string) error {
	lock, err := os.ReadFile(filepath.Join(root, lockName))
	t.locks[store] = files{lockName: string(lock)}
	return err
}

// job takes a new checkout to where a plan can run. An empty lock means none.
func (p pairing) job(ctx context.Context, t *tool, kind, lock string) (measurement, error) {
	extra := files{"backend.tf": t.backendBlock()}
	if lock != "" {
		extra[lockName] = lock
	}
	_, roots, err := t.checkout(1, extra)
	if err != nil {
		return measurement{}, err
	}
	m, err := t.measure(ctx, roots[0], p.jobStore(), p.args(t, "init")...)
	if err != nil {
		return m, err
	}
	m.wrote, err = t.checkReady(ctx, roots)
	if err != nil {
		return m, err
	}

	// A plan hashes and starts every provider, so it is tried only once in a row.
	step := "plan " + kind + " " + string(p)
	if t.name != tfdeps || t.done[step] {
		return m, nil
	}
	t.done[step] = true
	plan := exec.CommandContext(ctx, p.program(t.bench), "plan")
	plan.Dir = roots[0]
	plan.Env = t.env(p.jobStore())
	_, err = output(plan)
	return m, err
}

// checkReady wants the lock, the providers and the backend in each root, and returns the lock.
func (b *bench) checkReady(ctx context.Context, roots []string) (files, error) {
	for _, root := range roots {
		var saved struct {
			Backend struct{ Config struct{ Address string } }
		}
		if err := readJSON(filepath.Join(root, ".terraform", "terraform.tfstate"), &saved); err != nil {
			return nil, fmt.Errorf("the backend is not set up: %w", err)
		}
		if address := saved.Backend.Config.Address; address != b.backend.URL {
			return nil, fmt.Errorf("the backend of %s has the address %q", root, address)
		}
	}
	lock, err := b.checkLocks(roots, []string{provider.CurrentPlatform().String()})
	if err != nil {
		return nil, err
	}
	return lock, b.checkInstalled(ctx, roots)
}

// schemaAgain prints the schema of the last provider, which is aws in a full run.
func (p pairing) schemaAgain(ctx context.Context, t *tool) (measurement, error) {
	addr := t.published[len(t.published)-1].Addr
	name := "schema-" + string(p)
	args := []string{"providers", "schema", "-json"}
	if !t.done[name] {
		const config = "terraform {\n  required_providers {\n    %s = { source = %q }\n  }\n}\n"
		if err := (files{"main.tf": fmt.Sprintf(config, addr.Type, addr)}).write(t.path(name)); err != nil {
			return measurement{}, err
		}
		for _, first := range [][]string{p.args(t, "init"), args} {
			if _, err := t.measure(ctx, t.path(name), p.jobStore(), first...); err != nil {
				return measurement{}, err
			}
		}
		t.done[name] = true
	}
	process, err := t.start(ctx, t.path(name), p.jobStore(), args...)
	if err != nil {
		return measurement{}, err
	}
	m, err := t.finish(process)
	if err != nil {
		return m, err
	}
	m.wrote, err = checkSchema(process.output(), addr)
	return m, err
}

// checkSchema wants one JSON document with the provider's resources, and returns a digest of its bytes.
func checkSchema(printed []byte, addr provider.Addr) (files, error) {
	var document struct {
		Providers map[string]struct {
			Resources map[string]json.RawMessage `json:"resource_schemas"`
		} `json:"provider_schemas"`
	}
	if err := json.Unmarshal(printed, &document); err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	if len(document.Providers[addr.String()].Resources) == 0 {
		return nil, fmt.Errorf("the schema has no resources of %s", addr)
	}
	return files{"the schema": fmt.Sprintf("%d bytes with SHA-256 %x", len(printed), sha256.Sum256(printed))}, nil
}

const unitCount = 20

func (p pairing) unitStore() string { return "store-units-" + string(p) }

func (p pairing) unitsCold(ctx context.Context, t *tool) (measurement, error) {
	if _, err := t.empty(p.unitStore()); err != nil {
		return measurement{}, err
	}
	m, err := p.units(ctx, t, "")
	if err != nil {
		return m, err
	}
	return m, t.keepLock(p.unitStore(), t.path("repo", "units", "00"))
}

func (p pairing) unitsWarm(ctx context.Context, t *tool) (measurement, error) {
	return p.units(ctx, t, t.locks[p.unitStore()][lockName])
}

// units has Terragrunt initialise a new checkout of units that share one source.
// With the real tool it uses its own provider cache, and with tfdeps none.
func (p pairing) units(ctx context.Context, t *tool, lock string) (measurement, error) {
	units, err := t.checkoutUnits(lock)
	if err != nil {
		return measurement{}, err
	}
	argv, err := p.terragrunt(t)
	if err != nil {
		return measurement{}, err
	}
	// Terragrunt keeps its caches below this folder, so emptying the store empties them too.
	caches := "XDG_CACHE_HOME=" + t.path(p.unitStore(), "terragrunt")
	process, err := t.startProgram(ctx, filepath.Dir(units[0]), append(t.env(p.unitStore()), caches), argv)
	if err != nil {
		return measurement{}, err
	}
	m, err := t.finish(process)
	if err != nil {
		return m, err
	}

	var copies []string
	for _, unit := range units {
		found, _ := filepath.Glob(filepath.Join(unit, ".terragrunt-cache", "*", "*", "roots", "0000"))
		if len(found) != 1 {
			return m, fmt.Errorf("%s has %d working copies", unit, len(found))
		}
		copies = append(copies, found[0])
	}
	inCopies, err := t.checkReady(ctx, copies)
	if err != nil {
		return m, err
	}
	copiedBack, err := t.checkLocks(units, []string{provider.CurrentPlatform().String()})
	if err != nil {
		return m, err
	}
	m.packages = len(t.published)
	m.wrote = files{lockName: selections(copiedBack[lockName])}
	err = copiedBack.compare(inCopies, "the working copy's")
	if err != nil || t.name != tfdeps {
		return m, err
	}
	plain := files{lockName: inOneDialect(t.locks[p.jobStore()][lockName])}
	return m, copiedBack.compare(plain, "a plain init's")
}

var lockRemarks = regexp.MustCompile(`(?m)^(#| *constraints ).*\n`)

// selections returns a lock without its header and constraints. Terragrunt's provider
// cache writes the lock itself, and differs from the real tools in those.
func selections(lock string) string { return lockRemarks.ReplaceAllString(lock, "") }

// checkoutUnits makes a new repository of units. Their source is the root of the whole job.
func (t *tool) checkoutUnits(lock string) (units []string, err error) {
	repo, _, err := t.checkout(1, files{"backend.tf": t.backendBlock()})
	if err != nil {
		return nil, err
	}
	source := filepath.Join(repo, "source")
	errs := []error{checkHardLinks(t.home), os.Mkdir(source, 0o755)}
	for _, name := range []string{"roots", "modules"} {
		errs = append(errs, os.Rename(filepath.Join(repo, name), filepath.Join(source, name)))
	}
	content := files{"terragrunt.hcl": "terraform {\n  source = \"../../source//roots/0000\"\n}\n"}
	if lock != "" {
		content[lockName] = lock
	}
	for i := range unitCount {
		unit := filepath.Join(repo, "units", fmt.Sprintf("%02d", i))
		units = append(units, unit)
		errs = append(errs, content.write(unit))
	}
	return units, errors.Join(errs...)
}

// terragrunt returns the command line that initialises all units by a tool.
func (p pairing) terragrunt(t *tool) ([]string, error) {
	argv := []string{filepath.Join(t.opts.toolsDir, "bin", "terragrunt"), "run", "--all", "--non-interactive"}
	if t.name != tfdeps {
		return append(argv, "--tf-path="+t.program, "--provider-cache", "--provider-cache-hostname=127.0.0.1",
			"--provider-cache-registry-names="+host, "--", "init"), nil
	}
	links, err := t.empty("links")
	if err != nil {
		return nil, err
	}
	link := filepath.Join(links, string(p))
	return append(argv, "--tf-path="+link, "--", "init"), os.Symlink(t.program, link)
}

// standInRows returns the rows for one real tool. A warm job must be warmMust times as fast, and should be warmAim.
func (p pairing) standInRows(warmMust, warmAim float64) []row {
	named := strings.NewReplacer("TOOL", string(p)).Replace
	rows := []row{
		{
			name:  "job-cold-TOOL",
			title: "the whole job, cold: TOOL with its plugin cache",
			run:   asRun(p.jobCold),
			must:  []target{speedup(3)},
			aims:  []target{speedup(3.5)},
		},
		{
			name:  "job-warm-TOOL",
			title: "the same in a new checkout with a lock, warm",
			run:   asRun(p.jobWarm),
			after: "job-cold-TOOL",
			must:  []target{speedup(warmMust), noRequests()},
			aims:  []target{speedup(warmAim)},
		},
		{
			name:  "schema-TOOL",
			title: "`providers schema -json`, the second time",
			run:   asRun(p.schemaAgain),
			after: "job-cold-TOOL",
			must:  []target{speedup(20)},
			aims:  []target{speedup(50)},
		},
		{
			name:  "terragrunt-cold-TOOL",
			title: "20 Terragrunt units, cold: TOOL with `--provider-cache`",
			run:   asRun(p.unitsCold),
			after: "job-cold-TOOL",
			must:  []target{faster(), eachArchiveOnce()},
			aims:  []target{speedup(3)},
		},
		{
			name:  "terragrunt-warm-TOOL",
			title: "the same in a new checkout with locks, warm",
			run:   asRun(p.unitsWarm),
			after: "terragrunt-cold-TOOL",
			must:  []target{faster(), noRequests()},
			aims:  []target{speedup(3)},
		},
	}
	for i := range rows {
		r := &rows[i]
		r.name = named(r.name)
		r.title = named(r.title)
		r.after = named(r.after)
		r.tools = []string{string(p), tfdeps}
		r.standsIn = true
	}
	return rows
}

// asRun gives a function the order of arguments that a method of tool has.
func asRun(f func(context.Context, *tool) (measurement, error)) func(*tool, context.Context) (measurement, error) {
	return func(t *tool, ctx context.Context) (measurement, error) { return f(ctx, t) }
}
