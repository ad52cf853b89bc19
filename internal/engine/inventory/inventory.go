// Package inventory finds the providers and modules that root modules use.
//
// [Engine.Run] reads one root, and [Merge] joins the readings of many. The locks say which releases are in
// use. The configuration adds what they lack, and who depends on what.
package inventory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/engine/why"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// An Engine holds what the job needs. tfdeps.ListOptions describes the options.
type Engine struct {
	Loader config.Loader
	// Dir is the absolute folder from which local modules are named.
	Dir string

	Name  string
	Fetch bool

	signers memo.Map[signerKey, provider.Signer]
}

// A Provider has the fields of tfdeps.ListedProvider, which describes them.
type Provider struct {
	ID          string
	Addr        provider.Addr
	Version     provider.Version
	Constraints provider.Constraints
	Hashes      hashes.Set
	Signers     []provider.Signer
	Dirs        []string
	LockOnly    []string
}

// A Module has the fields of tfdeps.ListedModule, which describes them.
type Module struct {
	ID         string
	Source     string
	Version    string
	Constraint string
	Ref        string
	Commit     string
	Hashes     hashes.Set
	Dirs       []string
	LockOnly   []string
	DependsOn  []string
	Incomplete bool
}

// A Root has the fields of tfdeps.ListedRoot, which describes them.
type Root struct {
	Dir          string
	Dialect      provider.Dialect
	DependsOn    []string
	Requirements provider.Requirements
	Calls        []modules.Call
	Incomplete   bool
	Warnings     []string
	Err          error
	Error        string
}

// A Reading is what one root module uses. An ID may occur more than once among its modules.
type Reading struct {
	Root      Root
	Providers []Provider
	Modules   []Module
}

// A survey is all that could be read of one root.
type survey struct {
	root.Root
	// tree is nil if the configuration cannot be read.
	tree *config.Tree
	// calls are by key, and include local ones.
	calls map[string]call
	// locked is the module lock's entries, by key.
	locked map[string]lockfile.Module
}

// Run reads one root module. It lists what it can of a root that has a fault, and puts the fault in the reading.
func (e *Engine) Run(ctx context.Context, r root.Root) (*Reading, error) {
	var name why.Name
	if e.Name != "" {
		var err error
		if name, err = why.ParseName(e.Name, r.Dialect); err != nil {
			return nil, err
		}
	}
	lockErr := r.CheckLock()
	s, readErr := e.survey(ctx, r)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	g := newGraph(s)
	g.addModules()
	g.addProviders()
	reading := g.reading()
	if e.Name != "" {
		e.keepNamed(reading, s, name)
	}
	for i, p := range reading.Providers {
		reading.Providers[i].Signers = e.signersOf(ctx, r, p)
	}
	reading.Root.Warnings = r.Warnings.List()
	reading.Root.Err = errors.Join(lockErr, readErr)
	return reading, nil
}

// survey returns a survey even with an error.
func (e *Engine) survey(ctx context.Context, r root.Root) (*survey, error) {
	if !e.Fetch {
		r.Settings = r.WithoutPolicy() // What a policy forbids is what a user most wants to find.
	}
	resolver := &lenientResolver{dialect: r.Dialect, calls: map[string]call{}}
	tree, loadErr := e.Loader.Load(ctx, r, config.Mode{NoFetch: !e.Fetch, Around: resolver.around})
	s := &survey{Root: r, tree: tree, calls: resolver.calls}

	var lock *lockfile.Modules
	if loadErr == nil {
		lock = tree.OldModuleLock
		// Only the tree names a file of a stored module by where it would be installed.
		for _, c := range tree.ModuleCalls(r.Dialect) {
			s.calls[c.Key] = call{c, s.calls[c.Key].unread}
		}
	} else {
		var err error
		lock, err = lockfile.ReadModules(r.ModuleLockPath())
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return s, err
		}
	}
	if lock != nil {
		s.locked = lock.Calls
	}

	hasLock := r.Lock != nil || lock != nil
	switch {
	case loadErr != nil && !hasLock:
		return s, loadErr
	case loadErr != nil:
		r.Warnings.Addf("What the locks lack may be missing, because the configuration cannot be read: %s",
			firstLine(loadErr))
	case tree.Empty && !hasLock && r.CheckLock() == nil:
		return s, fmt.Errorf("%s has neither a configuration nor a lock file; "+
			"name the folder of a root module, or search the folders below too", r.Dir)
	case r.Partial:
		r.Warnings.Add(root.PartialNotice)
	case tree.Empty:
		r.Warnings.Add("There are no configuration files, so only the locks were read.")
	}
	return s, nil
}

// seesAll reports whether the root's own configuration was read in full.
func (s *survey) seesAll() bool { return s.tree != nil && !s.tree.Empty && !s.Partial }

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// A signerKey holds all in which two roots' questions about a signer can differ.
type signerKey struct {
	dialect   provider.Dialect
	id        string
	hashes    memo.List[hashes.Hash]
	platforms memo.List[provider.Platform]
}

func (e *Engine) signersOf(ctx context.Context, r root.Root, p Provider) []provider.Signer {
	key := signerKey{r.Dialect, p.ID, memo.ListOf(p.Hashes), memo.ListOf(r.Team.Platforms)}
	signer, err := e.signers.Do(ctx, key, func() (provider.Signer, error) {
		entry := lockfile.Entry{Version: p.Version, Hashes: p.Hashes}
		return e.Loader.Pool.StoredSigner(ctx, r.Settings, p.Addr, entry), nil
	})
	if err != nil || signer == (provider.Signer{}) {
		return nil
	}
	return []provider.Signer{signer}
}
