package lockfile

import (
	"path/filepath"
	"testing"

	"pgregory.net/rapid"
)

func TestStoredModulesSample(t *testing.T) {
	src := sample("modules-v1.lock.hcl")
	want := &Modules{Calls: map[string]Module{
		"files": {
			Source: "https://example.com/files.zip",
			Hash:   "h1:ct/07cP9t3IHesEBKuodGgwXa7kxDHx10cQB90rWMkE=",
		},
		"network.vpc": {
			"example.com/acme/vpc/aws",
			"1.2.0",
			"0123456789abcdef0123456789abcdef01234567",
			"h1:e4Mqe03FUNVPJV68q2GfUmaBNcPEELwjod3UhTT/NwA=",
		},
	}}
	for _, saved := range untidy(src) {
		equal(t, want, must(ParseModules("f", []byte(saved))))
	}
	path := filepath.Join(t.TempDir(), ModulesName)
	equal(t, nil, want.Write(path))
	equal(t, src, get(path))
	wantError(t, (&Modules{Calls: map[string]Module{"a": {Source: "s"}}}).Write(path), `"hash" is required`)
	equal(t, want, must(ReadModules(path)))
}

func call(label, body string) string {
	return "format_version = 1\nmodule \"" + label + "\" {\n" + body + "\n}\n"
}

const completeCall = "source = \"s\"\nhash = \"h1:a\"\n"

var moduleFaults = map[string]string{
	"": `"format_version" is required`,
	"format_version = 2\nfuture {}": "f:1: the file has format version 2, " +
		"and this release of tfdeps reads up to 1; upgrade tfdeps",
	"format_version = -1":                               "whole number",
	call("", completeCall):                              "needs the key of a call",
	call("a", completeCall) + "module \"a\" {}":         `f:7: a second block for module "a"`,
	call("a", `hash = "h1:a"`):                          `"source" is required`,
	call("a", "source = \"\"\nhash = \"h1:a\""):         "f:3: source must not be empty",
	call("a", "source = \"s\"\nhash = \"zh:a\""):        "f:4: invalid hash",
	call("a", "source = \"s\"\nhash = \"h1:\""):         "f:4: invalid hash",
	call("a", completeCall+`version = "~> 1"`):          "f:5: invalid version",
	call("a", completeCall+`commit = "--upload-pack"`):  "f:5: invalid commit",
	call("a", completeCall+`url = "https://elsewhere"`): "Unsupported argument",
	call("a", "<<<<<<< HEAD"):                           "merge conflict",
}

func TestModuleFaults(t *testing.T) {
	for src, want := range moduleFaults {
		_, err := ParseModules("f", []byte(src))
		wantError(t, err, want)
	}
}

func TestFormatThenParseModules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &Modules{Calls: map[string]Module{}}
		for _, key := range rapid.SliceOfN(awkwardText, 0, 4).Draw(t, "keys") {
			m.Calls[key] = Module{
				Source:  awkwardText.Draw(t, "source"),
				Version: rapid.StringMatching(`(\d\.\d\.\d)?`).Draw(t, "version"),
				Commit:  rapid.StringMatching(`([0-9a-f]{40})?`).Draw(t, "commit"), Hash: "h1:a",
			}
		}
		equal(t, m, must(ParseModules("f", m.Format())))
	})
}

func FuzzParseModules(f *testing.F) {
	f.Add(sample("modules-v1.lock.hcl"))
	for src := range moduleFaults {
		f.Add(src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		if m, err := ParseModules("f", []byte(src)); err == nil {
			equal(t, m, must(ParseModules("f", m.Format())))
		}
	})
}
