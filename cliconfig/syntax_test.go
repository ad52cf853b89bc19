package cliconfig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

func methods(s string) string { return "provider_installation {\n" + s + "\n}" }

func ociMirror(template, include string) string {
	return methods(`oci_mirror { repository_template = "` + template + `", include = [` + include + `] }`)
}

// A verdict is part of the error or warning that a file must get, or "" if it must load.
// The real tool of the dialect must complain about the same files.
type verdict struct {
	d         provider.Dialect
	src, want string
}

var verdicts = []verdict{
	{terraform, `unknown { a = [1, [2], {b = 3}] } other = 1.5`, ""},
	{terraform, "credentials \"a.b\" { token = <<EOT\nx\nEOT\n}", ""},
	{terraform, `credentials = { "a.b" = { token = 5 } }`, ""},
	{terraform, `credentials_helper "a" {} credentials_helper "a" { args = [1] }`, ""},
	{terraform, `oci_credentials "https://x" {} registry_protocols = 1`, ""},
	{terraform, methods(`dev_overrides {} dev_overrides { a = "/x" } direct { download_retry_count = true }`), ""},
	{terraform, `{"plugin_cache_dir": null, "provider_installation": {},} ignored`, ""},
	{terraform, `{"credentials": [{"a.b": [{"token": "x"}]}], "credentials_helper": {"a": {}}}`, ""},
	{terraform, `{"provider_installation": {"dev_overrides": {"a/b": "/x"}, "direct": [{}]}}`, ""},
	{
		tofu,
		`{"oci_credentials": {"a.b": {"username": "a", "password": "b"}}, "registry_protocols": {"retry_count": 2}}`,
		"",
	},
	{tofu, ociMirror("a.b/${hostname}/${namespace}/${type}", ""), ""},
	{tofu, ociMirror("a.b:5000/${type}", `"n/a", "n/b"`), ""},
	{tofu, ociMirror(`${hostname == "a" ? "a.b" : "c.d"}/${namespace}/${type}`, ""), ""},

	{terraform, "\ncredentials \"a.b\" { token = " + secret + " }", ":2: syntax error"},
	{terraform, `credentials "a.b" { token "` + secret + `" }`, ":1: syntax error"},
	{
		terraform,
		"credentials \"a.b\" {\ntoken = \"" + secret + "\n}",
		":2: syntax error: a string has no closing quote",
	},
	{terraform, `credentials "a.b" { token = “` + secret + `” }`, "straight double quotes"},
	{terraform, `credentials "a.b" { token = "` + secret + `\777" }`, "malformed"},
	{terraform, `"` + secret + `"`, "syntax error"},
	{terraform, `credentials { token = "` + secret + `" }`, `written as credentials "HOST" { … }`},
	{terraform, `credentials "a.b" "` + secret + `" { token = "x" }`, "with one label"},
	{terraform, `credentials "https://u:` + secret + `@a.b" {}`, "must be a host name"},
	{terraform, "{\"credentials\": {\"a.b\":\n{\"token\": " + secret + "}}}", ":2: syntax error"},
	{terraform, `host "a_b" {}`, "must be a host name"},
	{terraform, `host "a.b" { services = "x" }`, "written as services = {"},
	{terraform, `plugin_cache_dir = "C:\dir"`, `write each \ as \\`},
	{terraform, `plugin_cache_dir = ["x"]`, "must be a string"},
	{terraform, `plugin_cache_may_break_dependency_lock_file = "true"`, "true or false"},
	{terraform, `plugin_cache_may_break_dependency_lock_file = 1`, "true or false"},
	{terraform, "a = 1\nprovider_installation {\ndirect {}\n", `:2: syntax error: this "{" is never closed`},
	{terraform, "a = [1}", "does not match"},
	{terraform, "\n<<<<<<< HEAD\na = 1\n=======\n>>>>>>> b\n", ":2: syntax error: the file has merge conflict markers"},
	{terraform, "\xff\xfea\x00", "not UTF-8"},
	{terraform, `credentials_helper "a" { args = "x" }`, "args must be a list"},
	{terraform, `credentials_helper "a" {} credentials_helper "b" {}`, "a second credentials_helper"},
	{terraform, `provider_installation = {}`, `no label and no "="`},
	{terraform, methods(`direct = {}`), `:2: this must be written as direct { … }`},
	{terraform, methods(`direct "x" {}`), `no label and no "="`},
	{terraform, methods(`Direct {}`), `:2: unknown installation method "Direct"`},
	{terraform, methods(`direct { include = "a/b" }`), "include must be a list"},
	{terraform, methods("direct { exclude = [\n\"*/a\"] }"), `:3: invalid provider pattern "*/a"`},
	{terraform, methods(`filesystem_mirror {}`), "needs the argument path"},
	{terraform, methods(`network_mirror {}`), "needs the argument url"},
	{terraform, methods(`network_mirror { url = "http://u:` + secret + `@127.0.0.1/" }`), "must be an https URL"},
	{terraform, methods(`network_mirror { url = "https:///?` + secret + `" }`), "must be an https URL"},
	{terraform, methods(`direct {} dev_overrides {}`), "must come before"},
	{terraform, methods(`dev_overrides { "a/b" = "$UNSET/x" }`), "UNSET, which is not set"},
	{terraform, ociMirror("a.b/${hostname}/${namespace}/${type}", ""), "a method of tofu"},
	{
		terraform,
		`{"provider_installation": {"filesystem_mirror": {"path": "/x"}, "direct": {}}}`,
		"put each in an array",
	},
	{terraform, `{"provider_installation": [{"direct": [{}]}, {"direct": [{}]}]}`, "a second provider_installation"},
	{tofu, ociMirror("a.b/${namespace}/${type}", ""), "must use ${hostname}"},
	{tofu, ociMirror("a.b/${type}", `"n/a", "m/a"`), "must use ${namespace}"},
	{tofu, ociMirror("a.b/x", `"n/*"`), "must use ${type}"},
	{tofu, ociMirror("a.b/${name}", `"n/a"`), "may use only"},
	{tofu, ociMirror("a.b/${lower(type)}", `"n/a"`), "may use only"},
	{tofu, ociMirror("a.b/x:tag", `"n/a"`), "must give a registry and a repository"},
	{tofu, `oci_credentials "a.b" {}`, "exactly one of"},
	{tofu, `oci_credentials "a.b" { password = "` + secret + `" }`, "username and password together"},
	{
		tofu,
		`oci_credentials "a.b" { username = "u", password = "p", docker_credentials_helper = "x" }`,
		"exactly one of",
	},
	{tofu, `oci_credentials "a.b/c" { docker_credentials_helper = "x" }`, "a whole registry"},
	{tofu, `oci_credentials "a.b" { docker_credentials_helper = "../x" }`, "not a path"},
	{tofu, `oci_credentials "https://u:` + secret + `@a.b" { docker_credentials_helper = "x" }`, "with no scheme"},
	{
		tofu,
		`oci_default_credentials { discover_ambient_credentials = false, docker_style_config_files = [] }`,
		"has no effect",
	},
	{tofu, `registry_protocols { retry_count = "many" }`, "whole number"},
	{tofu, `registry_protocols {} registry_protocols {}`, "a second registry_protocols"},
}

func (v verdict) check(t *testing.T) {
	t.Helper()
	c, err := loadText(t, v.d, v.src)
	if v.want == "" {
		equal(t, nil, err)
		return
	}
	if err == nil {
		warnings := errors.New(strings.Join(c.Warnings, "\n"))
		wantError(t, warnings, v.want)
		wantError(t, warnings, ".terraformrc:")
		if strings.Contains(v.src, "provider_installation") && !c.Explicit {
			t.Error("the provider_installation block was lost with only a warning")
		}
		return
	}
	if !mayChooseSources([]byte(v.src)) {
		t.Errorf("%v should be a warning", err)
	}
	wantError(t, err, v.want)
	if fault, ok := errors.AsType[*Error](err); !ok || filepath.Base(fault.File) != ".terraformrc" || fault.Line < 1 {
		t.Errorf("%v has no place", err)
	}
}

func (v verdict) compare(t *testing.T) {
	t.Parallel()
	v.check(t)
	h := newHome(t, map[string]string{".terraformrc": v.src, "cache/": ""})
	cmd := exec.Command(realtools.Path(t, v.d.String()), "version", "-no-color")
	cmd.Dir, cmd.Env = string(h), append(realtools.Env(string(h)), "TF_PLUGIN_CACHE_DIR="+h.path("cache"))
	out, err := cmd.CombinedOutput()
	if complains := err != nil || strings.Contains(string(out), "Error"); complains != (v.want != "") {
		t.Errorf("for\n%s\nwe want %q, and %s says:\n%s", v.src, v.want, v.d, out)
	}
}

func TestVerdicts(t *testing.T) {
	for i, v := range verdicts {
		t.Run(fmt.Sprint(i), v.compare)
	}
}

// The real tools load these without a word, though they cannot do what was meant.
func TestFaultsThatTheRealToolsMiss(t *testing.T) {
	for src, want := range map[string]string{
		ociMirror("a.b", `"n/a"`):                   "must give a registry and a repository",
		"plugin_cache_dir =":                        "a value is missing",
		"{\"a\": 1\n\"provider_installation\": {}}": ":2: syntax error: the JSON needs a comma",
		`{"a": {"b": 1}`:                            "the JSON needs a comma or a closing bracket",
		`{"provider_installation": {"direct": {}}}`: "put each in an array",
	} {
		verdict{tofu, src, want}.check(t)
	}
}

func TestCorpus(t *testing.T) {
	faults := map[string]string{
		"019.tfrc": `invalid provider address "*"`,
		"022.tfrc": ":3: syntax error: a string has an unknown escape",
		"026.tfrc": `:4: invalid provider pattern "registry.opentofu.org/*"`,
		"036.tfrc": ":1: the label of a credentials block must be a host name",
	}
	for _, path := range must(filepath.Glob(filepath.Join(realtools.Shared(t, "corpus", "cliconfig"), "*"))) {
		for _, d := range []provider.Dialect{terraform, tofu} {
			name := filepath.Base(path)
			t.Run(name+"/"+d.String(), verdict{d, string(must(os.ReadFile(path))), faults[name]}.compare)
		}
	}
}

func TestLimits(t *testing.T) {
	const n = 200_000
	for _, src := range []string{
		strings.Repeat("a {", n), "a = " + strings.Repeat("[", n), strings.Repeat(`{"a":`, n), `{"a":` + strings.Repeat("[", n),
		strings.Repeat("#", limits.Settings+1), ociMirror("${"+strings.Repeat("(", n)+"}", ""),
	} {
		if _, err := loadText(t, tofu, src); !errors.Is(err, provider.ErrLimit) {
			t.Errorf("%.20s: got %v, want a limit", src, err)
		}
	}
	// The brackets of these balance, yet HCL 1 would go one level deeper for each.
	verdict{tofu, strings.Repeat("x { a { b = } }\n", n), ":1: syntax error: a value is missing"}.check(t)
	verdict{tofu, strings.Repeat("x { a { b = [ } }\n", n), ":1: syntax error"}.check(t)
	verdict{tofu, strings.Repeat("a ", n) + "{}", ""}.check(t)
}

func FuzzDecode(f *testing.F) {
	for _, src := range []string{methodsHCL, methodsJSON, ociBlocks} {
		f.Add(src)
	}
	for _, v := range verdicts {
		f.Add(v.src)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, src string) {
		root, fault := parse([]byte(src))
		if fault != nil {
			if fault.Line < 1 || fault.Line > strings.Count(src, "\n")+strings.Count(src, "\r")+1 ||
				strings.Contains(fault.Error(), secret) {
				t.Errorf("bad fault %v", fault)
			}
			return
		}
		l := newLoader(Options{Dialect: tofu, Dir: dir})
		l.isMain = true
		l.decodeFile(root)
		for _, line := range append(l.config.Warnings, fmt.Sprint(l.err), fmt.Sprint(l.config.Settings())) {
			if strings.ContainsFunc(line, text.Unsafe) {
				t.Errorf("control characters in %q", line)
			}
		}
	})
}
