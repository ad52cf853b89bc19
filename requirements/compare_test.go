package requirements_test

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

func eachRule(t *testing.T, test func(*testing.T, rule, provider.Dialect)) {
	for group, rules := range map[string][]rule{
		"files": fileRules, "overrides": overrideRules, "providers": providerRules,
		"calls": callRules, "tests": testRules, "state": stateRules,
	} {
		for _, r := range rules {
			for _, d := range []provider.Dialect{provider.Terraform, provider.Tofu} {
				t.Run(group+"/"+r.name+"/"+d.String(), func(t *testing.T) {
					t.Parallel()
					test(t, r, d)
				})
			}
		}
	}
}

func (r rule) create(t *testing.T, d provider.Dialect) string {
	all := files{"a/main.tf": uses("a"), "b/main.tf": uses("b"), "c/main.tf": uses("c")}
	for name, content := range r.files {
		all[name] = strings.ReplaceAll(content, "CONST",
			map[provider.Dialect]string{provider.Terraform: "const = true"}[d])
	}
	return all.create(t)
}

func (r rule) load(t *testing.T, dir string, d provider.Dialect, resolver requirements.Resolver) (string, error) {
	config, err := requirements.Load(t.Context(), dir, requirements.Options{
		Dialect:  d,
		Env:      r.env,
		Vars:     r.vars,
		TestDir:  r.testDir,
		Resolver: resolver,
	})
	if err != nil {
		return "", err
	}
	state, _, err := config.State(requirements.StateOptions{})
	return summary(append(config.Requirements(), state...), d), err
}

func TestRules(t *testing.T) {
	eachRule(t, func(t *testing.T, r rule, d provider.Dialect) {
		want := r.want
		if d == provider.Tofu {
			want = cmp.Or(r.tofu, want)
		}
		got, err := r.load(t, r.create(t, d), d, nil)
		got = cmp.Or(got, nothing)
		if part, fails := strings.CutPrefix(want, "!"); fails {
			wantError(t, err, part)
		} else if err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestRulesBesideRealTools(t *testing.T) {
	plugins := dummyProviders(t)
	eachRule(t, func(t *testing.T, r rule, d provider.Dialect) {
		tool, dir, resolver := realtools.Path(t, d.String()), r.create(t, d), new(recorder)
		ours, ourErr := r.load(t, dir, d, resolver)

		cmd := exec.CommandContext(t.Context(), tool, r.initArguments(plugins)...)
		cmd.Dir, cmd.Env = dir, append(realtools.Env(t.TempDir()), r.env...)
		output, theirErr := cmd.CombinedOutput()
		if wantFailure := ourErr != nil || strings.Contains(r.refusedBy, d.String()); wantFailure != (theirErr != nil) {
			t.Fatalf("our error: %v\ntheirs: %v\n%s", ourErr, theirErr, output)
		}
		if theirErr != nil {
			return
		}
		if theirs := lockSummary(dir, d); ours != theirs {
			t.Errorf("we need %q; they locked %q", ours, theirs)
		}
		if ours, theirs := resolver.keys(), moduleKeys(t, dir); !slices.Equal(ours, theirs) {
			t.Errorf("our keys are %q; theirs are %q", ours, theirs)
		}
	})
}

func (r rule) initArguments(plugins string) []string {
	args := []string{"init", "-no-color", "-input=false", "-plugin-dir=" + plugins}
	for _, v := range r.vars {
		if v.File != "" {
			args = append(args, "-var-file="+v.File)
		} else {
			args = append(args, "-var="+v.Name+"="+v.Value)
		}
	}
	if r.testDir != "" {
		args = append(args, "-test-directory="+r.testDir)
	}
	return args
}

func dummyProviders(t *testing.T) string {
	dir := t.TempDir()
	for _, host := range []string{"registry.terraform.io", "registry.opentofu.org", "example.com"} {
		for _, name := range []string{"hashicorp/a", "hashicorp/b", "hashicorp/c", "acme/a", "acme/b", "acme/c"} {
			for _, version := range []string{"1.0.0", "2.0.0"} {
				slot := filepath.Join(dir, host, name, version, provider.CurrentPlatform().String())
				must(t, os.MkdirAll(slot, 0o755))
				program := filepath.Join(slot, "terraform-provider-"+filepath.Base(name))
				must(t, os.WriteFile(program, []byte(version), 0o755))
			}
		}
	}
	return dir
}

var lockEntry = regexp.MustCompile(`provider "(.*)" {\n.*\n(?:  constraints = "(.*)")?`)

func lockSummary(dir string, d provider.Dialect) string {
	lock, _ := os.ReadFile(filepath.Join(dir, ".terraform.lock.hcl")) // there is none if no provider is needed
	var entries []string
	for _, m := range lockEntry.FindAllStringSubmatch(string(lock), -1) {
		entries = append(entries, entry(m[1], m[2], d))
	}
	return strings.Join(entries, " | ")
}

func moduleKeys(t *testing.T, dir string) []string {
	data, err := os.ReadFile(filepath.Join(dir, ".terraform", "modules", "modules.json"))
	if os.IsNotExist(err) {
		return nil
	}
	var manifest struct{ Modules []struct{ Key string } }
	must(t, json.Unmarshal(data, &manifest))
	var keys []string
	for _, m := range manifest.Modules {
		if m.Key != "" {
			keys = append(keys, m.Key)
		}
	}
	slices.Sort(keys)
	return keys
}
