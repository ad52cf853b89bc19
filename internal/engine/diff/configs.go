package diff

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/fleet"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A callDiff is what comparing one root's two configurations gave.
type callDiff struct {
	changes []CallChange
	// warning says why some changes may be missing.
	warning string
	// isRoot says that the newer side has a configuration.
	isRoot bool
}

// compareConfigs notes on current how the remote calls of each root have changed. A root
// with no lock is added to current if its calls changed, or if there is no other to compare.
func (e Engine) compareConfigs(ctx context.Context, old, current *side, only *scope) {
	if old.isFile || current.isFile {
		return
	}
	locked := maps.Clone(old.roots)
	maps.Copy(locked, current.roots)
	if old.sameConfigs && len(locked) > 0 {
		return
	}
	keys := slices.AppendSeq(e.findRoots(ctx, current), maps.Keys(locked))
	slices.Sort(keys)
	keys = slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		return only != nil && !only.has(e.abs(current.place(key).Dir))
	})
	diffs := make([]callDiff, len(keys))
	fleet.Each(e.Roots.Options, len(keys), func(i int) { diffs[i] = e.compareConfig(ctx, old, current, keys[i]) })
	for i, key := range keys {
		_, hasLock := locked[key]
		if hasLock || len(diffs[i].changes) > 0 || diffs[i].isRoot && len(locked) == 0 {
			l := current.roots[key]
			l.calls = diffs[i]
			current.roots[key] = l
		}
	}
}

// findRoots returns the keys of a side's root modules, whether they have locks or not.
func (e Engine) findRoots(ctx context.Context, s *side) []string {
	if !e.Recursive {
		return []string{"."}
	}
	// A search fails if it finds no root. The folders that have locks are compared all the same.
	found, _ := e.Chooser.Candidates(ctx, []string{filepath.Join(s.dir, "...")})
	var keys []string
	for _, c := range found {
		if key, err := filepath.Rel(e.abs(s.dir), e.abs(c.Dir)); err == nil {
			keys = append(keys, filepath.ToSlash(key))
		}
	}
	return keys
}

func (e Engine) compareConfig(ctx context.Context, old, current *side, key string) callDiff {
	place := current.place(key)
	if !isFolder(e.abs(place.Dir)) {
		return callDiff{}
	}
	r, err := e.open(ctx, place, cmp.Or(current.roots[key].providers, old.roots[key].providers))
	if err != nil {
		return callDiff{warning: incomplete("its settings", err.Error())}
	}
	opts := r.Apply(e.Loader.Options)
	after := readCalls(ctx, r.Dir, opts)
	if after.empty || old.sameConfigs {
		return callDiff{isRoot: !after.empty}
	}
	oldDir := e.abs(old.place(key).Dir)
	opts.Checkout = cmp.Or(old.exported, e.abs(old.dir))
	before := readCalls(ctx, oldDir, opts)
	if _, hadLock := old.roots[key]; before.empty && hadLock {
		return callDiff{isRoot: true} // The older side is only a copy of the locks.
	}
	result := callDiff{changes: diffCalls(before, after), isRoot: true}
	if after.fault != nil {
		result.warning = incomplete("the configuration", after.fault.Error())
	} else if fault := cmp.Or(before.fault, old.exportFault); fault != nil && len(result.changes) > 0 {
		result.warning = incomplete("the older configuration", old.withoutExport(fault.Error()))
	}
	return result
}

func incomplete(what, reason string) string {
	reason, _, _ = strings.Cut(reason, "\n")
	return fmt.Sprintf("Module calls were not fully compared, because %s cannot be read: %s", what, text.Line(reason))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
