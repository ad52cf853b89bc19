package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A row is one kind of work.
type row struct {
	name, title string
	tools       []string
	// run does the work once, from a clean start, and checks what it wrote.
	run func(*tool, context.Context) (measurement, error)
	// after names an earlier row whose files or figures this one uses.
	after string
	// roots, if set, means that the real tools are not run: they take one root at
	// a time and remember nothing, so their figures are those of the earlier row times this number.
	roots      int
	must, aims []target
	link       shape
	// standsIn says that tfdeps needs the real tools for this row.
	standsIn bool
}

func allRows() []row {
	return slices.Concat(pairing(terraform).standInRows(25, 50), pairing(tofu).standInRows(8, 12), commandRows())
}

// commandRows returns the rows in which tfdeps runs its own commands, with no real tool.
func commandRows() []row {
	all, ours := []string{terraform, tofu, tfdeps}, []string{tfdeps}
	oneRoot, manyRoots := memoryUnder(100), memoryUnder(300)
	forInit, forPlatforms := memoryUnder(50), memoryUnder(80)
	return []row{
		{
			name:  "init-cold",
			title: "first `init`, empty store",
			tools: all,
			run:   initCold(1),
			must:  []target{speedup(3), timesTheLink(1.25), forInit},
			aims:  []target{speedup(4), timesTheLink(1.1)},
		},
		{
			name:  "init-loopback",
			title: "the same on unshaped loopback",
			tools: all,
			run:   initCold(1),
			link:  unshapedLink,
			must:  []target{speedup(2.7), forInit},
			aims:  []target{speedup(3.5)},
		},
		{
			name:  "init-capped",
			title: "the same at 25 MB/s for each connection",
			tools: all,
			run:   initCold(1),
			link:  cappedLink,
			must:  []target{speedup(2), forInit},
			aims:  []target{speedup(3)},
		},
		{
			name:  "init-locked",
			title: "`init` of a new checkout with a lock, warm store",
			tools: all,
			run:   initWarm(1, true),
			must:  []target{speedup(100), noRequests(), forInit},
			aims:  []target{speedup(150)},
		},
		{
			name:  "init-unlocked",
			title: "`init` with no lock, warm store",
			tools: all,
			run:   initWarm(1, false),
			must:  []target{noArchives(), forInit},
			aims:  []target{speedup(50)},
		},
		{
			name:  "lock-cold",
			title: "`lock`, 4 platforms, empty store",
			tools: all,
			run:   (*tool).lockCold,
			must:  []target{timesTheLink(1.1), forPlatforms},
			aims:  []target{timesTheLink(1.05)},
		},
		{
			name:  "lock-next",
			title: "the same for the next root",
			tools: all,
			run:   (*tool).lock,
			after: "lock-cold",
			roots: 1,
			must:  []target{speedup(100), noArchives(), oneRoot},
			aims:  []target{speedup(200)},
		},
		{
			name:  "lock-then-init",
			title: "`init` after a `lock` that began with an empty store",
			tools: ours,
			run:   (*tool).initAfterLock,
			must:  []target{noArchives(), forInit},
		},
		{
			name:  "mirror-cold",
			title: "`mirror`, 4 platforms",
			tools: all,
			run:   (*tool).mirrorCold,
			must:  []target{timesTheLink(1.15), forPlatforms},
			aims:  []target{timesTheLink(1.05)},
		},
		{
			name:  "mirror-again",
			title: "the same again",
			tools: all,
			run:   (*tool).mirror,
			after: "mirror-cold",
			roots: 1,
			must:  []target{noArchives(), oneRoot},
		},
		{
			name:  "roots-cold",
			title: "100 roots with no locks, empty store",
			tools: all,
			run:   initCold(100),
			after: "init-cold",
			roots: 100,
			must:  []target{requestsOf("init-cold"), manyRoots},
		},
		{
			name:  "roots-warm",
			title: "100 new checkouts with locks, warm store",
			tools: all,
			run:   initWarm(100, true),
			after: "init-locked",
			roots: 100,
			must:  []target{noRequests(), manyRoots},
			aims:  []target{timeUnder(time.Second)},
		},
		{
			name:  "roots-1000",
			title: "1,000 of the same",
			tools: ours,
			run:   initWarm(1000, true),
			after: "roots-warm",
			must:  []target{timesOf(12, "roots-warm"), manyRoots},
		},
		{
			name:  "list-1000",
			title: "`list` of 1,000 locked roots, warm store",
			tools: ours,
			run:   inventory(1000, "list"),
			after: "roots-1000",
			must:  []target{timesOf(1, "roots-1000"), noRequests(), manyRoots},
		},
		{
			name:  "sbom-1000",
			title: "`sbom` of 1,000 locked roots, warm store",
			tools: ours,
			run:   inventory(1000, "sbom"),
			after: "roots-1000",
			must:  []target{timesOf(1, "roots-1000"), noRequests(), manyRoots},
		},
		{
			name:  "audit-one",
			title: "`audit` of one installed root, warm store",
			tools: ours,
			run:   auditInstalled(1),
			must:  []target{noArchives(), oneRoot},
		},
		{
			name:  "audit-100",
			title: "the same for 100 roots with the same providers",
			tools: ours,
			run:   auditInstalled(100),
			after: "audit-one",
			must:  []target{timesOf(1.5, "audit-one"), manyRoots},
			aims:  []target{timesOf(1.2, "audit-one")},
		},
		{
			name:  "outdated-300",
			title: "`outdated`, 300 roots that are a release behind",
			tools: ours,
			run:   (*tool).outdated,
			must:  []target{noArchives(), manyRoots},
		},
		{
			name:  "upgrade-300",
			title: "`upgrade -dry-run` of the same, warm store",
			tools: ours,
			run:   (*tool).upgradeDryRun,
			after: "outdated-300",
			must:  []target{timesOf(2, "outdated-300"), noArchives(), manyRoots},
		},
		{
			name:  "version",
			title: "`version`, which is the start of the process",
			tools: all,
			run:   (*tool).version,
		},
		{
			name:  "modules-cold",
			title: "`get`, 40 calls to 5 git modules, empty store",
			tools: all,
			run:   (*tool).modulesCold,
			must:  []target{oneRoot},
			aims:  []target{speedup(3)},
		},
		{
			name:  "modules-warm",
			title: "the same in a new checkout with a module lock, warm store",
			tools: all,
			run:   (*tool).modulesWarm,
			must:  []target{noRequests(), oneRoot},
			aims:  []target{speedup(10)},
		},
		{
			name:  "modules-store",
			title: "`get`, 50 locked registry modules, warm store",
			tools: ours,
			run:   (*tool).modulesFromStore,
			must:  []target{noRequests()},
		},
		{
			name:  "modules-mirror",
			title: "the same from a folder mirror, empty store",
			tools: ours,
			run:   (*tool).modulesFromMirror,
			after: "modules-store",
			must:  []target{noRequests(), timesOf(1.5, "modules-store")},
		},
		{
			name:  "serve-cold",
			title: "`serve`, 200 clients, empty folder",
			tools: ours,
			run:   (*tool).serveCold,
			must:  []target{eachArchiveOnce(), memoryUnder(150)},
		},
		{
			name:  "serve-warm",
			title: "`serve`, 200 clients, warm: time for each GB",
			tools: []string{fileServer, tfdeps},
			run:   (*tool).serveWarm,
			after: "serve-cold",
			must:  []target{speedup(0.9), noArchives(), memoryUnder(150)},
		},
	}
}

func rowNames() (names []string) {
	for _, r := range allRows() {
		names = append(names, r.name)
	}
	return names
}

// selectRows returns the named rows and families, with the rows that they come
// after. No names mean all rows.
func selectRows(only []string) ([]row, error) {
	rows, wanted := allRows(), map[string]bool{}
	for _, name := range only {
		matches := slices.DeleteFunc(rowNames(), func(row string) bool {
			return row != name && !strings.HasPrefix(row, name+"-")
		})
		if len(matches) == 0 {
			known := slices.Concat(rowNames(), dimensionNames())
			return nil, fmt.Errorf("unknown row %q; choose from %s", name, strings.Join(known, ", "))
		}
		for _, match := range matches {
			wanted[match] = true
		}
	}
	for _, r := range slices.Backward(rows) {
		wanted[r.after] = wanted[r.after] || wanted[r.name]
	}
	return slices.DeleteFunc(rows, func(r row) bool { return len(only) > 0 && !wanted[r.name] }), nil
}

// start returns the result to which a tool's runs are added.
func (r row) start(tool string, earlier results) *result {
	base := earlier[r.after][tool]
	switch {
	case base != nil && base.err != nil:
		return &result{err: fmt.Errorf("not run, since %s failed", r.after)}
	case base != nil && r.roots > 0 && tool != tfdeps:
		return &result{runs: []measurement{base.summary().times(r.roots)}, estimated: true}
	}
	return &result{}
}
