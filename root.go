package tfdeps

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/project"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
	"github.com/tfdeps/tfdeps/verify"
)

// A root is one root module within a job, with the settings that apply to it.
// One goroutine uses it.
type root struct {
	*job
	dir     string // absolute
	dataDir string // as TF_DATA_DIR gives it, so perhaps relative to dir

	dialect       provider.Dialect
	dialectOrigin string
	project       *project.Settings
	policies      []verify.Policy
	cli           *cliconfig.Config

	lock     *lockfile.File // nil if there is none
	lockErr  error          // for the jobs that need the lock
	warnings []string
}

func (j *job) open(ctx context.Context, p place) (r *root, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r = &root{job: j, dir: from(j.opts.Dir, p.dir), dataDir: cmp.Or(j.env.Get("TF_DATA_DIR"), ".terraform")}
	if info, err := os.Stat(r.dir); err != nil {
		return nil, fmt.Errorf("opening the root module: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name the folder of a root module", r.dir)
	}
	if r.lock, r.lockErr = lockfile.Read(r.path(lockfile.Name)); errors.Is(r.lockErr, fs.ErrNotExist) {
		r.lockErr = nil
	}
	start := j.opts.Dir
	if rel, err := filepath.Rel(start, r.dir); err != nil || !filepath.IsLocal(rel) {
		start = from(start, p.top)
	}
	if r.project, err = j.projects.Find(r.dir, start); err != nil {
		return nil, err
	}
	r.chooseDialect()
	r.cli, err = r.loadCLIConfig(ctx, r.dialect)
	if err != nil && j.eitherDialect && r.dialectOrigin == "default" {
		if cli, tofuErr := r.loadCLIConfig(ctx, provider.Tofu); tofuErr == nil {
			r.cli, r.dialect, err = cli, provider.Tofu, nil
		}
	}
	if err != nil {
		return nil, err
	}
	r.warn(r.cli.Warnings...)
	return r, r.loadPolicies(ctx)
}

// path returns a path made absolute from the root module.
func (r *root) path(path string) string { return from(r.dir, path) }

func (r *root) warn(warnings ...string) {
	for _, w := range warnings {
		if !slices.Contains(r.warnings, w) {
			r.warnings = append(r.warnings, w)
		}
	}
}

// readLock returns the provider lock, or nil if there is none.
func (r *root) readLock() (*lockfile.File, error) {
	if r.lockErr != nil || r.lock == nil {
		return nil, r.lockErr
	}
	r.warn(r.lock.Warnings...)
	return r.lock, nil
}

// lockDialect returns the tool that the lock's header names, even if the rest
// cannot be parsed, since some jobs go on without it.
func (r *root) lockDialect() provider.Dialect {
	lock := r.lock
	if r.lockErr != nil {
		src, _ := limits.ReadFile(r.path(lockfile.Name), limits.Settings)
		header, _, _ := bytes.Cut(bytes.TrimLeft(text.TrimBOM(src), " \t\r\n"), []byte("\n"))
		lock, _ = lockfile.Parse(lockfile.Name, header)
	}
	if lock == nil {
		return ""
	}
	return lock.Dialect
}

func (r *root) chooseDialect() {
	switch ofLock := r.lockDialect(); {
	case r.opts.Dialect != "":
		r.dialect, r.dialectOrigin = r.opts.Dialect, r.Client.dialectOrigin
	case r.project.Dialect != "":
		r.dialect, r.dialectOrigin = r.project.Dialect, r.project.DialectFile
	case ofLock != "":
		r.dialect, r.dialectOrigin = ofLock, lockfile.Name
	case requirements.HasTofuFiles(r.dir):
		r.dialect, r.dialectOrigin = provider.Tofu, ".tofu files"
	default:
		r.dialect, r.dialectOrigin = provider.Terraform, "default"
	}
}

// loadCLIConfig shares one configuration between the roots, unless it has
// relative paths, which start at each root.
func (r *root) loadCLIConfig(ctx context.Context, d provider.Dialect) (*cliconfig.Config, error) {
	opts := cliconfig.Options{Dialect: d, Env: r.env, AccountHome: r.processEnv}
	opts.StartDir, _ = filepath.Abs("") // needed only for a relative TF_CLI_CONFIG_FILE
	if shared, err := r.cliConfigs.Do(ctx, d, func() (*cliconfig.Config, error) { return cliconfig.Load(opts) }); err == nil {
		return shared, nil
	}
	opts.Dir = r.dir
	return cliconfig.Load(opts)
}

func (r *root) loadPolicies(ctx context.Context) error {
	all := []*project.Settings{r.project}
	for _, file := range r.opts.PolicyFiles {
		settings, err := r.policyFiles.Do(ctx, file, func() (*project.Settings, error) { return project.ReadPolicy(file) })
		if err != nil {
			return err
		}
		all = append(all, settings)
	}
	r.policies = slices.Clone(r.opts.Policies)
	for _, settings := range all {
		policies, err := settings.Policies(r.dialect)
		if err != nil {
			return err
		}
		r.policies = append(r.policies, policies...)
	}
	return nil
}

// checkPolicy applies the rules that need no evidence, before any request.
func (r *root) checkPolicy(addrs []provider.Addr) error {
	var errs []error
	for _, addr := range addrs {
		_, overridden := r.cli.DevOverrides[addr]
		for _, p := range r.policies {
			errs = append(errs, p.CheckAddr(addr))
			if overridden {
				errs = append(errs, p.CheckDevOverride(addr))
			}
		}
	}
	return errors.Join(errs...)
}

// parseAddrs reads addresses as this root's dialect does.
func (r *root) parseAddrs(names []string) ([]provider.Addr, error) {
	addrs := make([]provider.Addr, len(names))
	for i, name := range names {
		var err error
		if addrs[i], err = provider.ParseAddr(name, r.dialect); err != nil {
			return nil, err
		}
	}
	return addrs, nil
}
