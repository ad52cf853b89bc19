package requirements_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

func load(t *testing.T, dir string, opts requirements.Options) *requirements.Config {
	t.Helper()
	config, err := requirements.Load(t.Context(), dir, opts)
	must(t, err)
	return config
}

// serve returns a resolver that writes a package's files only when it is called.
func serve(t *testing.T, dir string, packages map[string]files) *recorder {
	return &recorder{remote: func(_ context.Context, call requirements.Call) (requirements.Resolved, error) {
		if packages[call.Source] == nil {
			return requirements.Resolved{}, provider.ErrNotFound
		}
		return requirements.Resolved{
			Dir:     packages[call.Source].write(t, filepath.Join(dir, ".terraform", "modules", call.Key)),
			Version: "1.5.0",
		}, nil
	}}
}

func outline(m *requirements.Module, indent string) []string {
	lines := []string{strings.TrimRight(indent+m.Name+" "+m.Key+" "+m.Version, " ")}
	for _, r := range m.Providers {
		lines = append(lines, indent+"- "+r.Addr.Type+": "+r.String())
	}
	for _, child := range m.Children {
		lines = append(lines, outline(child, indent+"  ")...)
	}
	return lines
}

func TestTree(t *testing.T) {
	dir := files{
		"main.tf": required("b = {;version = \"~> 1\";}") + uses("b") + uses("a") +
			`module "z" {;source = "x/y/z";version = ">= ${1}";};` + named("k", `"./mö d"`),
		"mö d/x.tf":          uses("terraform"),
		"tests/x.tftest.hcl": `provider "c" {};run "plain" {};` + runs("./mö d"),
	}.create(t)
	resolver := serve(t, dir, map[string]files{
		"x/y/z": {"main.tf": named("in", `"./sub"`), "sub/v.tf": required(`b = "< 2"`)},
	})
	config := load(t, dir, requirements.Options{Dialect: provider.Tofu, Resolver: resolver})
	want := []string{
		"",
		"- a: root module requires any version (main.tf:9)",
		"- b: root module requires ~> 1.0 (main.tf:4)",
		"  test.tests.x",
		"  - c: test.tests.x requires any version (tests/x.tftest.hcl:1)",
		"    run.r test.tests.x.r",
		"    - terraform: test.tests.x.run.r requires any version (mö d/x.tf:1)",
		"  module.k k",
		"  - terraform: module.k requires any version (mö d/x.tf:1)",
		"  module.z z 1.5.0",
		"    module.in z.in",
		"    - b: module.z.module.in requires < 2.0.0 (.terraform/modules/z/sub/v.tf:3)",
	}
	if diff := cmp.Diff(want, outline(config.Root, "")); diff != "" {
		t.Error(diff)
	}
	slices.SortFunc(resolver.calls, func(a, b requirements.Call) int { return strings.Compare(a.Key, b.Key) })
	if diff := cmp.Diff([]requirements.Call{
		{Key: "k", Source: "./mö d", Dir: dir, File: "main.tf", Line: 14},
		{Key: "test.tests.x.r", Source: "./mö d", Dir: dir, File: "tests/x.tftest.hcl", Line: 4},
		{Key: "z", Source: "x/y/z", Version: ">= 1", Dir: dir, File: "main.tf", Line: 10},
		{
			Key:    "z.in",
			Source: "./sub",
			Parent: "z",
			Dir:    filepath.Join(dir, ".terraform", "modules", "z"),
			File:   ".terraform/modules/z/main.tf",
			Line:   1,
		},
	}, resolver.calls); diff != "" {
		t.Error(diff)
	}
}

func TestWarnings(t *testing.T) {
	dir := files{
		"main.tf": `resourcy "a_x" "x" {};` + calls(`"./d"`) + named("n", `"./d"`) +
			required(`a = {};b = {source = "a"}`),
		"d/x.tf":      `provider "a" {;version = "1";};data "a_x" "x" {;provider = "a";}`,
		"d/y.tf.json": `{"//":"x","novel":{}}`,
	}.create(t)
	if diff := cmp.Diff([]string{
		`main.tf:1: ignoring "resourcy", which is not a known block type`,
		`main.tf:11: "a" and "b" both name hashicorp/a, so the constraints of both apply`,
		"d/x.tf:2: a version in a provider block is deprecated; move it to required_providers",
		"d/x.tf:5: quoted references are deprecated; remove the quotes",
		`d/y.tf.json:1: ignoring "novel", which is not a known block type`,
		"none: the test directory does not exist",
	}, load(t, dir, requirements.Options{TestDir: "none"}).Warnings); diff != "" {
		t.Error(diff)
	}
}

func TestSiblingsRunAtOnceAndFailInOrder(t *testing.T) {
	dir := mainFile(named("c", `"x/y/c"`) + named("a", `"x/y/a"`) + named("b", `"x/y/b"`)).create(t)
	var started sync.WaitGroup
	started.Add(3)
	_, err := requirements.Load(t.Context(), dir, requirements.Options{Resolver: &recorder{
		remote: func(context.Context, requirements.Call) (requirements.Resolved, error) {
			started.Done()
			started.Wait()
			return requirements.Resolved{}, provider.ErrOffline
		},
	}})
	wantError(t, err, "main.tf:4: module.a: offline\nmain.tf:7: module.b: offline\nmain.tf:1: module.c: offline")
	e, ok := errors.AsType[*requirements.Error](err)
	if !ok || e.File != "main.tf" || e.Line != 4 || !errors.Is(err, provider.ErrOffline) {
		t.Errorf("got %#v", e)
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := requirements.Load(ctx, mainFile(calls(`"x/y/z"`)).create(t), requirements.Options{Resolver: &recorder{
		remote: func(context.Context, requirements.Call) (requirements.Resolved, error) {
			cancel()
			return requirements.Resolved{}, errors.New("interrupted")
		},
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCycles(t *testing.T) {
	dir := files{
		"main.tf": calls(`"./a"`),
		"a/x.tf":  named("b", `"../b"`),
		"b/x.tf":  named("a", `"../a"`) + named("again", `"../a"`),
	}.create(t)
	_, err := requirements.Load(t.Context(), dir, requirements.Options{})
	wantError(t, err, "b/x.tf:1: the module in a calls itself, through module.b -> module.a")

	dir = mainFile(calls(`"x/y/a"`)).create(t)
	resolver := serve(t, dir, map[string]files{
		"x/y/a": mainFile(named("b", `"x/y/b"`)),
		"x/y/b": mainFile(named("a", `"x/y/a"`)),
	})
	_, err = requirements.Load(t.Context(), dir, requirements.Options{Resolver: resolver})
	wantError(t, err, "calls itself, through module.b -> module.a")

	dir = mainFile(calls(`"./link"`)).create(t)
	symlink(t, ".", filepath.Join(dir, "link"))
	_, err = requirements.Load(t.Context(), dir, requirements.Options{})
	wantError(t, err, "main.tf:1: the module in . calls itself")
}

// ladder returns modules that each call the next under every one of the names.
func ladder(levels int, names ...string) files {
	fs := files{"main.tf": calls(`"./0"`), fmt.Sprintf("%d/x.tf", levels): calls(`"x/y/z"`)}
	for i := range levels {
		for _, name := range names {
			fs[fmt.Sprintf("%d/x.tf", i)] += named(name, fmt.Sprintf(`"../%d"`, i+1))
		}
	}
	return fs
}

func chainOfLocals(n int, next string) files {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "v%d = %s;", i, strings.ReplaceAll(next, "NEXT", fmt.Sprintf("local.v%d", i+1)))
	}
	return mainFile(fmt.Sprintf(`locals {;%sv%d = "x";};`, &b, n) + calls("local.v0"))
}

func TestLimits(t *testing.T) {
	for name, fs := range map[string]files{
		"depth":              ladder(limits.ModuleDepth, "a"),
		"diamond":            ladder(40, "a", "b"),
		"computed recursion": mainFile(named("a", `lower("./")`) + named("b", `lower("./")`)),
		"doubling string":    chainOfLocals(60, `"${NEXT}${NEXT}"`),
		"doubling list":      chainOfLocals(60, `[NEXT, NEXT]`),
		"long chain":         chainOfLocals(limits.References, "NEXT"),
		"nested JSON string": {"x.tf.json": `{"module":{"m":{"source":"${` + strings.Repeat("(", 1000) + `"}}}`},
		"constant":           mainFile(required(`a = {version = "${1e99999999}x"}`)),
		"swallowed by try":   mainFile(calls(`try(indent(1e12, "\n"), "./")`)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			resolver := new(recorder)
			_, err := requirements.Load(t.Context(), fs.create(t), requirements.Options{Resolver: resolver})
			if !errors.Is(err, provider.ErrLimit) || len(err.Error()) > 500 || len(resolver.calls) > 0 {
				t.Errorf("after %d calls: %.600v", len(resolver.calls), err)
			}
		})
	}
}

func TestMissingFunctionIsNotSwallowed(t *testing.T) {
	dir := files{"main.tf": calls(`try(provider::a::b(), "./a")`), "a/x.tf": ""}.create(t)
	_, err := requirements.Load(t.Context(), dir, requirements.Options{})
	wantError(t, err, "main.tf:2:", "the function provider::a::b is not available")
}

func TestSecretsStayOutOfMessages(t *testing.T) {
	const declared = `variable "v" {;sensitive = true;};`
	for name, fs := range map[string]files{
		"source":      mainFile(declared + calls(`"./${var.v}"`)),
		"function":    mainFile(declared + `locals {;x = "${var.v}";};` + calls(`tonumber(local.x)`)),
		"file":        mainFile(declared + calls(`file(var.v)`)),
		"template":    mainFile(declared + calls(`templatefile(var.v, {})`)),
		"in template": mainFile(declared + calls(`templatestring("$${tonumber(x)}", {x = var.v})`)),
		"key":         mainFile(declared + calls(`{for x in [1, 2] : var.v => x}`)),
		"marked":      mainFile(calls(`tonumber(sensitive("hunter2"))`)),
		"passed down": {
			"main.tf": declared + `module "m" {;source = "./d";v = [var.v];}`,
			"d/x.tf":  `variable "v" {;type = set(string);};` + calls(`"./${one(var.v)}"`),
		},
		"conversion": {
			"main.tf":          `variable "v" {;sensitive = true;type = map(number);};` + calls("var.v"),
			"terraform.tfvars": `v = {hunter2 = "x"}`,
		},
		"tfvars": {
			"main.tf":               declared + calls("var.v"),
			"terraform.tfvars.json": `{"v": "hunter2", "v": hunter2}`,
		},
		"URL": mainFile(calls(`"https://u:hunter2@example.com/m.zip"`)),
	} {
		_, err := requirements.Load(t.Context(), fs.create(t), requirements.Options{
			Dialect: provider.Tofu,
			Env:     []string{"TF_VAR_v=hunter2"},
		})
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	const source = "https://example.com/m.zip?token=hunter2"
	dir := mainFile(calls(`"` + source + `"`)).create(t)
	data, err := json.Marshal(load(t, dir, requirements.Options{
		Resolver: serve(t, dir, map[string]files{source: mainFile("")}),
	}))
	if err != nil || strings.Contains(string(data), "hunter2") {
		t.Errorf("got %s, %v", data, err)
	}
}

func TestCacheRereadsOnlyRemoteModules(t *testing.T) {
	dir := files{"main.tf": calls(`"x/y/z"`) + named("n", `"./d"`), "d/x.tf": uses("c")}.create(t)
	cache := new(requirements.Cache)
	for _, name := range []string{"a", "b"} {
		resolver := serve(t, dir, map[string]files{"x/y/z": {"main.tf": calls(`"./sub"`), "sub/x.tf": uses(name)}})
		config := load(t, dir, requirements.Options{Cache: cache, Resolver: resolver})
		if got := summary(config.Requirements(), provider.Terraform); got != name+" | c" {
			t.Errorf("got %q, want %s and c", got, name)
		}
		files{"d/x.tf": "?"}.write(t, dir)
	}
}

func TestEqualFilesKeepTheirPlaces(t *testing.T) {
	dir := files{
		"main.tf": calls(`"./a"`) + named("n", `"./b"`) + named("o", `"./b"`),
		"a/x.tf":  "?",
		"b/x.tf":  "?",
	}.create(t)
	_, err := requirements.Load(t.Context(), dir, requirements.Options{})
	wantError(t, err, "a/x.tf:1: ", "\nb/x.tf:1: ")
	if strings.Count(err.Error(), "\n") != 1 {
		t.Errorf("got %v", err)
	}
}

func TestRootThroughLink(t *testing.T) {
	dir := files{"real/root/main.tf": calls(`"../m"`), "real/m/x.tf": uses("a"), "m/x.tf": uses("b")}.create(t)
	symlink(t, filepath.Join("real", "root"), filepath.Join(dir, "link"))
	config := load(t, filepath.Join(dir, "link"), requirements.Options{})
	if got := summary(config.Requirements(), provider.Terraform); got != "a" {
		t.Errorf("got %q", got)
	}
}

func TestStateOutOfReach(t *testing.T) {
	for backend, fs := range map[string]files{
		"s3":    mainFile(`terraform {;backend "s3" {};}`),
		"cloud": mainFile(`terraform {;cloud {};}`),
		"":      withState(`{"serial":1,"meta":{},"encrypted_data":"eA==","encryption_version":"v0"}`),
	} {
		fs["pulled"] = "\uFEFF" + inState("example.com/acme/a") + "\r\n"
		config := load(t, fs.create(t), requirements.Options{})
		reqs, known, err := config.State(requirements.StateOptions{})
		if known || err != nil || reqs != nil || config.Backend != backend {
			t.Errorf("%q: got %v, %v, %v from %q", backend, reqs, known, err, config.Backend)
		}
		reqs, known, err = config.State(requirements.StateOptions{File: "pulled"})
		if !known || err != nil || len(reqs) != 1 || reqs[0].String() != "state requires any version (pulled)" {
			t.Errorf("%q: got %v, %v, %v", backend, reqs, known, err)
		}
		_, _, err = config.State(requirements.StateOptions{File: "none"})
		wantError(t, err, "none: cannot read the state")
	}
}

func TestBadStates(t *testing.T) {
	for content, want := range map[string]string{
		"[]":                                 "not in the form of a state",
		"{}":                                 "not in the form of a state",
		`{"version":"4"}`:                    "not in the form of a state",
		`{"version":4} {"version":4}`:        "not in the form of a state",
		"}":                                  "not valid JSON",
		"\xff\xfe{\x00":                      "UTF-8",
		inState("registry.terraform.io/-/a"): "legacy namespace",
	} {
		_, _, err := load(t, withState(content).create(t), requirements.Options{}).State(requirements.StateOptions{})
		wantError(t, err, want)
	}
}
