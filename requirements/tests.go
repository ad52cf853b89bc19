package requirements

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
)

// A test is a test file and its folder, relative to the root module.
type test struct {
	*file
	dir string
}

func isTestFile(name string) bool {
	return len(selectFiles([]string{name}, testSuffixes(), provider.Tofu, true)) > 0
}

// label names a test in keys and in the tree. The real tools drop only the
// commonest suffix.
func (t test) label() string {
	return "test." + strings.ReplaceAll(strings.TrimSuffix(path.Join(t.dir, t.name), ".tftest.hcl"), "/", ".")
}

// readTests returns the root module's test files, in order of label.
func (l *loader) readTests(ctx context.Context) ([]test, error) {
	var tests []test
	for _, dir := range slices.Compact([]string{".", filepath.ToSlash(l.TestDir)}) {
		full := absolute(l.root, dir)
		names, err := listFiles(full)
		switch {
		case err == nil:
		case !errors.Is(err, fs.ErrNotExist) && isDir(full):
			return nil, place{file: dir}.errorf("cannot read the test directory: %w", withoutPath(err))
		case dir != defaultTestDir:
			l.notes = append(l.notes, warning{place{file: dir}, "the test directory does not exist"})
		}
		names = selectFiles(names, testSuffixes(), l.Dialect, dir != "." && !l.isTofu())
		files, err := l.Cache.readFiles(ctx, full, names, false)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			tests = append(tests, test{f, dir})
		}
	}
	slices.SortStableFunc(tests, func(a, b test) int { return cmp.Compare(a.label(), b.label()) })
	return tests, nil
}

// addTest adds a test file and its runs to the root.
func (l *loader) addTest(root *node, t test) error {
	needs, err := testNeeds(t.file, root.scope.module)
	if err = cmp.Or(t.err, err); err != nil {
		return locate(t.dir, err)
	}
	for _, w := range t.warnings {
		l.notes = append(l.notes, warning{w.in(t.dir), w.message})
	}
	n := &node{Module: &Module{Name: t.label(), Providers: requirementsOf(needs, t.label(), t.dir)}, address: t.label()}
	runs := slices.SortedStableFunc(slices.Values(t.calls), func(a, b *call) int { return cmp.Compare(a.name, b.name) })
	if l.isTofu() { // where runs may share a name
		runs = slices.CompactFunc(runs, func(a, b *call) bool {
			return a.name == b.name && sameText(a.source, b.source) && sameText(a.version, b.version)
		})
	}
	for _, c := range runs {
		n.children = append(n.children, &node{
			Module:  &Module{Name: "run." + c.name, Key: n.Name + "." + c.name},
			address: n.Name + ".run." + c.name,
			call:    c, at: c.in(t.dir), caller: root, isRun: true,
		})
	}
	root.children = append(root.children, n)
	return nil
}

func sameText(a, b *expression) bool {
	return a == b || a != nil && b != nil && a.text == b.text
}

// testNeeds returns what a test file's provider blocks require. Their names are
// those of the root module.
func testNeeds(f *file, root *module) ([]need, error) {
	var needs []need
	for _, p := range f.providers {
		if root.dialect != provider.Tofu {
			if !p.constraints.IsZero() {
				return nil, p.errorf("a provider block in a test file cannot have a version; move it to required_providers")
			}
			continue
		}
		addr, err := root.addrOf(p.name)
		n := need{p.place, addr, p.constraints}
		if err = cmp.Or(err, n.check()); err != nil {
			return nil, p.errorf("%w", err)
		}
		needs = append(needs, n)
	}
	return needs, nil
}
