package single

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/wiring"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
	"github.com/tfdeps/tfdeps/verify"
)

// A Module gets one module. tfdeps.ModuleOptions describes the options.
type Module struct {
	Pool *wiring.Pool
	// StoreDir, Scope and Mirror say where the answers of earlier calls are kept.
	StoreDir, Scope, Mirror string
	TempDir                 string

	Source, Constraint string
	Dir                string
	Hash               hashes.Hash
}

// A ModuleResult has the fields of tfdeps.ModuleResult, which describes them.
type ModuleResult struct {
	Source     string
	Version    string
	Commit     string
	Hash       hashes.Hash
	Dir        string
	PackageDir string
	Warnings   []string
}

// callKey is the name of the module block that stands for the request.
const callKey = "requested"

// Run copies the module's package to a new folder, with the settings of r.
func (e Module) Run(ctx context.Context, r root.Root) (*ModuleResult, error) {
	source, err := modules.ParseSource(e.Source, r.Dialect)
	if err != nil {
		return nil, err
	}
	if source.Kind() == modules.LocalSource {
		return nil, errLocal(source)
	}
	if err := e.checkRequireLock(r, source); err != nil {
		return nil, err
	}
	parent := e.TempDir
	if e.Dir != "" {
		parent = r.Path(e.Dir)
	}
	parent, err = filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	stage, release, err := fsx.Stage(parent)
	if err != nil {
		return nil, err
	}
	defer release()
	return request{Module: e, root: r, source: source, parent: parent, stage: stage}.get(ctx)
}

func errLocal(source modules.Source) error {
	return fmt.Errorf("%s is a local folder, so there is nothing to fetch; read it where it is", source.Redacted())
}

// checkRequireLock applies require_lock. The caller's hash takes the place of a module lock.
func (e Module) checkRequireLock(r root.Root, source modules.Source) error {
	for _, p := range r.Policies {
		if p.Modules.RequireLock && e.Hash == "" {
			return &verify.PolicyError{
				Policy: p.Name, Rule: verify.RuleRequireLock, Module: source.Redacted(),
				Reason: "nothing fixes its content; give its hash in the option Hash",
			}
		}
	}
	return nil
}

// A request is a Module whose source has been parsed.
type request struct {
	Module
	root   root.Root
	source modules.Source
	// parent is where the package's folder is to be, and stage an empty working folder there.
	parent, stage string
}

// get uses the store's answer to the same request if that has the caller's hash,
// or if the source cannot be asked.
func (q request) get(ctx context.Context) (*ModuleResult, error) {
	earlier := q.recall()
	if q.Hash != "" && earlier.Hash == q.Hash {
		return q.resolve(ctx, earlier)
	}
	result, err := q.resolve(ctx, lockfile.Module{})
	if !errors.Is(err, provider.ErrOffline) || earlier.Hash == "" {
		return result, err
	}
	// The earlier call may have had another policy.
	if err := q.Pool.AdmitModule(ctx, q.root.Settings, q.source, earlier.Version); err != nil {
		return nil, err
	}
	return q.resolve(ctx, earlier)
}

// resolve treats the request as a root module's only call. Its entry in the module lock may be zero.
func (q request) resolve(ctx context.Context, locked lockfile.Module) (*ModuleResult, error) {
	installer, err := q.Pool.ModuleInstaller(ctx, q.root.Settings, false)
	if err != nil {
		return nil, err
	}
	opts := modules.RootOptions{
		DataDir: q.stage, // Nothing is installed there.
		NoWrite: true,
		Record:  true,
		Rules:   &modules.Rules{Policies: q.root.ModulePolicies(), Admit: q.Pool.AdmitModules(q.root.Settings)},
	}
	if locked.Hash != "" {
		opts.Lock = &lockfile.Modules{Calls: map[string]lockfile.Module{callKey: locked}}
	}
	resolver, err := installer.Open(q.root.Dir, opts)
	if err != nil {
		return nil, err
	}
	resolved, err := resolver.Resolve(ctx, requirements.Call{Key: callKey, Source: q.Source, Version: q.Constraint})
	finished, finishErr := resolver.Finish()
	if refusal := new(modules.CallError); errors.As(err, &refusal) {
		return nil, refusal.Breach // There is no chain of calls to show.
	}
	if err := errors.Join(err, finishErr); err != nil {
		return nil, err
	}
	entry, isRemote := finished.Lock.Calls[callKey]
	if !isRemote || resolved.StagedDir == "" {
		return nil, errLocal(q.source)
	}
	if q.Hash != "" && q.Hash != entry.Hash {
		return nil, q.mismatch(entry)
	}
	if locked.Hash == "" {
		q.remember(entry)
	}
	for _, warning := range finished.Warnings {
		q.root.Warnings.Add(strings.Replace(warning, callKey, entry.Source, 1))
	}
	return q.deliver(ctx, resolved, entry)
}

// mismatch returns the error for a package that does not have the caller's hash.
func (q request) mismatch(found lockfile.Module) error {
	cause := &modules.ChecksumError{Key: callKey, Source: found.Source, Found: found.Hash, Expected: q.Hash}
	if found.Version == "" {
		return fmt.Errorf("%s: %w", found.Source, cause)
	}
	err := fmt.Errorf("%s %s: %w", found.Source, found.Version, cause)
	if isExact := strings.Trim(q.Constraint, "=v ") == found.Version; isExact {
		return err
	}
	return mayBeAnotherVersion(err, found.Version)
}

// deliver copies the job's own copy of the package to a new folder.
func (q request) deliver(
	ctx context.Context, resolved requirements.Resolved, entry lockfile.Module,
) (*ModuleResult, error) {
	subdir, err := filepath.Rel(resolved.StagedDir, resolved.Dir)
	if err != nil {
		return nil, err
	}
	tree, err := modstore.Scan(ctx, resolved.StagedDir)
	if err != nil {
		return nil, err
	}
	staged := filepath.Join(q.stage, "package")
	if err := tree.CopyTo(ctx, staged); err != nil {
		return nil, err
	}
	if q.Dir == "" { // Other users share the temporary folder, and the module may be private.
		if err := os.Chmod(staged, 0o700); err != nil {
			return nil, err
		}
	}
	folder := filepath.Join(q.parent, "module-"+strings.ToLower(rand.Text()))
	if err := fsx.Rename(staged, folder); err != nil {
		return nil, err
	}
	return &ModuleResult{
		Source:     entry.Source,
		Version:    entry.Version,
		Commit:     entry.Commit,
		Hash:       entry.Hash,
		Dir:        filepath.Join(folder, subdir),
		PackageDir: folder,
		Warnings:   q.root.Warnings.List(),
	}, nil
}

func (q request) answerName(constraint string) modstore.Name {
	cloud := string(q.root.Cloud.Host)
	return modstore.NewName(q.Scope, "chosen", q.Mirror, cloud, q.source.String(), constraint)
}

// recall returns the store's last answer to the request, or zero.
func (q request) recall() lockfile.Module {
	if q.StoreDir == "" {
		return lockfile.Module{}
	}
	answer, _ := modstore.Open(q.StoreDir).Recall(q.answerName(q.Constraint))
	source := q.source.Redacted()
	return lockfile.Module{Source: source, Version: answer.Version, Commit: answer.Commit, Hash: answer.Hash}
}

// remember stores the answer, also for a request of that very version. Failing to is no error.
func (q request) remember(entry lockfile.Module) {
	if q.StoreDir == "" {
		return
	}
	answer := modstore.Answer{Version: entry.Version, Commit: entry.Commit, Hash: entry.Hash}
	for _, constraint := range []string{q.Constraint, entry.Version} {
		_ = modstore.Open(q.StoreDir).Remember(q.answerName(constraint), answer)
	}
}
