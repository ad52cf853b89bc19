package main

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// These tests cover the benchmark's own logic. They run no tool and time nothing.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPackedArchivesAreSoundAndDiffer(t *testing.T) {
	dir := t.TempDir()
	must(t, files{"terraform-provider-x_v1.0.0": strings.Repeat("some machine code ", 20_000)}.write(dir))
	must(t, pack(filepath.Join(dir, "terraform-provider-x_v1.0.0"), filepath.Join(dir, "out")))
	var recorded map[string]hashes.Hash
	must(t, readJSON(filepath.Join(dir, "out", hashesFile), &recorded))
	var all hashes.Set
	for _, platform := range platforms() {
		h1, err := hashes.Zip(t.Context(), filepath.Join(dir, "out", platform+".zip"))
		if err != nil || h1 != recorded[platform] {
			t.Errorf("%s has %s, and %s was recorded: %v", platform, h1, recorded[platform], err)
		}
		all = all.With(h1)
	}
	if len(all) != 4 {
		t.Errorf("the hashes are %v, want four", all)
	}
}

func TestLinkIsSharedAndSavesNothingUp(t *testing.T) {
	l := &newLink().all
	now := time.Unix(1000, 0)
	l.queue(now, 50*megabyte)
	if got := l.queue(now, 50*megabyte).Sub(now); got != time.Second-linkSlack {
		t.Errorf("two senders of 50 MB are through after %s", got)
	}
	now = now.Add(time.Hour)
	if got := l.queue(now, 100*megabyte).Sub(now); got != time.Second-linkSlack {
		t.Errorf("after a pause, 100 MB are through after %s", got)
	}
}

func TestSelectRows(t *testing.T) {
	rows, err := selectRows([]string{"roots-1000", "lock"})
	must(t, err)
	var got []string
	for _, r := range rows {
		got = append(got, r.name)
	}
	want := []string{"init-locked", "lock-cold", "lock-next", "lock-then-init", "roots-warm", "roots-1000"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := selectRows([]string{"ini"}); err == nil {
		t.Error("an unknown row was accepted")
	}
}

func took(lock string, requests int, times ...time.Duration) *result {
	r := &result{}
	for _, d := range times {
		used := usage{Time: d, Memory: 20 * megabyte}
		r.add(measurement{usage: used, requests: requests, wrote: files{lockName: lock}}, nil)
	}
	return r
}

func TestTargetsAreJudgedAgainstTheFasterTool(t *testing.T) {
	rows, err := selectRows([]string{"init-locked"})
	must(t, err)
	all := results{"init-locked": {
		terraform: took("a", 4, 9*time.Second),
		tofu:      took("a", 4, time.Second, 3*time.Second),
		tfdeps:    took("a", 1, time.Second, 16*time.Millisecond, time.Millisecond),
	}}
	const want = `| Row | Kind | Target | Reached | Met |
|---|---|---|--:|---|
| init-locked | must | 100 times as fast | 125× | yes |
| init-locked | must | no request | 1 | **no** |
| init-locked | must | under 50 MB | 20.0 MB | yes |
| init-locked | aim | 150 times as fast | 125× | **no** |
`
	if got := all.targets(rows); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}

	all["init-locked"][tfdeps] = took("b", 0, time.Millisecond)
	compareTools(all["init-locked"], rows[0].tools)
	err = all.failures(rows)
	if err == nil || !strings.Contains(err.Error(), "tfdeps: "+lockName+" differs from terraform's") {
		t.Errorf("another lock gave %v", err)
	}
	if got := all.targets(rows) + all.figures(rows); strings.Contains(got, "yes") || strings.Contains(got, "×") {
		t.Errorf("a wrong result has figures:\n%s", got)
	}
}

func smallBench(t *testing.T) (*bench, *registrytest.Published) {
	reg := registrytest.Start(t, registrytest.Options{})
	p := reg.MustPublish(registrytest.Release{
		Addr:      host + "/acme/x",
		Version:   "1.0.0",
		Platforms: []string{"linux_amd64"},
	})
	return &bench{registry: reg, published: []*registrytest.Published{p}}, p
}

func TestCheckLocks(t *testing.T) {
	b, p := smallBench(t)
	pkg := p.Packages["linux_amd64"]
	good := `"` + string(pkg.H1) + `", "` + string(pkg.ZH) + `"`
	badPairs := [][2]string{
		{good, good},
		{good, good + "\n"},
		{good + `"h1:x"`, good + `"h1:x"`},
		{string(pkg.ZH), string(pkg.ZH)},
	}
	for _, locks := range badPairs {
		roots := []string{t.TempDir(), t.TempDir()}
		must(t, errors.Join(files{lockName: locks[0]}.write(roots[0]), files{lockName: locks[1]}.write(roots[1])))
		if _, err := b.checkLocks(roots, []string{"linux_amd64"}); (err == nil) != (locks[1] == good) {
			t.Errorf("%q: %v", locks, err)
		}
	}
}

func TestCheckSchema(t *testing.T) {
	_, p := smallBench(t)
	good := `{"provider_schemas":{"` + p.Addr.String() + `":{"resource_schemas":{"x_thing":{}}}}}`
	first, err := checkSchema([]byte(good), p.Addr)
	must(t, err)
	second, err := checkSchema([]byte(good+"\n"), p.Addr)
	must(t, err)
	if first.compare(second, "the other's") == nil {
		t.Error("other bytes passed for the same schema")
	}
	for _, bad := range []string{"", `{"format_version":"1.0"}`, "Warning\n" + good} {
		if _, err := checkSchema([]byte(bad), p.Addr); err == nil {
			t.Errorf("%q passed for a schema", bad)
		}
	}
}

func TestADamagedMirrorIsNoticed(t *testing.T) {
	b, p := smallBench(t)
	pkg, dir := p.Packages["linux_amd64"], t.TempDir()
	folder := filepath.Join(dir, p.Addr.String())
	must(t, files{
		"index.json": `{"versions":{"1.0.0":{}}}`,
		"1.0.0.json": `{"archives":{"linux_amd64":{"url":"` + pkg.Ref.Filename() +
			`","hashes":["` + string(pkg.H1) + `"]}}}`,
		"1.0.0.sig":        "ignored",
		pkg.Ref.Filename(): string(pkg.Zip),
	}.write(folder))
	server := httptest.NewTLSServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	l := newLoad(server.URL, b.registry.CertPEM(), b.packages())
	l.clients = l.clients[:1]
	defer l.close()

	for _, sound := range []bool{true, false} {
		_, treeErr := b.checkMirror(t.Context(), dir)
		_, drainErr := l.clients[0].drain(t.Context())
		for i, err := range []error{treeErr, drainErr, l.install(t.Context())} {
			if (err == nil) != sound {
				t.Errorf("check %d, of a mirror that is sound=%t: %v", i, sound, err)
			}
		}
		must(t, os.Truncate(filepath.Join(folder, pkg.Ref.Filename()), 10))
	}
}

func TestSelectDimensions(t *testing.T) {
	selected, rest := selectDimensions([]string{"lock", "growth-calls", "growth-nothing"})
	if len(selected) != 1 || selected[0].name != "calls" || !slices.Equal(rest, []string{"lock", "growth-nothing"}) {
		t.Errorf("got %v, and %v is left", selected, rest)
	}
	for _, only := range [][]string{nil, {"growth"}} {
		if selected, rest := selectDimensions(only); len(selected) != len(allDimensions()) || len(rest) > 0 {
			t.Errorf("%v selects %d dimensions, and leaves %v", only, len(selected), rest)
		}
	}
}

func TestGrowthIsJudged(t *testing.T) {
	got := dimension{grows: "Things", size: 5}.tableRows([]growth{
		{"a", time.Second, 15 * time.Second},
		{"b", time.Second, 16 * time.Second},
	})
	const want = "| Things | 5 | a | 1.00 s | 15.0 s | 15.0× | yes |\n|  |  | b | 1.00 s | 16.0 s | 16.0× | **no** |\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
