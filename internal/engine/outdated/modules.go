package outdated

import (
	"context"
	"errors"
	"slices"

	goversion "github.com/hashicorp/go-version"

	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// A Module has the fields of tfdeps.ModuleVersions, which describes them.
type Module struct {
	modules.Call
	Current    string
	Allowed    string
	Latest     string
	Outdated   bool
	Upgradable bool
	Err        error
	Error      string
}

// lookUpModules looks up every call that is not local.
func (e Engine) lookUpModules(ctx context.Context, r root.Root, tree *config.Tree) ([]Module, error) {
	calls := slices.DeleteFunc(tree.ModuleCalls(r.Dialect), func(c config.ModuleCall) bool {
		return c.Addr.Kind == modaddr.Local
	})
	if len(calls) == 0 {
		return nil, nil
	}
	installer, err := e.Pool.ModuleInstaller(ctx, r.Settings, false)
	if err != nil {
		return nil, err
	}
	found := lists.MapAtOnce(calls, listsAtOnce, func(c config.ModuleCall) Module {
		m := Module{Call: c.Call, Current: c.Version}
		err := m.lookUp(ctx, installer, r, c.Addr)
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			m.Err, m.Error = err, err.Error()
		}
		return m
	})
	return found, nil
}

// lookUp fills in what the source offers. A branch or an archive has no versions, and costs no request.
func (m *Module) lookUp(ctx context.Context, installer *modules.Installer, r root.Root, addr modaddr.Source) error {
	ref, _ := addr.GitRef()
	if _, tagged := modaddr.SplitTag(ref); tagged != nil {
		m.Current = ref
	}
	if m.Current == "" && !modaddr.MayBeCommit(ref) {
		return nil
	}
	source, err := modules.ParseSource(addr.String(), r.Dialect)
	if err != nil {
		return err
	}
	releases, err := installer.Releases(ctx, r.Dir, source, ref)
	if err != nil {
		return err
	}
	if addr.Kind == modaddr.Registry {
		return m.compareVersions(releases, r.Dialect)
	}
	m.compareTags(releases, ref)
	return nil
}

func (m *Module) compareVersions(releases []modules.Release, d provider.Dialect) error {
	constraint, err := modaddr.ParseConstraint(m.Constraint, d)
	if err != nil {
		return err
	}
	listed := lists.Map(releases, func(r modules.Release) string { return r.Version })
	// These fail only if no version fits, which the empty result says too.
	m.Allowed, _, _ = constraint.Newest(listed)
	m.Latest, _, _ = modaddr.Constraint{}.Newest(listed)
	if m.Latest == "" || isNewer(m.Allowed, m.Latest) {
		m.Latest = m.Allowed // It is a prerelease that the configuration asks for.
	}
	m.Outdated = isNewer(m.Latest, m.Current)
	m.Upgradable = isNewer(m.Allowed, m.Current)
	return nil
}

func (m *Module) compareTags(releases []modules.Release, ref string) {
	var current, latest string
	if _, v := modaddr.SplitTag(ref); v != nil {
		current = v.String()
	}
	for _, r := range releases {
		if modaddr.NamesCommit(ref, r.Commit) {
			m.Current, current = r.Tag, r.Version
		}
		if _, v := modaddr.SplitTag(r.Tag); v.Prerelease() == "" {
			m.Latest, latest = r.Tag, r.Version
		}
	}
	m.Allowed = m.Current
	m.Outdated = isNewer(latest, current)
	if m.Current != "" && !m.Outdated {
		m.Latest = m.Current
	}
}

// isNewer reports whether both are versions, and a is the newer.
func isNewer(a, b string) bool {
	first, errFirst := goversion.NewVersion(a)
	second, errSecond := goversion.NewVersion(b)
	return errFirst == nil && errSecond == nil && first.GreaterThan(second)
}
