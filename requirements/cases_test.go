package requirements_test

import (
	"strings"

	"github.com/tfdeps/tfdeps/requirements"
)

// A rule is a configuration and what each dialect needs for it, state included.
//
// Beside its files there are always the modules a, b and c, which each use the
// provider of that name. CONST in a file is "const = true" for terraform only.
type rule struct {
	name    string
	files   files
	env     []string
	vars    []requirements.Var
	testDir string
	// want is a summary, or "!" and a part of the error.
	want string
	// tofu, unless empty, is what tofu wants.
	tofu string
	// refusedBy lists the real tools that fail where this package does not.
	refusedBy string
}

const (
	nothing = "(nothing)"
	checkA  = `check "c" {;data "a_x" "x" {};assert {;condition = data.a_x.x.y;error_message = "No.";};}`
	sourceV = `variable "v" {;CONST;default = "./c";};module "m" {;source = var.v;}`
)

func mainFile(content string) files { return files{"main.tf": content} }

func overridden(base, override string) files { return files{"main.tf": base, "override.tf": override} }

func inState(addr string) string { return stateOf(`provider["` + addr + `"]`) }

var fileRules = []rule{
	{name: "no files", files: files{"terraform.tfstate": inState("example.com/acme/a")}, want: nothing},
	{
		name:  "suffixes",
		files: files{"x.tf": uses("a"), "y.TF": uses("b"), "z.tofu": uses("c")},
		want:  "a",
		tofu:  "a | c",
	},
	{
		name:  "skipped names",
		files: files{".x.tf": "?", "x.tf~": "?", "#x.tf#": "?", "#y.tf": uses("a"), "d.tf/x.tf": "?"},
		want:  "a",
	},
	{
		name:  "tofu hides tf",
		files: files{"x.tf": uses("a"), "x.tofu": uses("b"), "x.tf.json": `{"provider":{"c":{}}}`},
		want:  "a | c",
		tofu:  "b | c",
	},
	{
		name:  "tofu hides json",
		files: files{"x.tf.json": `{"provider":{"a":{}}}`, "x.tofu.json": `{"provider":{"b":{}}}`},
		want:  "a",
		tofu:  "b",
	},
	{name: "only tofu files", files: files{"x.tofu": uses("a")}, want: nothing, tofu: "a"},
	{name: "BOM and CRLF", files: mainFile("\uFEFFprovider \"a\" {\r\n}\r\n"), want: "a"},
	{
		name:      "BOM in JSON",
		files:     files{"x.tf.json": "\uFEFF" + `{"provider":{"a":{}}}`},
		want:      "a",
		refusedBy: "terraform tofu",
	},
	{name: "long file", files: mainFile(bulk(0, 500) + `locals {;s = "./b";};` + calls("local.s")), want: "a | b"},
	{name: "Latin-1 comment", files: mainFile("# caf\xe9;" + uses("a")), want: "a"},
	{
		name: "JSON arrays",
		files: files{
			"x.tf.json": `[{"//":"x","terraform":[{"required_providers":` +
				`[{"//":"x","a":{"source":"acme/a","version":"1.0.0"}}]}]},
		{"resource":[{"b_x":[{"x":{}},{"y":{"provider":"c.z"}}]}],"provider":{"c":[{},{"alias":"z"}]}}]`,
		},
		want: "acme/a 1.0.0 | b | c",
	},
	{
		name:  "JSON comment in an entry",
		files: files{"x.tf.json": `{"terraform":{"required_providers":{"a":{"//":"x"}}}}`},
		want:  "!x.tf.json:1: the entry",
	},
	{name: "syntax error", files: mainFile(`resource "a_x" "x" {;y = = 1;}`), want: "!main.tf:2: Invalid expression"},
	{name: "bad reference", files: mainFile(`resource "a_x" "x" {;y = no.such.thing;}`), want: "a"},
	{
		name:      "future syntax",
		files:     mainFile(`novel "x" {};terraform {;novel {};};module "m" {;source = "./a";novel {};}`),
		want:      "a",
		refusedBy: "terraform tofu",
	},
	{name: "empty module", files: files{"main.tf": calls(`"./e"`), "e/README": ""}, want: nothing},
	{name: "missing label", files: mainFile(`resource "a_x" {}`), want: "!main.tf:1: Missing name"},
}

var overrideRules = []rule{
	{
		name:  "whole entry",
		files: overridden(required(`a = {source = "acme/a"};b = "1.0.0"`), required(`a = {version = "1.0.0"};c = {}`)),
		want:  "a 1.0.0 | b 1.0.0 | c",
	},
	{
		name: "last wins",
		files: files{
			"z.tf":             required(`a = "> 0"`),
			"a_override.tf":    required(`a = "1.0.0"`),
			"override.tf.json": `{"terraform":{"required_providers":{"a":"2.0.0"}}}`,
		},
		want: "a 2.0.0",
	},
	{name: "not an override", files: files{"main.tf": uses("a"), "myoverride.tf": uses("b")}, want: "a | b"},
	{
		name:  "provider version",
		files: overridden(`provider "a" {;version = "1.0.0";}`, `provider "a" {;version = "2.0.0";};provider "b" {}`),
		want:  "a 2.0.0 | b",
	},
	{
		name:  "provider version kept",
		files: overridden(`provider "a" {;version = "1.0.0";}`, `provider "a" {}`),
		want:  "a 1.0.0",
	},
	{
		name:  "new alias",
		files: overridden("", `provider "a" {;alias = "x";}`),
		want:  "!override.tf:1: there is no provider a.x",
	},
	{name: "resource provider", files: overridden(uses("a"), `resource "a_x" "x" {;provider = b;}`), want: "b"},
	{name: "resource provider kept", files: overridden(`resource "a_x" "x" {;provider = b;}`, uses("a")), want: "b"},
	{name: "new resource", files: overridden("", uses("a")), want: "!there is no resource a_x.x"},
	{name: "data in a check", files: overridden(checkA, `data "a_x" "x" {;provider = b;}`), want: "b"},
	{
		name:  "ephemeral",
		files: overridden(`ephemeral "a_x" "x" {}`, `ephemeral "a_x" "x" {;provider = b;}`),
		want:  "a",
		tofu:  "b",
	},
	{
		name:      "action",
		files:     overridden(`action "a_x" "x" {}`, `action "a_x" "x" {;provider = b;}`),
		want:      "b",
		tofu:      nothing,
		refusedBy: "tofu",
	},
	{name: "module source", files: overridden(calls(`"./a"`), calls(`"./b"`)), want: "b"},
	{name: "module source kept", files: overridden(calls(`"./a"`), `module "m" {;count = 1;}`), want: "a"},
	{
		name: "module argument",
		files: files{
			"main.tf":     `module "m" {;source = "./d";v = "../a";}`,
			"override.tf": `module "m" {;v = "../b";}`,
			"d/main.tf":   sourceV,
		},
		want: "b",
	},
	{name: "new module", files: overridden("", calls(`"./a"`)), want: "!there is no module.m"},
	{name: "local", files: overridden(`locals {;s = "./a";};`+calls("local.s"), `locals {;s = "./b";}`), want: "b"},
	{name: "new local", files: overridden("", `locals {;s = 1;}`), want: "!override.tf:2: there is no local.s"},
	{name: "variable", files: overridden(sourceV, `variable "v" {;CONST;default = "./b";}`), want: "b"},
	{name: "new variable", files: overridden("", `variable "v" {}`), want: "!there is no var.v"},
	{name: "import", files: overridden("", `import {;to = a_x.x;id = "x";}`), want: "!cannot hold import blocks"},
	{name: "moved", files: overridden("", `moved {;from = a_x.x;to = a_x.y;}`), want: "!cannot hold moved blocks"},
	{name: "check", files: overridden("", checkA), want: "!cannot hold check blocks"},
	{
		name: "backend",
		files: files{
			"main.tf":     "terraform {;cloud {};}",
			"override.tf": `terraform {;backend "local" {;path = "p";};}`,
			"p":           inState("example.com/acme/a"),
		},
		want: "example.com/acme/a",
	},
}

var providerRules = []rule{
	{
		name: "named like keywords",
		files: files{
			"main.tf": required(`null = {source = "acme/a"};true = {source = "acme/b"}`) +
				`provider "null" {;alias = "b";};resource "c_x" "x" {;provider = null.b;};` +
				`data "c_x" "x" {;provider = true;};module "m" {;source = "./d";providers = {null = null};}`,
			"d/x.tf": required(`null = {source = "acme/a"}`),
		},
		want: "acme/a | acme/b",
	},
	{name: "forms", files: mainFile(required(`a = ">= 1.0";b = 1;c = {}`)), want: "a >= 1.0.0 | b 1.0.0 | c"},
	{
		name:  "aliases",
		files: mainFile(required(`a = {source = "Acme/A", configuration_aliases = [a.x]}`)),
		want:  "acme/a",
	},
	{
		name:  "other host",
		files: mainFile(required(`a = {source = "registry.terraform.io/acme/a"}`)),
		want:  "acme/a",
		tofu:  "registry.terraform.io/acme/a",
	},
	{
		name:  "two names",
		files: mainFile(required(`a = {version = "> 0"};b = {source = "hashicorp/a", version = "< 2"}`)),
		want:  "a > 0.0.0, < 2.0.0",
	},
	{
		name:  "two blocks",
		files: files{"x.tf": required("a = {}"), "y.tf": required("b = {}")},
		want:  "!y.tf:2: the module already has a required_providers block at x.tf:2",
	},
	{name: "nested block", files: mainFile(required("a {}")), want: "!main.tf:3:"},
	{
		name:  "as an argument",
		files: mainFile(`terraform {;required_providers = {a = "1"};}`),
		want:  "!main.tf:2: required_providers is a block",
	},
	{name: "null entry", files: mainFile(required("a = null")), want: "!must be an object"},
	{name: "other key", files: mainFile(required(`a = {sorce = "acme/a"}`)), want: "!may hold only source"},
	{name: "variable", files: mainFile(required(`a = {version = var.v}`)), want: "!Variables not allowed"},
	{name: "number", files: mainFile(required(`a = {version = 1}`)), want: "!must be a string"},
	{name: "null source", files: mainFile(required(`a = {source = null}`)), want: "!must be a string"},
	{name: "empty version", files: mainFile(required(`a = {version = ""}`)), want: "!invalid version constraint"},
	{
		name:  "bad source",
		files: mainFile(required(`a = {source = "a/b/c/d"}`)),
		want:  "!main.tf:3: invalid provider address",
	},
	{name: "upper-case name", files: mainFile(required(`A = {}`)), want: "!invalid provider name"},
	{name: "upper-case shorthand", files: mainFile(required(`A = "1.0.0"`)), want: "a 1.0.0"},
	{name: "underscore", files: mainFile(`provider "a_b" {}`), want: "!invalid provider name"},
	{
		name:  "built in",
		files: mainFile(`resource "terraform_data" "x" {};` + required("terraform = {}")),
		want:  nothing,
	},
	{
		name:  "built in with a version",
		files: mainFile(required(`terraform = {version = "1.0.0"}`)),
		want:  "!cannot have a version",
	},
	{
		name:  "no such built-in",
		files: mainFile(required(`a = {source = "terraform.io/builtin/a"}`)),
		want:  "!no built-in provider",
	},
	{
		name:  "not inherited",
		files: mainFile(required(`a = {source = "acme/a"}`) + uses("a") + calls(`"./a"`)),
		want:  "acme/a | a",
	},
	{
		name: "pooled",
		files: files{
			"main.tf": required(`a = ">= 1"`) + `provider "a" {;version = "< 2";};` + calls(`"./d"`),
			"d/x.tf":  required(`a = "~> 1.0"`),
		},
		want: "a >= 1.0.0, ~> 1.0, < 2.0.0",
	},
	{
		name:  "modes",
		files: mainFile(`resource "a" "x" {};data "b_x_y" "x" {};ephemeral "c_x" "x" {}`),
		want:  "a | b | c",
	},
	{name: "upper-case type", files: mainFile(required(`a = {source = "acme/a"}`) + uses("A")), want: "acme/a"},
	{name: "type without a prefix", files: mainFile(uses("")), want: "!not a valid provider name"},
	{name: "check", files: mainFile(checkA), want: "a"},
	{
		name: "provider argument",
		files: mainFile(`provider "b" {;alias = "y";};resource "a_x" "x" {;provider = b.y;};` +
			`data "a_x" "x" {;provider = "c";}`),
		want: "b | c",
	},
	{
		name: "provider instance",
		files: mainFile(`provider "b" {;alias = "y";for_each = {k = 1};};` +
			`resource "a_x" "x" {;for_each = {};provider = b.y[each.key];}`),
		want:      "b",
		refusedBy: "terraform",
	},
	{
		name:  "bad provider argument",
		files: mainFile(`resource "a_x" "x" {;provider = f();}`),
		want:  "!main.tf:2: invalid provider reference",
	},
	{
		name:  "repeated resource",
		files: mainFile(uses("a") + uses("a")),
		want:  "!main.tf:2: resource a_x.x is already declared at main.tf:1",
	},
	{name: "repeated provider", files: mainFile(`provider "a" {};provider "a" {}`), want: "!already declared"},
	{name: "action", files: mainFile(`action "a_x" "x" {}`), want: "a", tofu: nothing, refusedBy: "tofu"},
	{name: "list", files: mainFile(`list "a_x" "x" {;provider = a;}`), want: nothing, refusedBy: "terraform tofu"},
	{
		name:  "query file",
		files: files{"main.tf": "", "x.tfquery.hcl": `list "a_x" "x" {;provider = a;}`},
		want:  nothing,
	},
	{
		name:  "import",
		files: mainFile(`import {;to = a_x.x;id = "x";};import {;to = b_x.x;provider = c;id = "x";}`),
		want:  "a | c",
	},
	{name: "import in JSON", files: files{"x.tf.json": `{"import":[{"to":"a_x.x[\"k\"]","id":"x"}]}`}, want: "a"},
	{
		name: "import declared",
		files: mainFile(`resource "a_x" "x" {;for_each = {};provider = b;};` +
			`import {;for_each = {};to = a_x.x[each.key];id = "x";}`),
		want: "b",
		tofu: "a | b",
	},
	{
		name:  "import into a module",
		files: mainFile(calls(`"./a"`) + `import {;to = module.m.b_x.x;id = "x";}`),
		want:  "a",
		tofu:  "a | b",
	},
	{
		name: "nothing implied",
		files: mainFile(`removed {;from = a_x.x;lifecycle {;destroy = false;};};moved {;from = b_x.x;to = b_x.y;};
		terraform {;provider_meta "c" {};};output "o" {;value = provider::c::f();}`),
		want: nothing,
	},
	{
		name:  "passed",
		files: files{"main.tf": `module "m" {;source = "./e";providers = {a = a};}`, "e/x.tf": ""},
		want:  nothing,
	},
	{
		name: "passed under another name",
		files: files{
			"main.tf": required(`b = {source = "hashicorp/a"}`) + `module "m" {;source = "./a";providers = {a = b};}`,
		},
		want: "a",
	},
	{
		name:  "passed wrongly",
		files: mainFile(required(`a = {source = "acme/a"}`) + `module "m" {;source = "./a";providers = {a = a};}`),
		want:  `!main.tf:8: module "m" is given acme/a`,
	},
}

var callRules = []rule{
	{
		name: "functions",
		files: mainFile(calls(`timecmp("2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z") < 0 ? "./a" : "./c"`) +
			named("n", `yamldecode("10.0.0.1: ./b")[cidrhost("10.0.0.0/8", 1)]`)),
		want: "a | b",
	},
	{
		name:  "impure functions",
		files: mainFile(calls(`"./a${substr(join("", [uuid(), timestamp(), bcrypt("a", 4)]), 0, 0)}"`)),
		want:  "!is not known",
		tofu:  "a",
	},
	{name: "convert", files: mainFile(calls(`convert(["./a"], list(string))[0]`)), want: "a", refusedBy: "tofu"},
	{name: "count 0", files: mainFile(`module "m" {;source = "./a";count = 0;version = null;}`), want: "a"},
	{
		name:  "nested",
		files: files{"main.tf": calls(`"./d/../d/"`), "d/x.tf": calls(`"../a"`) + named("n", `"..\\b"`)},
		want:  "a | b",
	},
	{name: "no source", files: mainFile(`module "m" {}`), want: `!main.tf:1: module "m" needs a source`},
	{name: "missing folder", files: mainFile(calls(`"./none"`)), want: "!main.tf:1: module.m: cannot read the folder"},
	{
		name:  "local with a version",
		files: mainFile(`module "m" {;source = "./a";version = "1.0.0";}`),
		want:  "!cannot have a version",
	},
	{name: "bad name", files: mainFile(named("../x", `"./a"`)), want: "!invalid name"},
	{name: "repeated", files: mainFile(calls(`"./a"`) + calls(`"./b"`)), want: "!module.m is already declared"},
	{
		name: "locals",
		files: mainFile(`locals {;x = {k = "A"};y = lower(local.x["k"]);unused = c_x.x.id;};` +
			calls(`"${path.module}/${local.y}"`)),
		want: "a",
	},
	{name: "heredoc", files: mainFile(`locals {;s = <<-X;  ./b;  X;};` + calls("trimspace(local.s)")), want: "b"},
	{name: "parentheses", files: mainFile(calls(`(1 > 2 ?;"./a" : "./b") # note`)), want: "b"},
	{
		name: "file",
		files: files{
			"main.tf":  calls(`"./d"`),
			"d/x.tf":   calls(`jsondecode(file("${path.module}/s.json")).s`),
			"d/s.json": `{"s":"../b"}`,
		},
		want: "b",
	},
	{
		name:  "template file",
		files: files{"main.tf": calls(`templatefile("t", {x = "B"})`), "t": "./${lower(x)}"},
		want:  "b",
	},
	{
		name:  "file set",
		files: files{"main.tf": calls(`"./${dirname(one(fileset(path.module, "*/chosen")))}"`), "b/chosen": ""},
		want:  "b",
	},
	{name: "file set patterns", files: files{
		"main.tf": calls(`join(" ", [for p in ["**", "**/*.{x,yy}", "?.[^y]", "../d/e/*", "e", "no/*"] : ` +
			`join(",", fileset("d", p))])` +
			` == ".h,1.x,e/2.yy,e/f/3.z 1.x,e/2.yy 1.x e/2.yy  " ? "./a" : "./b"`),
		"d/.h": "", "d/1.x": "", "d/e/2.yy": "", "d/e/f/3.z": "",
	}, want: "a"},
	{
		name: "file tests",
		files: files{
			"main.tf": calls(`fileexists("t") && !fileexists("u") && filemd5("t") == md5("x") ? "./a" : "./b"`),
			"t":       "x",
		},
		want: "a",
	},
	{
		name: "paths",
		files: files{
			"main.tf": calls(`"./d"`),
			"d/x.tf":  calls(`"${path.root}${path.module}" == ".d" && abspath(".") == path.cwd ? "../a" : "../b"`),
		},
		want: "a",
	},
	{
		name: "JSON template",
		files: files{
			"x.tf.json": `{"locals":{"s":{"k":["${\"a\"}"]}},` +
				`"module":{"m":{"source":"./${local.s.k[0]}","version":null}}}`,
		},
		want: "a",
	},
	{
		name: "JSON variable",
		files: files{"x.tf.json": `{"variable":{"v":{"type":"list(string)","default":["${x}","./b"]}},` +
			`"module":{"m":{"source":"${var.v[1]}"}}}`},
		want: "!not declared const",
		tofu: "b",
	},
	{name: "resource", files: mainFile(uses("c") + calls("c_x.x.id")), want: "!c_x.x has no value before planning"},
	{
		name:      "unused resource",
		files:     mainFile(uses("c") + `locals {;o = {s = "./a", id = c_x.x.id};};` + calls("local.o.s")),
		want:      "a | c",
		refusedBy: "tofu",
	},
	{name: "undeclared", files: mainFile(calls("local.s")), want: "!local.s is not declared"},
	{
		name:  "cycle of locals",
		files: mainFile(`locals {;x = local.y;y = local.x;};` + calls("local.x")),
		want:  "!local.x -> local.y -> local.x",
	},
	{name: "not a string", files: mainFile(calls(`["./a"]`)), want: "!must be a string"},
	{
		name:  "workspace",
		files: mainFile(calls(`"./${terraform.workspace}"`)),
		env:   []string{"TF_WORKSPACE=b"},
		want:  "!terraform.workspace has no value",
		tofu:  "b",
	},
	{
		name:  "not const",
		files: mainFile(`variable "v" {;default = "./a";};` + calls("var.v")),
		want:  "!add const = true",
		tofu:  "a",
	},
	{
		name:  "no value",
		files: mainFile(`variable "v" {;CONST;};` + calls("var.v")),
		want:  `!main.tf:1: variable "v" has no value`,
	},
	{name: "no value and unused", files: mainFile(`variable "v" {;CONST;}`), want: "!has no value", tofu: nothing},
	{
		name:  "sensitive",
		files: mainFile(`variable "v" {;CONST;sensitive = true;default = "./a";};` + calls("var.v")),
		want:  "!sensitive or ephemeral",
	},
	{
		name:  "ephemeral",
		files: mainFile(`variable "v" {;CONST;ephemeral = true;default = "./a";};` + calls("var.v")),
		want:  "!sensitive or ephemeral",
	},
	{
		name:  "nonsensitive",
		files: mainFile(`variable "v" {;sensitive = true;default = "./a";};` + calls("nonsensitive(var.v)")),
		want:  "!const",
		tofu:  "a",
	},
	{
		name: "beside a secret",
		files: mainFile(`variable "v" {;sensitive = true;default = "x";};locals {;o = {s = "./a", x = var.v};};` +
			calls("local.o.s")),
		want: "a",
	},
	{
		name: "passed down",
		files: files{
			"main.tf": `locals {;s = "../b";};module "m" {;source = "./d";v = local.s;};` +
				`module "n" {;source = "./d";v = "../a";}`,
			"d/x.tf": sourceV,
		},
		want: "a | b",
	},
	{
		name: "recursion that ends",
		files: files{
			"main.tf": calls(`"./d"`),
			"d/x.tf": `variable "n" {;CONST;default = 1;};` +
				`module "m" {;source = var.n > 0 ? "./" : "../e";n = var.n - 1;}`,
			"e/x.tf": `variable "n" {};` + uses("a"),
		},
		want: "a",
	},
	{name: "default", files: mainFile(sourceV), want: "c"},
	{name: "environment", files: mainFile(sourceV), env: []string{"TF_VAR_v=./a"}, want: "a"},
	{
		name:  "tfvars",
		files: files{"main.tf": sourceV, "terraform.tfvars": `v = "./b"`},
		env:   []string{"TF_VAR_v=./a"},
		want:  "b",
	},
	{
		name:  "tfvars.json",
		files: files{"main.tf": sourceV, "terraform.tfvars": `v = "./b"`, "terraform.tfvars.json": `{"v":"./a"}`},
		want:  "a",
	},
	{
		name: "auto.tfvars",
		files: files{
			"main.tf":            sourceV,
			"terraform.tfvars":   `v = "./c"`,
			"a.auto.tfvars.json": `{"v":"./a"}`,
			"b.auto.tfvars":      `v = "./b"`,
		},
		want: "b",
	},
	{
		name:  "var after file",
		files: files{"main.tf": sourceV, "x.auto.tfvars": `v = "./c"`, "f": `v = "./a"`},
		vars:  []requirements.Var{{File: "f"}, {Name: "v", Value: "./b"}},
		want:  "b",
	},
	{
		name:  "file after var",
		files: files{"main.tf": sourceV, "f": `v = "./a"`},
		vars:  []requirements.Var{{Name: "v", Value: "./b"}, {File: "f"}},
		want:  "a",
	},
	{
		name:  "missing var file",
		files: mainFile(""),
		vars:  []requirements.Var{{File: "f"}},
		want:  "!f: cannot read the variables file",
	},
	{
		name:  "set twice",
		files: files{"main.tf": sourceV, "terraform.tfvars": `v = "./a";` + strings.Repeat(";", 1000) + `v = "./b"`},
		want:  "!terraform.tfvars:1002: variable \"v\" is set twice",
	},
	{
		name:  "broken tfvars",
		files: files{"main.tf": sourceV, "terraform.tfvars": "v = ="},
		want:  "!terraform.tfvars:1: Invalid expression",
	},
	{
		name:      "broken tfvars and unused",
		files:     files{"main.tf": uses("a"), "terraform.tfvars": "v = ="},
		want:      "a",
		refusedBy: "terraform tofu",
	},
	{
		name:  "undeclared var",
		files: mainFile(uses("a")),
		vars:  []requirements.Var{{Name: "v", Value: "x"}},
		want:  "!does not declare",
		tofu:  "a",
	},
	{
		name: "typed var",
		files: mainFile(`variable "v" {;CONST;type = object({s = string, t = optional(string, "b")});};` +
			calls(`"${var.v.s}${var.v.t}"`)),
		vars: []requirements.Var{{Name: "v", Value: `{s = "./"}`}},
		want: "b",
	},
	{
		name:  "converted var",
		files: mainFile(`variable "v" {;CONST;type = bool;};` + calls(`var.v == true ? "./a" : "./b"`)),
		env:   []string{"TF_VAR_v=true"},
		want:  "a",
	},
	{
		name:  "wrong type",
		files: mainFile(`variable "v" {;CONST;type = number;};` + calls(`"./${var.v}"`)),
		env:   []string{"TF_VAR_v=a"},
		want:  "!not of type number",
	},
	{
		name: "not nullable",
		files: files{
			"main.tf":          `variable "v" {;CONST;default = "./a";nullable = false;};` + calls("var.v"),
			"terraform.tfvars": "v = null",
		},
		want: "a",
	},
}

var testRules = []rule{
	{
		name: "both folders",
		files: files{
			"main.tf":                "",
			"x.tftest.hcl":           runs("./a"),
			"tests/x.tftest.hcl":     runs("./b"),
			"tests/sub/x.tftest.hcl": runs("./c"),
		},
		want: "a | b",
	},
	{
		name:  "JSON",
		files: files{"main.tf": "", "x.tftest.json": `{"run":{"r":{"module":{"source":"./a"}}}}`},
		want:  "a",
	},
	{
		name:  "tofu hides",
		files: files{"main.tf": "", "x.tftest.hcl": runs("./a"), "x.tofutest.hcl": runs("./b")},
		want:  "a",
		tofu:  "b",
	},
	{
		name:    "other folder",
		files:   files{"main.tf": "", "tests/x.tftest.hcl": runs("./a"), "t/u/x.y.tftest.hcl": runs("./b")},
		testDir: "./t/u/",
		want:    "b",
	},
	{name: "root as the folder", files: files{"main.tf": "", "x.tftest.hcl": runs("./a")}, testDir: ".", want: "a"},
	{name: "missing folder", files: mainFile(uses("a")), testDir: "../none", want: "a"},
	{
		name:  "dot files",
		files: files{"main.tf": "", ".x.tftest.hcl": runs("./a"), "tests/.x.tftest.hcl": runs("./b")},
		want:  "b",
		tofu:  nothing,
	},
	{name: "of a child", files: files{"main.tf": calls(`"./a"`), "a/x.tftest.hcl": runs("../b")}, want: "a"},
	{name: "syntax error", files: files{"main.tf": "", "tests/x.tftest.hcl": "run {"}, want: "!tests/x.tftest.hcl:1:"},
	{
		name: "constraints and calls",
		files: files{
			"main.tf":      uses("a"),
			"x.tftest.hcl": runs("./d"),
			"d/x.tf":       required(`a = "1.0.0"`) + calls(`"../b"`),
		},
		want: "a 1.0.0 | b",
	},
	{
		name:  "back to the root",
		files: files{"main.tf": uses("a"), "x.tftest.hcl": runs("./d"), "d/x.tf": calls(`"../"`)},
		want:  "a",
	},
	{
		name: "provider",
		files: files{
			"main.tf":      required(`a = {source = "acme/a"}`),
			"x.tftest.hcl": `provider "a" {};provider "b" {};mock_provider "c" {}`,
		},
		want: "acme/a",
		tofu: "acme/a | b",
	},
	{
		name:  "provider version",
		files: files{"main.tf": "", "x.tftest.hcl": `provider "a" {;version = "1.0.0";}`},
		want:  "!cannot have a version",
		tofu:  "a 1.0.0",
	},
	{name: "only tests", files: files{"tests/x.tftest.hcl": runs("./a")}, want: "a", tofu: nothing},
	{
		name:  "computed source",
		files: files{"main.tf": "", "x.tftest.hcl": runs("${var.v}")},
		want:  "!Variables not allowed",
	},
	{
		name:  "repeated run",
		files: files{"main.tf": "", "x.tftest.hcl": runs("./a") + runs("./a")},
		want:  "!the same key",
		tofu:  "a",
	},
	{
		name:  "clashing runs",
		files: files{"main.tf": "", "x.tftest.hcl": runs("./a") + runs("./b")},
		want:  "!the same key as the run at x.tftest.hcl:2",
	},
}

func withState(content string) files { return files{"main.tf": "", "terraform.tfstate": content} }

var workspaces = files{
	"main.tf":           "",
	"terraform.tfstate": inState("example.com/acme/a"),
	"terraform.tfstate.d/w/terraform.tfstate": inState("example.com/acme/b"),
	"terraform.tfstate.d/x/terraform.tfstate": inState("example.com/acme/c"),
	".terraform/environment":                  " w;",
}

var stateRules = []rule{
	{
		name: "forms",
		files: withState(stateOf(`provider["example.com/acme/a"].x`, `provider["example.com/acme/b"]`,
			`module.m.module.n.provider["example.com/acme/c"]`, `provider["terraform.io/builtin/terraform"]`)),
		want: "example.com/acme/a | example.com/acme/b | example.com/acme/c",
	},
	{
		name: "provider instance",
		files: withState(`{"version":4,"resources":[{"mode":"managed","type":"a_x","name":"x",` +
			`"instances":[{"provider":"provider[\"example.com/acme/a\"].x[\"k\"]","attributes":{"provider":"no"}}]}]}`),
		want: nothing,
		tofu: "example.com/acme/a",
	},
	{name: "empty file", files: withState(""), want: nothing},
	{
		name:  "broken",
		files: withState(`{"version":4,`),
		want:  "!terraform.tfstate: cannot read the state: it is not valid JSON",
	},
	{name: "version 5", files: withState(`{"version":5}`), want: "!version 5"},
	{name: "version 3", files: withState(`{"version":3,"modules":[{"path":["root"],` +
		`"resources":{"a_x.x":{"type":"a_x","primary":{"id":"x"},"provider":"provider.a"}}}]}`), want: "!0.13"},
	{
		name:  "empty version 3",
		files: withState(`{"version":3,"modules":[{"path":["root"],"resources":{}}]}`),
		want:  nothing,
	},
	{name: "old address", files: withState(stateOf("provider.a")), want: "!0.13"},
	{name: "recorded workspace", files: workspaces, want: "example.com/acme/b"},
	{name: "TF_WORKSPACE", files: workspaces, env: []string{"TF_WORKSPACE=x"}, want: "example.com/acme/c"},
	{name: "TF_DATA_DIR", files: workspaces, env: []string{"TF_DATA_DIR=data"}, want: "example.com/acme/a"},
	{name: "bad workspace", files: workspaces, env: []string{"TF_WORKSPACE=../x"}, want: "!invalid workspace name"},
	{
		name: "workspace_dir",
		files: files{
			"main.tf":               `terraform {;backend "local" {;workspace_dir = "d";path = "p";};}`,
			"d/x/terraform.tfstate": inState("example.com/acme/a"),
			"p":                     inState("example.com/acme/b"),
		},
		env:  []string{"TF_WORKSPACE=x"},
		want: "example.com/acme/a",
	},
	{
		name: "computed path",
		files: files{
			"main.tf": `locals {;p = "p";};terraform {;backend "local" {;path = local.p;};}`,
			"p":       inState("example.com/acme/a"),
		},
		want:      "example.com/acme/a",
		refusedBy: "terraform",
	},
	{
		name:  "two backends",
		files: mainFile(`terraform {;backend "local" {};backend "local" {};}`),
		want:  "!already has a backend",
	},
	{name: "translated", files: withState(inState("registry.terraform.io/acme/a")), want: "acme/a"},
	{
		name: "required as written",
		files: files{
			"main.tf":           required(`a = {source = "registry.terraform.io/acme/a"}`),
			"terraform.tfstate": inState("registry.terraform.io/acme/a"),
		},
		want: "acme/a",
		tofu: "registry.terraform.io/acme/a",
	},
	{
		name:  "translation off",
		files: withState(inState("registry.terraform.io/acme/a")),
		env:   []string{"OPENTOFU_STATEFILE_PROVIDER_ADDRESS_TRANSLATION=0"},
		want:  "acme/a",
		tofu:  "registry.terraform.io/acme/a",
	},
	{
		name:  "tofu's host",
		files: withState(inState("registry.opentofu.org/acme/a")),
		want:  "registry.opentofu.org/acme/a",
		tofu:  "acme/a",
	},
}
