package main

import (
	"fmt"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// allDimensions lists the growth section. Where a limit or real use caps a
// dimension, ten times its size is near that cap.
func allDimensions() []dimension {
	return []dimension{
		{"providers", "Providers in a root, and in the store", 50, growProviders},
		{"versions", "Versions of a provider, one to a root", 40, growVersions},
		{"platforms", "Platforms of a release", 3, growPlatforms},
		{"hashes", "Hashes in a lock entry", 1000, growHashes},
		{"calls", "Calls of one remote module", 150, growCalls},
		{"packages", "Remote modules, each called once", 50, growPackages},
		{"depth", "Depth of module calls", 6, growDepth},
		{"files", "Files in a root, a module and a provider", 200, growFiles},
		{"locals", "Locals in a chain, with ten calls for each", 90, growLocals},
		{"state", "Resources in a configuration and its state", 1000, growState},
		{"roots", "Root modules", 100, growRoots},
	}
}

// repeat joins n copies of a text, in each of which "#" stands for its number, from 1.
func repeat(n int, text string) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		b.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return b.String()
}

func requiring(entries string) string {
	return "terraform {\n  required_providers {\n" + entries + "  }\n}\n"
}

// oneProvider requires the provider that [trial.publishProvider] calls "p".
func oneProvider() string { return requiring("p = { source = \"acme/p\" }\n") }

// publishProvider publishes a tiny release for this machine's platform.
func (t *trial) publishProvider(name, version string) {
	here := provider.CurrentPlatform().String()
	t.publish(registrytest.Release{Addr: "acme/" + name, Version: version, Platforms: []string{here}})
}

func growProviders(t *trial, n int) {
	for i := 1; i <= n; i++ {
		t.publishProvider(fmt.Sprint("p", i), "1.0.0")
	}
	config := requiring(repeat(n, "p# = { source = \"acme/p#\" }\n"))
	t.write(files{"main.tf": config, "other/main.tf": config, "empty/" + lockName: ""})
	all := fmt.Sprintf("%d providers", n)
	last := fmt.Sprint("acme/p", n)
	t.measure("first `init`", "init", all)
	t.measure("`init` again", "init", all)
	t.measure("`lock`", "lock", last)
	t.measure("`audit`", "audit", last)
	t.measure("`diff -verify`", "diff -verify empty .", last)
	t.measure("`outdated`", "outdated", last)
	t.measure("`providers`", "providers", last)
	t.measure("`why`", "why "+last, "is locked at")
	t.measureMirror("")
	t.measure("`init` from the mirror", "-chdir=other init -plugin-dir=../.mirror", all)
	// The store has each provider unpacked, and also the zip that the mirror kept.
	stored := fmt.Sprintf("%d packages", 2*n)
	t.measure("`cache verify`", "cache verify", stored)
	t.measure("`cache prune`", "cache prune -all", stored)

	here := provider.CurrentPlatform().String()
	for i := 1; i <= n; i++ {
		addr := fmt.Sprintf("%s/acme/p%d", provider.Tofu.DefaultHost(), i)
		t.publish(registrytest.Release{Addr: addr, Version: "1.0.0", Platforms: []string{here}})
	}
	t.measure("`migrate`", "migrate", "Wrote")
}

// measureMirror puts all that was published in the folder ".mirror".
func (t *trial) measureMirror(flags string) {
	if t.err != nil {
		return
	}
	packages := t.tool.packages()
	all := fmt.Sprintf("%d packages", len(packages))
	t.measure("first `mirror`", "mirror .mirror "+flags, all)
	t.measure("`mirror` again", "mirror .mirror "+flags, all)
	t.measure("`mirror -verify`", "mirror -verify .mirror", all)
	t.measureServe("`serve` of the mirror", ".mirror", packages)
}

func growVersions(t *trial, n int) {
	for i := 1; i <= n; i++ {
		version := fmt.Sprintf("1.%d.0", i)
		t.publishProvider("p", version)
		entry := fmt.Sprintf("p = { source = \"acme/p\", version = %q }\n", version)
		t.write(files{fmt.Sprintf("r%d/main.tf", i): requiring(entry)})
	}
	all := fmt.Sprintf("%d root", n)
	t.measure("`lock`", "lock -recursive", all)
	t.measure("`outdated`", "outdated -recursive", all)
	t.measureMirror("-recursive")
	t.measure("`init` from the mirror", "init -recursive -plugin-dir=.mirror", all)
	t.measure("`mirror -prune`", "mirror -prune .mirror r1", fmt.Sprintf("%d releases", n-1))
}

func growPlatforms(t *trial, n int) {
	platforms := strings.Fields(repeat(n, "linux_arch# "))
	t.publish(registrytest.Release{Addr: "acme/p", Version: "1.0.0", Platforms: platforms})
	t.write(files{"main.tf": oneProvider()})
	flags := repeat(n, " -platform=linux_arch#")
	t.measure("`lock`", "lock"+flags, platforms[n-1])
	t.measure("`audit`", "audit"+flags, platforms[n-1])
	t.measure("`mirror`", "mirror .mirror"+flags, platforms[n-1])
}

func growHashes(t *trial, n int) {
	t.publishProvider("p", "1.0.0")
	t.write(files{"main.tf": oneProvider()})
	t.measure("", "lock", "acme/p")
	lock := t.read(lockName)
	var foreign strings.Builder
	for i := range n {
		fmt.Fprintf(&foreign, "    %q,\n", hashes.Hash(fmt.Sprintf("zh:%064x", i)))
	}
	const start = "  hashes = [\n"
	t.write(files{"old/" + lockName: lock, lockName: strings.Replace(lock, start, start+foreign.String(), 1)})
	last := fmt.Sprintf("%064x", n-1)
	t.measure("`init`", "init", "1 provider")
	t.measure("`diff`", "diff old .", last)
	t.measureFindings("`audit`", "audit", last)
}

func growCalls(t *trial, n int) {
	calling := func(version string) files {
		t.publishModule("acme/m/any", version, files{"main.tf": "# " + version + "\n"})
		call := "module \"m#\" {\n  source = \"acme/m/any\"\n  version = \"" + version + "\"\n}\n"
		return files{"main.tf": repeat(n, call)}
	}
	all := fmt.Sprintf("%d modules", n)
	t.write(calling("1.0.0"))
	t.measure("`get`, new", "get", all)
	t.measure("`get`, unchanged", "get", all)
	t.write(calling("2.0.0"))
	t.measure("`get`, changed", "get", fmt.Sprintf("m%d: installed", n))
	t.measure("`lock -modules`", "lock -modules", fmt.Sprint("m", n))
	t.measure("`audit`", "audit", "Audited")
	t.write(calling("3.0.0"))
	t.measure("`get`, changed, with a lock", "get", fmt.Sprintf("m%d: installed", n))
}

func growPackages(t *trial, n int) {
	for i := 1; i <= n; i++ {
		t.publishModule(fmt.Sprintf("acme/m%d/any", i), "1.0.0", files{"main.tf": fmt.Sprintln("#", i)})
	}
	config := repeat(n, "module \"m#\" {\n  source = \"acme/m#/any\"\n}\n")
	t.write(files{"main.tf": config, "other/main.tf": config})
	t.measure("`lock -modules`", "lock -modules", fmt.Sprint("m", n))
	const moduleLock = ".terraform.modules.lock.hcl"
	t.write(files{"other/" + moduleLock: t.read(moduleLock)})
	t.measure("`get` from the store", "-chdir=other get -offline", fmt.Sprintf("%d modules", n))
	t.measure("`cache prune`", "cache prune -all", fmt.Sprint(n))
}

// growDepth gives each level many calls of a leaf, so that the work outweighs the start.
func growDepth(t *trial, n int) {
	const leaves = 30
	t.write(files{"main.tf": "module \"m\" { source = \"./level1\" }\n", "leaf/main.tf": oneProvider()})
	t.publishProvider("p", "1.0.0")
	for i := 1; i <= n; i++ {
		config := repeat(leaves, "module \"leaf#\" { source = \"../leaf\" }\n")
		if i < n {
			config += fmt.Sprintf("module \"m\" { source = \"../level%d\" }\n", i+1)
		}
		t.write(files{fmt.Sprintf("level%d/main.tf", i): config})
	}
	t.measure("`init`", "init", fmt.Sprintf("%d modules", n*(leaves+1)))
	t.measure("`why`", "why acme/p", strings.Repeat("module.m.", n))
}

func growFiles(t *trial, n int) {
	module := files{}
	binary := files{"terraform-provider-p_v1.0.0": "binary"}
	for i := range n {
		name := fmt.Sprintf("file%d.tf", i)
		module[name] = fmt.Sprintf("variable \"v%d\" {}\n", i)
		binary[name] = name
	}
	t.publishModule("acme/m/any", "1.0.0", module)
	archives := map[string]registrytest.Archive{provider.CurrentPlatform().String(): {Files: binary}}
	t.publish(registrytest.Release{Addr: "acme/p", Version: "1.0.0", Archives: archives})
	t.write(module)
	t.write(files{"main.tf": oneProvider() + "module \"m\" { source = \"acme/m/any\" }\n"})
	t.measure("first `init`", "init", "1 provider, 1 module")
	t.measure("`init` again", "init", "1 provider, 1 module")
}

func growLocals(t *trial, n int) {
	var chain strings.Builder
	for i := 1; i < n; i++ {
		fmt.Fprintf(&chain, "  l%d = local.l%d\n", i, i+1)
	}
	t.write(files{
		"locals.tf": fmt.Sprintf("locals {\n%s  l%d = \"./m\"\n}\n", chain.String(), n),
		"main.tf":   repeat(10*n, "locals { own# = local.l1 }\nmodule \"m#\" { source = local.own# }\n"),
		"m/main.tf": "",
	})
	t.measure("`get`", "-dialect=tofu get", fmt.Sprintf("%d modules", 10*n))
}

func growState(t *trial, n int) {
	const resource = `{"mode": "managed", "type": "p_thing", "name": "r#", "instances": [{"attributes": {"id": "#"}}],
		"provider": "provider[\"registry.terraform.io/acme/p\"]"},`
	resources := strings.TrimSuffix(repeat(n, resource), ",")
	t.write(files{
		"main.tf":           oneProvider() + repeat(n, "resource \"p_thing\" \"r#\" {}\n"),
		"terraform.tfstate": `{"version": 4, "resources": [` + resources + `]}`,
	})
	t.measure("`providers`", "providers", "required by state")
}

func growRoots(t *trial, n int) {
	t.publishProvider("p", "1.0.0")
	t.write(files{".git/HEAD": "", "m/main.tf": oneProvider(), ".empty/" + lockName: ""})
	for i := 1; i <= n; i++ {
		t.write(files{
			fmt.Sprintf("r%d/main.tf", i):      "module \"m\" { source = \"../m\" }\n",
			fmt.Sprintf("r%d/.notes/a.txt", i): "",
		})
	}
	all := fmt.Sprintf("%d root", n)
	last := fmt.Sprint("r", n)
	t.measure("`init`", "init -recursive", all)
	t.measure("`lock`, with each root named", "lock"+repeat(n, " r#"), all)
	t.measure("`audit`", "audit -recursive", all)
	t.measure("`diff -markdown`", "diff -recursive -markdown .empty .", fmt.Sprint("Changes in ", n))
	t.measure("`why`", "why -recursive acme/p", all)
	t.measure("`roots`, for a file of each", "roots"+repeat(n, " r#/.notes/a.txt r#/main.tf"), last)
}
