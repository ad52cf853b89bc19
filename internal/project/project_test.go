package project

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

const fingerprint = "0123 4567 89ab cdef 0123  4567 89AB CDEF 0123 4567"

// tree writes files, or folders for names that end in a slash, and returns their top.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, content := range files {
		dir, file := filepath.Split(filepath.FromSlash(name))
		must(t, os.MkdirAll(filepath.Join(top, dir), 0o755))
		if file != "" {
			must(t, os.WriteFile(filepath.Join(top, dir, file), []byte(content), 0o644))
		}
	}
	return top
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestStoredSampleAsPeopleSaveIt(t *testing.T) {
	sample, err := os.ReadFile("testdata/v1.hcl")
	must(t, err)
	clean := strings.ReplaceAll(string(sample), "\r", "")
	for _, src := range []string{
		clean,
		"\ufeff" + clean,
		strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.TrimSpace(clean),
	} {
		s, err := parse("f", []byte(src), false)
		must(t, err)
		want := &Settings{
			Dialect: provider.Tofu, DialectFile: "f", PlatformsFile: "f", Files: []string{"f"},
			Platforms: []provider.Platform{{OS: "darwin", Arch: "arm64"}, {OS: "linux", Arch: "amd64"}},
		}
		if diff := cmp.Diff(want, s, cmpopts.IgnoreUnexported(Settings{})); diff != "" {
			t.Error(diff)
		}
		for _, d := range []provider.Dialect{provider.Terraform, provider.Tofu} {
			got, err := s.Policies(d)
			must(t, err)
			acme := provider.Pattern{Host: d.DefaultHost(), Namespace: "acme", Type: "*"}
			if diff := cmp.Diff([]verify.Policy{{
				Name: "f:5", MinTier: provider.TierSelfSigned, DenyUnsigned: true, DenyDevOverrides: true,
				Allow: []provider.Pattern{acme, {Host: "example.com", Namespace: "*", Type: "*"}},
				Pins: []verify.Pin{
					{
						Pattern:      provider.Pattern{Host: "registry.terraform.io", Namespace: "acme", Type: "*"},
						Fingerprints: []string{fingerprint},
					},
					{
						Pattern:      provider.Pattern{Host: "registry.opentofu.org", Namespace: "acme", Type: "*"},
						Fingerprints: []string{fingerprint},
					},
				},
			}}, got); diff != "" {
				t.Error(diff)
			}
		}
	}
}

func TestEmptyAllowAllowsNothing(t *testing.T) {
	addr := provider.Addr{Host: "example.com", Namespace: "a", Type: "b"}
	for src, refused := range map[string]bool{
		"policy { allow = [] }":        true,
		"policy {}":                    false,
		`policy { allow = ["*/*"] }`:   true,
		`policy { allow = ["*/*/*"] }`: false,
	} {
		s, err := parse("f", []byte(src), false)
		must(t, err)
		policies, err := s.Policies(provider.Terraform)
		must(t, err)
		err = policies[0].CheckAddr(addr)
		if (err != nil) != refused || policies[0].DenyUnsigned || policies[0].DenyDevOverrides {
			t.Errorf("%s: got %+v, %v", src, policies[0], err)
		}
	}
}

var faults = map[string]string{
	`dialekt = "tofu"`:                        `f:1: unknown setting "dialekt"; did you mean "dialect"?`,
	"\nplatform = []\nzzz = 1":                `f:2: unknown setting "platform"; did you mean "platforms"?`,
	`policies {}`:                             `did you mean "policy"?`,
	"policy {\n minimum_tier = 1\n}":          `f:2: unknown setting "minimum_tier"; did you mean "min_tier"?`,
	"policy { ALLOW_UNSIGNED_ZIPS = false }":  `did you mean "allow_unsigned"?`,
	"policy {\npins \"a/b\" {}\n}":            `did you mean "pin"?`,
	"policy {\npin \"a/b\" { keys = [] }\n}":  `The settings here are: fingerprints`,
	`policy = {}`:                             `f:1: Unsupported argument`,
	`policy "x" {}`:                           `f:1: Extraneous label`,
	`dialect = "opentofu"`:                    `f:1: unknown dialect "opentofu"`,
	`dialect = null`:                          `f:1: dialect must be a string`,
	`dialect = var.x`:                         `f:1: Variables not allowed`,
	`platforms = "linux_amd64"`:               `f:1: platforms must be a list`,
	"platforms = [\n\"linux\"]":               `f:2: invalid platform "linux"`,
	`policy { allow = null }`:                 `allow must be a list`,
	`policy { allow = ["*/a"] }`:              `invalid provider pattern "*/a"`,
	`policy { min_tier = "" }`:                `unknown tier ""`,
	`policy { min_tier = "community" }`:       `unknown tier "community"`,
	`policy { allow_unsigned = "false" }`:     `allow_unsigned must be true or false`,
	`policy { allow_dev_overrides = null }`:   `allow_dev_overrides must be true or false`,
	"policy {\npin \"a/b\" {}\n}":             `f:2: the pin has no fingerprints`,
	"policy {\npin \"a\" {}\n}":               `f:2: invalid provider pattern "a"`,
	pinning(""):                               `fingerprints is empty`,
	pinning(`"34365D9472D7468F"`):             `not a whole fingerprint`,
	pinning(`"` + fingerprint + `0"`):         `not a whole fingerprint`,
	"format_version = 2\nfuture {}":           `f:1: the file has format version 2`,
	"format_version = 0":                      `must be a whole number`,
	"format_version = 1.5":                    `must be a whole number`,
	`format_version = "1"`:                    `must be a number`,
	"<<<<<<< HEAD\na = 1\n=======\n>>>>>>> b": `merge conflict`,
}

func pinning(fingerprints string) string {
	return "policy {\npin \"a/b\" { fingerprints = [" + fingerprints + "] }\n}"
}

func TestFaults(t *testing.T) {
	for src, want := range faults {
		_, err := parse("f", []byte(src), false)
		wantError(t, err, want)
	}
	for _, src := range []string{"a = " + strings.Repeat("[", 1<<20), strings.Repeat(" ", limits.Settings+1)} {
		if _, err := parse("f", []byte(src), false); !errors.Is(err, provider.ErrLimit) {
			t.Errorf("got %v, want a limit", err)
		}
	}
}

func TestNearestWinsAndEveryPolicyApplies(t *testing.T) {
	top := tree(t, map[string]string{
		FileName:                    "this is above the repository",
		"repo/.git/":                "",
		"repo/" + FileName:          "dialect = \"tofu\"\nplatforms = [\"a_b\"]\npolicy { min_tier = \"partner\" }",
		"repo/é b/" + FileName:      "platforms = [\"c_d\"]\npolicy { allow_unsigned = true }\npolicy {}",
		"repo/é b/c/d/":             "",
		"repo/none/" + FileName:     "platforms = []\ndialect = \"terraform\"",
		"repo/submodule/.git":       "gitdir: ../.git/modules/submodule",
		"repo/submodule/somewhere/": "",
	})
	outer, inner := filepath.Join(top, "repo", FileName), filepath.Join(top, "repo", "é b", FileName)
	none := filepath.Join(top, "repo", "none", FileName)
	var f Finder
	for dir, want := range map[string]*Settings{
		"repo/é b/c/d": {
			Dialect: provider.Tofu, DialectFile: outer, Files: []string{inner, outer},
			Platforms: []provider.Platform{{OS: "c", Arch: "d"}}, PlatformsFile: inner,
		},
		"repo/none": {
			Dialect:       provider.Terraform,
			DialectFile:   none,
			PlatformsFile: none,
			Files:         []string{none, outer},
		},
		"repo/submodule/somewhere": {},
	} {
		for _, from := range [][2]string{{dir, top}, {".", filepath.Join(top, dir)}, {filepath.Join(top, dir), ""}} {
			got, err := f.Find(from[0], from[1])
			must(t, err)
			if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Settings{})); diff != "" {
				t.Errorf("%q: %s", from, diff)
			}
		}
	}
	s, err := f.Find("repo/é b/c", top)
	must(t, err)
	got, err := s.Policies(provider.Tofu)
	must(t, err)
	wantPolicies := []verify.Policy{
		{Name: inner + ":2"},
		{Name: inner + ":3"},
		{Name: outer + ":3", MinTier: provider.TierPartner},
	}
	if diff := cmp.Diff(wantPolicies, got); diff != "" {
		t.Error(diff)
	}
}

func TestOutsideARepository(t *testing.T) {
	top := tree(t, map[string]string{FileName: "", "a/" + FileName: "", "a/b/" + FileName: "", "ab/" + FileName: ""})
	var f Finder
	if f.RepositoryTop(top) != "" {
		t.Skip("the temporary folder is inside a repository")
	}
	for _, c := range []struct {
		dir, start string
		files      int
	}{{"a/b", ".", 3}, {"a/b", "a", 2}, {"a/b", "a/b", 1}, {"ab", "a", 1}, {"a", "a/b", 1}} {
		s, err := f.Find(filepath.Join(top, c.dir), filepath.Join(top, c.start))
		must(t, err)
		if len(s.Files) != c.files {
			t.Errorf("%+v: read %q", c, s.Files)
		}
	}
}

func TestLinks(t *testing.T) {
	top := tree(
		t,
		map[string]string{
			"repo/.git/":               "",
			"repo/" + FileName:         `dialect = "tofu"`,
			"repo/a/":                  "",
			"repo/b/":                  "",
			"repo/c/" + FileName + "/": "",
		},
	)
	if err := os.Symlink(filepath.Join(top, "repo", "a"), filepath.Join(top, "link")); err != nil {
		t.Skip(err)
	}
	must(t, os.Symlink("gone", filepath.Join(top, "repo", "b", FileName)))
	var f Finder
	if s, err := f.Find("link", top); err != nil || s.Dialect != provider.Tofu {
		t.Errorf("through a link: %+v, %v", s, err)
	}
	for _, dir := range []string{"repo/b", "repo/c"} {
		_, err := f.Find(dir, top)
		wantError(t, err, "not a readable file")
	}
}

func TestFinderRemembersAndSharesNothing(t *testing.T) {
	files := map[string]string{".git/": "", FileName: `platforms = ["a_b"]`}
	for i := range 16 {
		files[fmt.Sprint(i, "/")] = ""
	}
	top := tree(t, files)
	var f Finder
	_, err := f.Find(top, top)
	must(t, err)
	must(t, os.Remove(filepath.Join(top, FileName)))
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			s, err := f.Find(fmt.Sprint(i), top)
			if err != nil || fmt.Sprint(s.Platforms) != "[a_b]" {
				t.Errorf("got %+v, %v", s, err)
				return
			}
			s.Platforms[0].OS = "changed"
		})
	}
	wg.Wait()
}

func TestReadPolicy(t *testing.T) {
	top := tree(t, map[string]string{
		"good": "format_version = 1\npolicy { allow_unsigned = false }", "empty": "# nothing\n",
		"dialect": "policy {}\ndialect = \"tofu\"", "platforms": "platforms = []\npolicy {}",
	})
	s, err := ReadPolicy(filepath.Join(top, "good"))
	must(t, err)
	if got, err := s.Policies(provider.Terraform); err != nil || len(got) != 1 || !got[0].DenyUnsigned {
		t.Errorf("got %+v, %v", got, err)
	}
	for name, want := range map[string]string{
		"empty":     "has no policy block",
		"dialect":   ":2: a policy file may hold only policy blocks",
		"platforms": ":1: a policy file",
		"missing":   "missing",
	} {
		_, err := ReadPolicy(filepath.Join(top, name))
		wantError(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(pinning(`"` + fingerprint + `"`))
	for src := range faults {
		f.Add(src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		s, err := parse("f", []byte(src), false)
		if err != nil {
			return
		}
		policies, err := s.Policies(provider.Tofu)
		must(t, err)
		for _, p := range policies {
			must(t, p.Validate())
		}
	})
}
