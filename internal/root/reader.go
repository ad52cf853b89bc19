package root

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/checkout"
	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/project"
	"github.com/tfdeps/tfdeps/internal/terragrunt"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
	"github.com/tfdeps/tfdeps/verify"
)

// Options are what all the roots of a job have in common.
type Options struct {
	Env env.List
	// ProcessEnv says that Env is that of this process, so its user's files count too.
	ProcessEnv bool
	// StartDir is the absolute folder from which relative roots are found.
	StartDir string
	// Dialect, if set, holds for every root. DialectOrigin names what set it.
	Dialect       provider.Dialect
	DialectOrigin string
	Platform      provider.Platform
	// Policies and PolicyFiles come from outside the repository.
	Policies    []verify.Policy
	PolicyFiles []string
	// Parallelism, if positive, is how many roots are worked on at once.
	Parallelism int
}

// DataDir returns the data folder's name, which may be relative to a root.
func (o Options) DataDir() string { return cmp.Or(o.Env.Get("TF_DATA_DIR"), ".terraform") }

// A Place is a root module's folder, as the user gave it or a search found it.
type Place struct {
	Dir string
	// Top is the folder in which the search began. For a folder that was given, it is Dir.
	Top string
}

// At returns the place of a folder that was given by name.
func At(dir string) Place { return Place{Dir: dir, Top: dir} }

// A Reader reads the settings of one job's roots. It reads each file once,
// however many roots it applies to, and is safe for concurrent use.
type Reader struct {
	Options
	// EitherDialect is for a job that serves both tools. Where nothing names a
	// dialect and terraform's CLI configuration cannot be read, tofu's will do.
	EitherDialect bool
	// Confined is for a job that only reports, and so may be run on a stranger's checkout.
	Confined bool
	// Reading has the job's environment, variables and cache of parsed files.
	Reading requirements.Options

	teams       project.Finder
	policyFiles memo.Map[string, *project.Settings]
	cliConfigs  memo.Map[provider.Dialect, *cliconfig.Config]
}

// Open returns the root module at a place.
func (rd *Reader) Open(ctx context.Context, place Place) (Root, error) {
	return rd.open(ctx, place, lockfile.Read)
}

// OpenWithLock is [Reader.Open] with a lock that stands for the one in the folder.
func (rd *Reader) OpenWithLock(ctx context.Context, place Place, lock *lockfile.File) (Root, error) {
	return rd.open(ctx, place, func(string) (*lockfile.File, error) { return lock, nil })
}

func (rd *Reader) open(ctx context.Context, place Place, readLock func(string) (*lockfile.File, error)) (Root, error) {
	if err := ctx.Err(); err != nil {
		return Root{}, err
	}
	dir := fsx.From(rd.StartDir, place.Dir)
	info, err := os.Stat(dir)
	if err != nil {
		return Root{}, fmt.Errorf("opening the root module: %w", err)
	}
	if !info.IsDir() {
		return Root{}, fmt.Errorf("%s is a file; name the folder of a root module", dir)
	}

	r := Root{Place: place}
	r.Folders = Folders{Dir: dir, TeamDir: dir, DataDir: rd.DataDir()}
	if err := rd.findUnit(ctx, &r); err != nil {
		return Root{}, err
	}
	r.Platform = rd.Platform
	r.Checkout = rd.teams.Top(r.TeamDir, rd.searchEnd(r))
	r.Confined = rd.Confined
	if r.Confined {
		if err := cmp.Or(checkout.CheckLink(r.LockPath()), checkout.CheckLink(r.ModuleLockPath())); err != nil {
			return Root{}, err
		}
	}
	r.Lock, r.lockErr = readLock(r.LockPath())
	if errors.Is(r.lockErr, fs.ErrNotExist) {
		r.lockErr = nil
	}
	r.Team, err = rd.teams.Find(r.TeamDir, rd.searchEnd(r))
	if err != nil {
		return Root{}, err
	}

	var dialect provider.Dialect
	dialect, r.DialectOrigin = rd.chooseDialect(r)
	r.notes = append(r.notes, dialectWarnings(r.DialectOrigin)...)
	opened, err := rd.As(ctx, r, dialect)
	if err != nil && rd.EitherDialect && r.DialectOrigin == originDefault {
		if _, unreadable := rd.CLIConfig(ctx, dir, dialect); unreadable != nil {
			if _, tofuErr := rd.CLIConfig(ctx, dir, provider.Tofu); tofuErr == nil {
				return rd.As(ctx, r, provider.Tofu)
			}
		}
	}
	return opened, err
}

// searchEnd returns the folder at which the search for .tfdeps.hcl stops when
// the root is in no repository.
func (rd *Reader) searchEnd(r Root) string {
	if r.TeamDir != r.Dir {
		// Terragrunt has started the tool in the copy, far from where the user stands.
		return terragrunt.StartDir(rd.Env, r.TeamDir)
	}
	if rel, err := filepath.Rel(rd.StartDir, r.Dir); err == nil && filepath.IsLocal(rel) {
		return rd.StartDir
	}
	return fsx.From(rd.StartDir, r.Place.Top)
}

// As returns the root as one of the two tools sees it, with warnings of its own.
func (rd *Reader) As(ctx context.Context, r Root, dialect provider.Dialect) (Root, error) {
	cli, err := rd.CLIConfig(ctx, r.Dir, dialect)
	if err != nil {
		return Root{}, err
	}
	fromFiles, err := rd.filePolicies(ctx, dialect)
	if err != nil {
		return Root{}, err
	}
	r.TeamPolicies, err = r.Team.Policies(dialect)
	if err != nil {
		return Root{}, err
	}
	r.OwnPolicies = slices.Concat(rd.Policies, fromFiles)
	r.Policies = slices.Concat(rd.Policies, r.TeamPolicies, fromFiles)
	r.Dialect = dialect
	r.CLI = cli
	r.Cloud = requirements.FindCloud(ctx, r.Dir, r.Apply(rd.Reading))
	r.LocalMirrors = nil
	if !cli.Explicit {
		r.LocalMirrors = localMirrors(r.Dir, rd.StartDir)
	}
	r.Warnings = &Warnings{}
	r.Warnings.Add(r.notes...)
	r.Warnings.Add(cli.Warnings...)
	return r, nil
}

// CLIConfig returns a tool's CLI configuration for the root in dir. The roots
// share one, unless it has relative paths, which start at each root.
func (rd *Reader) CLIConfig(ctx context.Context, dir string, dialect provider.Dialect) (*cliconfig.Config, error) {
	opts := cliconfig.Options{Dialect: dialect, Env: rd.Env, AccountHome: rd.ProcessEnv}
	opts.StartDir, _ = filepath.Abs("") // This is needed only for a relative TF_CLI_CONFIG_FILE.
	shared, err := rd.cliConfigs.Do(ctx, dialect, func() (*cliconfig.Config, error) { return cliconfig.Load(opts) })
	if err == nil {
		return shared, nil
	}
	opts.Dir = dir
	return cliconfig.Load(opts)
}

// GitTimeout returns how long a git server may be silent for work that is no single
// root's. It is zero, for the default, if neither tool's CLI configuration can be read.
func (rd *Reader) GitTimeout(ctx context.Context) time.Duration {
	for _, dialect := range []provider.Dialect{cmp.Or(rd.Dialect, provider.Terraform), provider.Tofu} {
		if cli, err := rd.CLIConfig(ctx, rd.StartDir, dialect); err == nil {
			return cli.Timeout
		}
	}
	return 0
}

func (rd *Reader) filePolicies(ctx context.Context, dialect provider.Dialect) ([]verify.Policy, error) {
	var all []verify.Policy
	for _, path := range rd.PolicyFiles {
		file, err := rd.policyFiles.Do(ctx, path, func() (*project.Settings, error) { return project.ReadPolicy(path) })
		if err != nil {
			return nil, err
		}
		policies, err := file.Policies(dialect)
		if err != nil {
			return nil, err
		}
		all = append(all, policies...)
	}
	return all, nil
}

// localMirrors returns the terraform.d/plugins of those folders that have one.
func localMirrors(dirs ...string) []string {
	var found []string
	for _, dir := range slices.Compact(dirs) {
		path := fsx.From(dir, cliconfig.LocalMirror)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			found = append(found, path)
		}
	}
	return found
}
