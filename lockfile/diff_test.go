package lockfile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
)

func TestDiff(t *testing.T) {
	const a = "x.y/n/a"
	base := entry("1.2.0", "", "h1:a", "h1:b", "zh:c")
	for _, c := range []struct {
		after *File
		kind  ChangeKind
		want  string
	}{
		{nil, Removed, "removed (was 1.2.0)"},
		{
			lockOf(a, entry("1.2.0", "", "h1:a", "h1:b", "zh:c", "h1:d")),
			HashesAdded,
			"1 h1 hash added at 1.2.0 (unverified)",
		},
		{
			lockOf(a, entry("1.2.0", "1.2.0", "h1:a", "h1:b", "zh:c", "zh:d", "x:y")),
			HashesAdded,
			"1 zh and 1 other hashes added at 1.2.0 (unverified)",
		},
		{lockOf(a, entry("1.2.0", "")), HashesRemoved, "2 h1 and 1 zh hashes removed at 1.2.0 (suspicious)"},
		{
			lockOf(a, entry("1.2.0", "", "h1:a", "h1:x", "zh:c")),
			Replaced,
			"1 h1 hash replaced by 1 h1 hash at 1.2.0 (suspicious)",
		},
		{
			lockOf(a, entry("1.2.0", "~> 1.0", "zh:c", "h1:b", "h1:a")),
			ConstraintsChanged,
			`constraints changed from "" to "~> 1.0" at 1.2.0`,
		},
		{lockOf(a, entry("1.10.0", "", "h1:x", "h1:y")), Upgraded, "upgraded from 1.2.0 to 1.10.0"},
		{
			lockOf(a, entry("2.0.0", "", "h1:x")),
			Upgraded,
			"upgraded from 1.2.0 to 2.0.0 (major; fewer h1 hashes: 1, was 2)",
		},
		{lockOf(a, entry("1.2.0-rc1", "", "h1:x", "h1:y")), Downgraded, "downgraded from 1.2.0 to 1.2.0-rc1"},
		{lockOf(a, entry("0.9.0", "", "h1:x", "h1:y")), Downgraded, "downgraded from 1.2.0 to 0.9.0 (major)"},
		{lockOf("z.y/n/a", entry("1.2.0", "", "h1:x")), Moved, "moved from x.y at 1.2.0 (fewer h1 hashes: 1, was 2)"},
		{
			lockOf("z.y/n/a", entry("2.0.0", "", "h1:x", "h1:y")),
			Moved,
			"moved from x.y and upgraded from 1.2.0 to 2.0.0 (major)",
		},
		{lockOf(a, base, "z.y/n/a", base), Added, "added at 1.2.0"},
		{lockOf(a, base, "x.y/n/b", entry("1.0.0", "")), Added, "added at 1.0.0, with no hashes"},
	} {
		changes := Diff(lockOf(a, base), c.after)
		if len(changes) != 1 {
			t.Fatalf("%s: got %v", c.want, changes)
		}
		got := changes[0]
		equal(t, c.kind, got.Kind)
		equal(t, got.Addr.String()+": "+c.want, got.String())
		equal(t, strings.Contains(c.want, "suspicious"), got.Suspicious)
	}
	equal(t, nil, Diff(lockOf(a, base), lockOf(a, entry("1.2.0", "", "zh:c", "h1:b", "h1:a", "h1:a"))))
	equal(t, nil, Diff(nil, nil))
}

func TestDiffIsOrderedAndGuessesNoMove(t *testing.T) {
	e := entry("1.0.0", "", "h1:a")
	var got []string
	for _, c := range Diff(lockOf("b.b/n/a", e, "d.d/n/x", e), lockOf("a.a/n/a", e, "c.c/n/a", e, "d.d/other/x", e)) {
		got = append(got, fmt.Sprint(c.Kind, " ", c.Addr))
	}
	equal(t, []string{"added a.a/n/a", "removed b.b/n/a", "added c.c/n/a", "removed d.d/n/x", "added d.d/other/x"}, got)
}

func TestChangeJSON(t *testing.T) {
	changes := Diff(lockOf("x.y/n/a", entry("1.0.0", "", "h1:a")), lockOf("z.y/n/a", entry("2.0.0", "2.0.0", "zh:b")))
	data := must(json.Marshal(changes))
	equal(t, `[{"kind":"moved","address":"z.y/n/a","from":"x.y/n/a","old":{"version":"1.0.0","hashes":["h1:a"]},`+
		`"new":{"version":"2.0.0","constraints":"2.0.0","hashes":["zh:b"]},`+
		`"added_hashes":["zh:b"],"removed_hashes":["h1:a"],`+
		`"major":true,"fewer_h1":true,"suspicious":false}]`, string(data))
	var back []Change
	equal(t, nil, json.Unmarshal(data, &back))
	equal(t, changes, back)
}

func TestDiffModules(t *testing.T) {
	one := func(source, version, commit string, hash hashes.Hash) *Modules {
		return &Modules{Calls: map[string]Module{"m": {source, version, commit, hash}}}
	}
	base := one("s", "1.2.0", "c1", "h1:a")
	for _, c := range []struct {
		before, after *Modules
		kind          ChangeKind
		want          string
	}{
		{nil, base, Added, "added from s 1.2.0"},
		{nil, one("s\x1b[2J\n", "", "", "h1:a"), Added, `added from s\x1b[2J`},
		{base, nil, Removed, "removed (was s 1.2.0)"},
		{base, one("t", "2.0.0", "c2", "h1:b"), Moved, "moved from s 1.2.0 to t 2.0.0 (major)"},
		{base, one("s", "1.10.0", "c2", "h1:b"), Upgraded, "upgraded from 1.2.0 to 1.10.0"},
		{base, one("s", "0.1.0", "c2", "h1:b"), Downgraded, "downgraded from 1.2.0 to 0.1.0 (major)"},
		{base, one("s", "1.2.0", "c1", "h1:b"), Replaced, "s 1.2.0 has hash h1:b in place of h1:a (suspicious)"},
		{base, one("s", "1.2.0", "c2", "h1:a"), Replaced, "s 1.2.0 has commit c2 in place of c1 (suspicious)"},
		{
			base,
			one("s", "v1.2", "c1", "h1:b"),
			Replaced,
			"s 1.2.0 has version v1.2 in place of 1.2.0 and hash h1:b in place of h1:a (suspicious)",
		},
		{
			one("s", "", "", "h1:a"),
			one("s", "9.0.0", "", "h1:b"),
			Replaced,
			"s has version 9.0.0 in place of none and hash h1:b in place of h1:a (suspicious)",
		},
	} {
		changes := DiffModules(c.before, c.after)
		if len(changes) != 1 {
			t.Fatalf("%s: got %v", c.want, changes)
		}
		equal(t, c.kind, changes[0].Kind)
		equal(t, "module m: "+c.want, changes[0].String())
		equal(t, c.kind == Replaced, changes[0].Suspicious)
	}
	equal(t, nil, DiffModules(base, base))
	equal(t,
		`[{"kind":"added","key":"m","new":{"source":"s","version":"1.2.0","commit":"c1","hash":"h1:a"},`+
			`"suspicious":false}]`,
		string(must(json.Marshal(DiffModules(nil, base)))))
}

func TestRespellingACallHidesNoOtherContent(t *testing.T) {
	const source = "git::https://example.com/a.git?ref=v1"
	before := &Modules{Calls: map[string]Module{"m": {Source: source, Hash: "h1:a"}}}
	for _, c := range []struct {
		key, source string
		samePackage bool
	}{
		{"renamed", source, true},
		{"m", "git::https://example.com/a.git?depth=1&ref=v1", true},
		{"m", "git::https://example.com/a//sub?ref=v1", true},
		{"m", "git::https://example.com/a.git?ref=v2", false},
		{"renamed", "git::https://example.com/b.git?ref=v1", false},
	} {
		for _, hash := range []hashes.Hash{"h1:a", "h1:b"} {
			changes := DiffModules(before, &Modules{Calls: map[string]Module{c.key: {Source: c.source, Hash: hash}}})
			last, want := changes[len(changes)-1], c.samePackage && hash != "h1:a"
			if last.Suspicious != want || strings.Contains(last.String(), "suspicious") != want {
				t.Errorf("with %s: got %s", hash, last)
			}
		}
	}
}
