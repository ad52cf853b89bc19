package review

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// These tests hold one property, with the real tools as the oracle: whatever is done
// to a root's locks, records and installed files, either audit fails or the real
// tool runs nothing but what was locked.

// An effect is what a mutation does when it is the only one.
type effect int

const (
	harmless effect = iota // Audit passes, and the real tool runs what was locked.
	misleads               // The real tool runs something else.
	unsure                 // Only the property must hold.
)

// A mutation changes the working folder. It may find that an earlier one is in its way.
type mutation struct {
	name   string
	effect effect
	apply  func()
}

const (
	oracleSeed   = 1
	oracleRounds = 15
)

// checkProperty tries each mutation alone, and then seeded mixtures of them. The
// oracle runs the real tool, and reports whether it ran locked code and other code.
func (w *world) checkProperty(mutations []mutation, oracle func() (locked, other bool)) {
	w.Script(0, "cp -a . ../pristine")
	try := func(chosen ...mutation) {
		w.Script(0, "find . -mindepth 1 -delete && cp -a ../pristine/. .")
		var names []string
		for _, m := range chosen {
			m.apply()
			names = append(names, m.name)
		}
		want := unsure
		if len(chosen) == 1 {
			want = chosen[0].effect
		}
		stdout, stderr, status := w.Shell("tfdeps audit -fresh")
		if status != 0 && want == unsure {
			return
		}
		locked, other := oracle()
		switch {
		case status == 0 && other:
			w.Errorf("%q: audit passes, and the real tool runs something else", names)
		case want == misleads && !other:
			w.Errorf("%q does not mislead the real tool, and so tests nothing", names)
		case want == harmless && (status != 0 || !locked):
			w.Errorf("%q: the locked code ran: %t. Audit gives %d:\n%s%s", names, locked, status, stdout, stderr)
		}
	}
	for _, m := range mutations {
		try(m)
	}
	random := rand.New(rand.NewPCG(oracleSeed, uint64(len(w.Dialect))))
	// Most mixtures with a mutation that misleads by itself would fail for that alone.
	quiet := slices.DeleteFunc(slices.Clone(mutations), func(m mutation) bool { return m.effect == misleads })
	for range oracleRounds {
		try(quiet[random.IntN(len(quiet))], quiet[random.IntN(len(quiet))], mutations[random.IntN(len(mutations))])
	}
}

// shell returns a change that runs a script, which may fail.
func (w *world) shell(script string) func() { return func() { w.Shell(script) } }

// substitute returns a change that replaces each match of a pattern in a file.
func (w *world) substitute(name, pattern, replacement string) func() {
	return func() {
		if data, err := os.ReadFile(w.Path(name)); err == nil {
			w.Write(name, regexp.MustCompile(pattern).ReplaceAllString(string(data), replacement))
		}
	}
}

func together(changes ...func()) func() {
	return func() {
		for _, change := range changes {
			change()
		}
	}
}

func saying(value string) string { return "output \"o\" {\n  value = " + value + "\n}\n" }

// lockModulesOfEachKind installs and locks modules that each output "locked".
func (w *world) lockModulesOfEachKind() {
	files := map[string]string{
		"main.tf":         e2e.Calling("in", "./in") + saying("module.in.o"),
		"in/main.tf":      saying(`trimspace(file("${path.module}/../word"))`),
		"word":            "locked",
		"example/main.tf": saying(`"other"`),
		"picked/main.tf":  saying(`"locked"`),
	}
	e2e.WriteFiles(w, w.Path("../package"), files)
	w.Script(0, "tar -czf ../package.tgz -C ../package .")
	host := string(w.Dialect.DefaultHost())
	w.Registry.MustPublishModule(registrytest.Module{
		Addr: host + "/acme/net/aws", Version: "1.0.0", Archive: registrytest.Archive{Files: files},
	})
	e2e.WriteFiles(w, w.Path("../package"), map[string]string{"main.tf": saying(`"other"`)})
	w.Script(0, "tar -czf ../picked.tgz -C ../package .")
	w.Registry.MustPublishModule(registrytest.Module{
		Addr: host + "/acme/picked/aws", Version: "1.0.0", Location: "file://" + w.Path("../picked.tgz") + "//picked",
	})
	e2e.WriteFiles(w, w.Dir, map[string]string{
		"main.tf": callsNet("net") + e2e.Calling("tgz", w.Path("../package.tgz")) + e2e.Calling("own", "./own") +
			e2e.Calling("picked", "acme/picked/aws", `version = "~> 1.0"`) + e2e.Calling("abs", w.Path("../abs")) +
			saying("[module.net.o, module.tgz.o, module.own.o, module.picked.o, module.abs.o]"),
		"run.tf":         "resource \"terraform_data\" \"x\" {\n  provisioner \"local-exec\" { command = \"true\" }\n}\n",
		"own/main.tf":    saying(`"locked"`),
		"../abs/main.tf": saying(`"locked"`),
		"evil/main.tf":   saying(`"other"`),
		"evil/word":      "other",
	})
	w.real("get")
	w.Script(0, "tfdeps lock -modules")
}

func (w *world) moduleMutations() []mutation {
	const slots = ".terraform/modules/"
	manifest := func(pattern, replacement string) func() {
		return w.substitute(slots+"modules.json", pattern, replacement)
	}
	// Of a repeated field the last counts, so these fields replace the record's own.
	set := func(key, fields string) func() { return manifest(`("Key":"`+key+`"[^}]*)`, "${1},"+fields) }
	provisioner := func(dir string) func() {
		return func() {
			name := dir + "/terraform-provisioner-local-exec"
			w.Write(name, w.program("other"))
			w.Must(os.Chmod(w.Path(name), 0o755))
		}
	}
	platform := provider.CurrentPlatform().String()
	edit := func(dir string) func() { return w.shell("cp evil/main.tf " + slots + dir) }
	return []mutation{
		{"nothing", harmless, func() {}},
		{"field names in other case", harmless, manifest(`"Source"`, `"SOURCE"`)},
		{"a version for an archive", harmless, set("tgz", `"Version":"1.0.0"`)},
		{"no version for a registry module", harmless, set("net", `"Version":""`)},
		{"a short source", harmless, set("net", `"Source":"acme/net/aws"`)},
		{"another spelling of a folder", harmless, set("net", `"Dir":"./.terraform//modules/net/"`)},
		{"a deleted package", harmless, w.shell("rm -r " + slots + "net")},
		{"another folder for the root", harmless, set("", `"Dir":"evil"`)},

		{"an edit", misleads, edit("net/in")},
		{"an override file", misleads, edit("tgz/override.tf")},
		{"an edited archive with a version", misleads, together(set("tgz", `"Version":"1.0.0"`), edit("tgz"))},
		{"no version, and another folder", misleads, set("net", `"Version":"","Dir":"evil"`)},
		{"a prerelease, and an edit", misleads, together(set("net", `"Version":"2.0.0-rc1"`), edit("net"))},
		{"another folder in lower case", misleads, set("tgz", `"dir":"evil"`)},
		{"another folder for a local call", misleads, set("own", `"Dir":"evil"`)},
		{"another folder of the package", misleads, set("net", `"Dir":"`+slots+`net/example"`)},
		{"the top of a package whose registry picks a folder", misleads, set("picked", `"Dir":"`+slots+`picked"`)},
		{"a child elsewhere, of a deleted package", misleads,
			together(set("net.in", `"Dir":"evil"`), w.shell("rm -r "+slots+"net"))},
		{"the right folder with another parent", misleads,
			together(set("net.in", `"Dir":"evil/in"`), w.shell("ln -s ../"+slots+"net/in evil/in"))},
		{"a link in place of a package", misleads, w.shell("rm -r " + slots + "tgz && ln -s ../../evil " + slots + "tgz")},
		{"a folder in place of a link", misleads, w.shell("rm " + slots + "abs && cp -r evil " + slots + "abs")},
		{"no module lock, and an edit", misleads, together(w.shell("rm "+lockfile.ModulesName), edit("net"))},
		{"a provisioner in the root", misleads, provisioner(".")},
		{"a vendored provisioner", misleads, provisioner("terraform.d/plugins/" + platform)},
		{"a provisioner in the data folder", misleads, provisioner(".terraform/plugins/" + platform)},
		{"a provisioner on the plugin path", misleads,
			together(provisioner("p"), w.shell(`echo '["p"]' >.terraform/plugin_path`))},

		{"a version that the constraint excludes", unsure, set("picked", `"Version":"2.0.0","Dir":"evil"`)},
		{"another source", unsure, set("tgz", `"Source":"./evil","Dir":"evil"`)},
		{"a key in other case", unsure, set("own", `"Key":"Own","Dir":"evil"`)},
		{"a repeated record", unsure, manifest(`\]`, `,{"Key":"own","Source":"./own","Dir":"evil"}]`)},
		{"a second list", unsure, manifest(`\]`, `],"modules":[{},{"Dir":"evil"}]`)},
		{"a byte order mark", unsure, manifest(`^`, "\ufeff")},
		{"a tofu file", unsure, edit("net/main.tofu")},
		{"a path that climbs back", unsure, set("own", `"Dir":"evil/../own"`)},
	}
}

func TestAuditFailsOrTheLockedModulesRun(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.lockModulesOfEachKind()
		w.checkProperty(w.moduleMutations(), func() (locked, other bool) {
			w.Write("../ran", "")
			plan := w.tool() + " plan -no-color"
			stdout, _, _ := w.Shell(fmt.Sprintf("%s || { %s get && %[1]s; }", plan, w.tool()))
			return strings.Contains(stdout, `+ "locked"`), strings.Contains(stdout, `+ "other"`) || w.Read("../ran") != ""
		})
	})
}

// program returns a script that notes that it was started. That is all that the
// oracle needs, although plan then fails.
func (w *world) program(says string) string {
	return fmt.Sprintf("#!/bin/sh\necho %s >>%q\n", says, w.Path("../ran"))
}

func (w *world) publishProgram(name, version, says string) {
	w.publish(name, version, func(r *registrytest.Release) {
		files := map[string]string{"terraform-provider-" + w.addr(name).Type: w.program(says)}
		r.Archives = map[string]registrytest.Archive{provider.CurrentPlatform().String(): {Files: files}}
	})
}

func (w *world) providerMutations() []mutation {
	platform := provider.CurrentPlatform().String()
	slot := func(version string) string { return w.addr("acme/tool").String() + "/" + version + "/" + platform }
	lock := func(pattern, replacement string) func() { return w.substitute(lockfile.Name, pattern, replacement) }
	plant := func(name string) func() { return func() { w.Write(name, w.program("other")) } }
	const binary = "/terraform-provider-tool"
	uninstall := w.shell("rm -r .terraform/providers")
	return []mutation{
		{"nothing", harmless, func() {}},
		{"CRLF", harmless, lock("\n", "\r\n")},
		{"a byte order mark", harmless, lock("^", "\ufeff")},
		{"a carriage return in a comment", harmless, lock("^", "# a\rb\n")},
		{"nothing installed", harmless, uninstall},
		{"no h1", harmless, lock(`"h1:.*`, "")},

		{"CR", misleads, lock("\n", "\r")},
		{"CR, and a last LF", misleads, together(lock("\n", "\r"), lock("$", "\n"))},
		{"line separators", misleads, lock("\n", "\u2028")},
		{"a block comment", misleads, lock(`(?s)provider ".*`, "/* $0 */")},
		{"hashes in other case", misleads,
			together(lock(`"(h1|zh):`, `"X$1:`), uninstall, plant("terraform.d/plugins/"+slot("1.0.0")+binary))},
		{"no h1, and a vendored folder", misleads,
			together(lock(`"h1:.*`, ""), uninstall, plant("terraform.d/plugins/"+slot("1.0.0")+binary))},
		{"an edit with its hash", misleads, func() {
			dir := ".terraform/providers/" + slot("1.0.0")
			w.Write(dir+binary, w.program("other"))
			h1, err := hashes.Dir(w.Context(), w.Path(dir))
			w.Must(err)
			lock(`hashes = \[`, `$0"`+string(h1)+`",`)()
		}},
		{"a state that the backend's record names", misleads, func() {
			w.substitute(".terraform/terraform.tfstate", `"path": null`, `"path": "state"`)()
			w.Write("state", fmt.Sprintf(`{"version":4,"resources":[{"mode":"managed","type":"extra_x","name":"x",`+
				`"provider":"provider[\"%s\"]","instances":[{"attributes":{}}]}]}`, w.addr("acme/extra")))
		}},

		{"a repeated block", unsure, lock(`(?s)provider ".*`, "$0$0")},
		{"an address in other case", unsure, lock("/acme/", "/Acme/")},
		{"a short version", unsure, lock(`"1.0.0"`, `"1.0"`)},
		{"an edit", unsure, plant(".terraform/providers/" + slot("1.0.0") + binary)},
		{"another spelling of the version", unsure, plant(".terraform/providers/" + slot("1.0") + binary)},
		{"another version", unsure, plant(".terraform/providers/" + slot("2.0.0") + binary)},
		{"a vendored folder", unsure, plant("terraform.d/plugins/" + slot("1.0.0") + binary)},
		{"a vendored folder in another spelling", unsure, plant("terraform.d/plugins/" + slot("1.0") + binary)},
		{"a link on the way", unsure, w.shell("mv .terraform/providers p2 && ln -s ../p2 .terraform/providers")},
	}
}

func TestAuditFailsOrTheLockedProvidersRun(t *testing.T) {
	inBothDialects(t, func(w *world) {
		w.publishProgram("acme/tool", "1.0.0", "locked")
		w.Write("main.tf", e2e.Requiring("acme/tool")+"terraform {\n  backend \"local\" {}\n}\n")
		w.real("init")
		w.publishProgram("acme/tool", "2.0.0", "other")
		w.publishProgram("acme/extra", "1.0.0", "other")
		w.checkProperty(w.providerMutations(), func() (locked, other bool) {
			w.Write("../ran", "")
			w.Shell(fmt.Sprintf("%s init; %[1]s plan", w.tool()))
			ran := w.Read("../ran")
			// Plan stops at the first script, so a second provider counts once it is installed.
			_, err := os.Stat(w.Path(".terraform/providers/" + w.addr("acme/extra").String()))
			return strings.Contains(ran, "locked"), strings.Contains(ran, "other") || err == nil
		})
	})
}
