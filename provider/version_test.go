package provider

import (
	"cmp"
	"os"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tfdeps/tfdeps/internal/realtools"
)

func version(s string) Version { return must(ParseVersion(s)) }

func versionList(s string) (list []Version) {
	for field := range strings.FieldsSeq(s) {
		list = append(list, version(field))
	}
	return list
}

var versions = map[string]string{
	"1": "1.0.0", "1.2": "1.2.0", "01.02.03": "1.2.3", "1.2.0-": "1.2.0",
	"1.2-beta1": "1.2.0-beta1", "1.0.0-a.B-1+c.d": "1.0.0-a.B-1+c.d",
	"18446744073709551615": "18446744073709551615.0.0", "18446744073709551616": "!too large",
	"": "!invalid", "v1.0.0": "!invalid", "1.": "!invalid", "1.2.3.4": "!invalid",
	"1.x": "!invalid", "1.2.0beta1": "!invalid",
	"1.2.3+": "!invalid", "1.0.0-a/../b": "!invalid", "1.0.0\n": "!invalid",
}

func TestParseVersion(t *testing.T) { checkParser(t, ParseVersion, versions) }

func TestVersionOrder(t *testing.T) {
	ascending := versionList("0.9.0 1.0.0-9 1.0.0-10 1.0.0-B 1.0.0-a10 1.0.0-a9 1.0.0-b 1.0.0-rc1 1.0.0-a.1 " +
		"1.0.0-beta.2 1.0.0-beta.10 1.0.0-beta.1.1 " +
		"1.0.0 1.0.0+a 1.0.0+b 1.0.1 1.2.0 1.10.0 2.0.0")
	for i, v := range ascending {
		for j, w := range ascending {
			if got := v.Compare(w); got != cmp.Compare(i, j) {
				t.Errorf("%s against %s: got %d", v, w, got)
			}
		}
	}
}

const versionText = `[0-2](\.[01]){0,2}(-(0|01|2|10|a|1a|B)(\.(1|2|a)){0,2})?(\+[ab])?`

var (
	anyVersion     = rapid.Map(rapid.StringMatching(versionText), version)
	anyConstraints = rapid.Map(rapid.SliceOfN(rapid.StringMatching(`(|=|!=|>|>=|<|<=|~>) ?`+versionText), 1, 4),
		func(terms []string) Constraints {
			return must(ParseConstraints(strings.Join(terms, ",")))
		})
)

func TestVersionOrderIsTotal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list := rapid.SliceOfN(anyVersion, 12, 12).Draw(t, "versions")
		for i := range list[:8] { // most share their numbers, so that the prereleases decide
			list[i].Major, list[i].Minor, list[i].Patch = 1, 0, 0
		}
		for _, a := range list {
			equal(t, a, version(a.String()))
			for _, b := range list {
				equal(t, -a.Compare(b), b.Compare(a))
				equal(t, a == b, a.Compare(b) == 0)
				for _, c := range list {
					if a.Compare(b) < 0 && b.Compare(c) < 0 && a.Compare(c) >= 0 {
						t.Fatalf("%s < %s < %s is not transitive", a, b, c)
					}
				}
			}
		}
	})
}

func TestConstraintsAlgebra(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b, v := anyConstraints.Draw(t, "a"), anyConstraints.Draw(t, "b"), anyVersion.Draw(t, "v")
		equal(t, a, must(ParseConstraints(a.String())))
		equal(t, a, a.And(a, Constraints{}))
		equal(t, a.And(b), b.And(a))
		equal(t, a.Excludes(v) || b.Excludes(v), a.And(b).Excludes(v))
	})
}

var constraints = map[string]string{
	"~> 1.2, <= 1.2, ~> 1.2.0, 1.2, >= 1.2": ">= 1.2.0, 1.2.0, ~> 1.2.0, ~> 1.2, <= 1.2.0",
	"< 4.21":                                "< 4.21.0",
	" ~>1 , =1.0.0+b,1.0,1.0.0":             "1.0.0, ~> 1.0, 1.0.0+b",
	"":                                      "!a term is empty",
	"1,":                                    "!a term is empty",
	"^1.0":                                  `!"^" is not an operator`,
	">= 1 < 2":                              "!a comma between terms",
	">=  1":                                 "!at most one space",
	">= v1":                                 `!no "v"`,
}

func TestParseConstraints(t *testing.T) { checkParser(t, ParseConstraints, constraints) }

func TestSelection(t *testing.T) {
	offered := versionList("0.0.0 1.0.0+b 1.0.0 1.0.0+a 2.0.0-beta1")
	got, ok := Constraints{}.Newest(offered)
	equal(t, "1.0.0+b true", got.String()+" "+strconv.FormatBool(ok))
	for s, want := range map[string]string{
		"1.0.0":                       "1.0.0",
		"~> 1.0, 2.0.0-beta1":         "2.0.0-beta1",
		"2.0.0-beta1, != 2.0.0-beta1": "0.0.0",
		"0.0.0":                       "0.0.0",
	} {
		got, ok := must(ParseConstraints(s)).Newest(offered)
		equal(t, version(want), got)
		equal(t, !got.IsZero(), ok)
	}
}

func TestMeasuredConstraints(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(string(must(os.ReadFile(realtools.Shared(t, "behaviour",
		"constraints.tsv"))))), "\n")
	offered, rows := versionList(strings.TrimPrefix(lines[0], "# versions on offer:")), 0
	for _, line := range lines {
		if strings.HasPrefix(line, "#") {
			continue
		}
		rows++
		input, want, _ := strings.Cut(line, "\t")
		got := outcome(input, offered)
		equal(t, input+"\t"+want, input+"\t"+got+"\t"+got)
	}
	if rows == 0 {
		t.Error("the table has no rows")
	}
}

// outcome gives a row's two columns for one tool: the version and the lock's constraints.
func outcome(input string, offered []Version) string {
	var all Constraints
	for quoted := range strings.SplitSeq(input, " | ") {
		c, err := ParseConstraints(must(strconv.Unquote(quoted)))
		if err != nil {
			return "invalid\t-"
		}
		all = all.And(c)
	}
	if v, ok := all.Newest(offered); ok {
		return v.String() + "\t" + all.String()
	}
	return "none\t-"
}

func FuzzParseVersion(f *testing.F)     { fuzzParser(f, ParseVersion, versions, nil) }
func FuzzParseConstraints(f *testing.F) { fuzzParser(f, ParseConstraints, constraints, nil) }
