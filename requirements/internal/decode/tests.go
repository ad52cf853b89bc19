package decode

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
	"github.com/tfdeps/tfdeps/requirements/internal/place"
)

// DefaultTestDir is the one test directory that may be missing without a warning.
const DefaultTestDir = "tests"

// A Test is a test file.
type Test struct {
	// Dir is the file's folder, relative to the root module.
	Dir  string
	file *file
}

// Tests returns the test files of the root module in root, in order of label.
// They are in root itself and in testDir, which is relative to it.
func (c *Cache) Tests(ctx context.Context, root, testDir string, d provider.Dialect) ([]Test, []place.Warning, error) {
	var tests []Test
	var warnings []place.Warning
	for _, dir := range slices.Compact([]string{".", filepath.ToSlash(testDir)}) {
		full := disk.Absolute(root, dir)
		names, err := c.Disk.List(full)
		switch {
		case err == nil:
		case !errors.Is(err, fs.ErrNotExist) && c.Disk.IsDir(full):
			return nil, nil, place.Whole(dir).Errorf("cannot read the test directory: %w", disk.WithoutPath(err))
		case dir != DefaultTestDir:
			warnings = append(warnings, place.Whole(dir).Warnf("the test directory does not exist"))
		}
		dotFiles := dir != "." && d != provider.Tofu
		files, err := c.readFiles(ctx, full, selectFiles(names, testSuffixes(), d, dotFiles), false)
		if err != nil {
			return nil, nil, err
		}
		for _, f := range files {
			tests = append(tests, Test{Dir: dir, file: f})
		}
	}
	slices.SortStableFunc(tests, func(a, b Test) int { return cmp.Compare(a.Label(), b.Label()) })
	return tests, warnings, nil
}

// Label names a test in keys and in the tree. The real tools drop only the
// commonest suffix.
func (t Test) Label() string {
	name := strings.TrimSuffix(t.Path(), ".tftest.hcl")
	return "test." + strings.ReplaceAll(name, "/", ".")
}

// Path returns the path of the file, relative to the root module.
func (t Test) Path() string { return path.Join(t.Dir, t.file.name) }

// Warnings returns those of the file. Their places lack t.Dir.
func (t Test) Warnings() []place.Warning { return t.file.warnings }

// Calls returns the runs that call a module, in the file's order.
func (t Test) Calls() []*Call { return t.file.calls }

// Runs returns the calls as the dialect installs them, in order of name.
func (t Test) Runs(d provider.Dialect) []*Call {
	runs := slices.Clone(t.file.calls)
	slices.SortStableFunc(runs, func(a, b *Call) int { return cmp.Compare(a.Name, b.Name) })
	if d != provider.Tofu {
		return runs
	}
	// In tofu, runs may share a name. Those that also call the same module count once.
	return slices.CompactFunc(runs, func(a, b *Call) bool {
		return a.Name == b.Name && sameText(a.Source, b.Source) && sameText(a.Version, b.Version)
	})
}

func sameText(a, b *Expression) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Text == b.Text
}

// Requirements returns what the file's provider blocks require, or its first fault.
func (t Test) Requirements(root *Module) (provider.Requirements, error) {
	needs, err := testNeeds(t.file, root)
	return requirementsOf(needs, t.Label(), t.Dir), place.Locate(t.Dir, cmp.Or(t.file.err, err))
}

// Spans returns where the constraints of each of [Test.Requirements] are written.
func (t Test) Spans(root *Module) []Span {
	needs, _ := testNeeds(t.file, root) // Requirements has reported any fault.
	return spansOf(needs)
}

// testNeeds returns what a test file's provider blocks require. Their names are
// those of the root module.
func testNeeds(f *file, root *Module) ([]need, error) {
	var needs []need
	for _, p := range f.providers {
		if root.dialect != provider.Tofu {
			if !p.constraints.IsZero() {
				return nil, p.Errorf("a provider block in a test file cannot have a version; " +
					"move it to required_providers")
			}
			continue
		}
		addr, err := root.addrOf(p.name)
		n := need{p.Place, addr, p.constraints, p.span}
		err = cmp.Or(err, n.check())
		if err != nil {
			return nil, p.Errorf("%w", err)
		}
		needs = append(needs, n)
	}
	return needs, nil
}
