package mirroring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/requirements"
)

// ModuleFolder returns the target's folder, since modules can be mirrored only to one.
func (t Target) ModuleFolder() (string, error) {
	if t.ociTemplate != nil {
		return "", errors.New("modules cannot be mirrored to an OCI registry; name a folder")
	}
	return t.dir, nil
}

// load reads a root's configuration. If the engine mirrors modules, it copies each one
// that it meets, and returns them.
func (e Engine) load(ctx context.Context, r root.Root, upgrade bool) (*config.Tree, []modules.MirroredPackage, error) {
	if e.ModulesTo == "" {
		tree, err := e.Loader.Load(ctx, r, config.Mode{})
		return tree, nil, err
	}
	tree, err := e.Loader.Load(ctx, r, config.Mode{MirrorTo: e.ModulesTo, Upgrade: upgrade})
	if err != nil {
		return nil, nil, err
	}
	for _, m := range tree.Modules.Modules {
		source, err := modaddr.Parse(m.Source, r.Dialect)
		if err == nil && source.Kind == modaddr.Package && !m.Remote {
			r.Warnings.Addf("module %s is a local folder, and is not mirrored.", text.Line(m.Key))
		}
	}
	unread, err := e.copyUnread(ctx, r, tree)
	return tree, Distinct(slices.Concat(tree.Modules.Mirrored, unread)), err
}

// copyUnread copies the modules that only the module lock tells of. It does so for a root
// whose configuration is not there, or only in part.
func (e Engine) copyUnread(ctx context.Context, r root.Root, tree *config.Tree) ([]modules.MirroredPackage, error) {
	if tree.OldModuleLock == nil || !tree.Empty && !r.Partial {
		return nil, nil
	}
	unread := maps.Clone(tree.OldModuleLock.Calls)
	for _, m := range tree.Modules.Modules {
		delete(unread, m.Key)
	}
	installer, err := e.Pool.ModuleInstaller(ctx, r.Settings, false)
	if err != nil {
		return nil, err
	}
	resolver, err := installer.Open(r.Dir, modules.RootOptions{
		DataDir:  r.DataDir,
		Lock:     &lockfile.Modules{Calls: unread},
		NoWrite:  true,
		MirrorTo: e.ModulesTo,
		Rules:    &modules.Rules{Policies: r.ModulePolicies()},
	})
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(unread)) {
		call := requirements.Call{Key: key, Source: unread[key].Source, Version: unread[key].Version}
		if _, err := resolver.Resolve(ctx, call); err != nil {
			errs = append(errs, fmt.Errorf("module %s of %s: %w", text.Line(key), lockfile.ModulesName, err))
		}
	}
	result, err := resolver.Finish()
	r.Warnings.Add(result.Warnings...)
	return result.Mirrored, cmp.Or(errors.Join(errs...), err)
}

// Distinct returns each package once, in order. It counts as added if any of its copies does.
func Distinct(all []modules.MirroredPackage) []modules.MirroredPackage {
	added := map[modules.MirroredPackage]bool{}
	for _, m := range all {
		wasAdded := m.Added
		m.Added = false
		added[m] = added[m] || wasAdded
	}
	var distinct []modules.MirroredPackage
	for m, wasAdded := range added {
		m.Added = wasAdded
		distinct = append(distinct, m)
	}
	slices.SortFunc(distinct, func(a, b modules.MirroredPackage) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Version, b.Version),
			cmp.Compare(a.Ref, b.Ref), cmp.Compare(a.Commit, b.Commit), cmp.Compare(a.Path, b.Path))
	})
	return distinct
}
