package upgrade

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/edit"
	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/fleet"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
)

// checkOthers fails if the edits would break a root that was not chosen. It warns of
// the other roots that read an edited file, and of the twins of edited files.
func (p *plan) checkOthers(ctx context.Context) (warnings []string, err error) {
	paths := lists.Map(p.files.Changed(), func(f edit.File) string { return f.Path })
	if len(paths) == 0 {
		return nil, nil
	}
	for _, path := range paths {
		if twin := twinOf(path); twin != "" && !slices.Contains(paths, twin) {
			warnings = append(warnings, fmt.Sprintf("%s is left as it is, since only the other dialect reads it. "+
				"Upgrade with that -dialect too.", p.relative(ctx, twin)))
		}
	}
	users, err := p.Chooser.Candidates(ctx, paths)
	if err != nil {
		return nil, fmt.Errorf("looking for other roots that use the edited files: %w", err)
	}
	chosen := lists.Set(lists.Map(p.units, func(u *unit) string { return p.resolve(ctx, u.Dir) }))
	dirOf := func(c fleet.Candidate) string { return p.resolve(ctx, fsx.From(p.Chooser.Roots.StartDir, c.Dir)) }
	users = slices.DeleteFunc(users, func(c fleet.Candidate) bool { return chosen[dirOf(c)] })

	errs := make([]error, len(users))
	fleet.Each(p.Chooser.Roots.Options, len(users), func(i int) {
		err := p.checkRoot(ctx, users[i].Place, p.edited)
		if err != nil && p.checkRoot(ctx, users[i].Place, p.Loader) == nil {
			errs[i] = fmt.Errorf("the edits would break %s, which was not chosen; upgrade it in the same run, "+
				"as with -recursive: %w", text.Line(p.relative(ctx, dirOf(users[i]))), err)
		}
	})
	if len(users) > 0 {
		dirs := lists.Map(users, func(c fleet.Candidate) string { return p.relative(ctx, dirOf(c)) })
		warnings = append(warnings, "Roots that were not chosen also use an edited file, and their locks stay as they are: "+
			someOf(dirs, text.Line)+".")
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return warnings, errors.Join(errs...)
}

// checkRoot fails if a root's locks do not fit its configuration, as the loader reads that.
func (p *plan) checkRoot(ctx context.Context, place root.Place, loader config.Loader) error {
	r, err := p.Chooser.Roots.Open(ctx, place)
	if err != nil {
		return err
	}
	_, noModuleLock := os.Lstat(r.ModuleLockPath())
	tree, err := loader.Load(ctx, r, config.Mode{ReadOnly: noModuleLock == nil})
	if err != nil {
		return err
	}
	installer, err := p.installer(ctx, r)
	if err != nil {
		return err
	}
	selections, err := installer.Select(ctx, install.Request{Requirements: tree.Requirements(), Lock: r.Lock})
	for _, s := range selections {
		if r.Lock != nil && s.Previous.IsZero() {
			return fmt.Errorf("its lock lacks %s", s.Addr)
		}
	}
	return err
}

// twinOf returns the file that the other dialect reads in place of path, or "" if there is none.
func twinOf(path string) string {
	for _, ending := range []string{"", ".json", "test.hcl", "test.json"} {
		for own, other := range map[string]string{".tf": ".tofu", ".tofu": ".tf"} {
			stem, matches := strings.CutSuffix(path, own+ending)
			if !matches {
				continue
			}
			if _, err := os.Stat(stem + other + ending); err == nil {
				return stem + other + ending
			}
		}
	}
	return ""
}

// quiet returns a root whose warnings go nowhere.
func quiet(r root.Root) root.Root {
	r.Warnings = &root.Warnings{}
	return r
}
