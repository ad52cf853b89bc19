package requirements_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// withVariable returns a module whose one call depends on a variable.
func withVariable(typ, fallback string) files {
	return files{"m/x.tf": "", "main.tf": fmt.Sprintf(`
variable "v" {
  type    = %s
  default = %s
}
module "m" { source = var.v == null ? "./m" : "./m" }
`, typ, fallback)}
}

func TestWorkIsBoundedWhereverExpressionsAre(t *testing.T) {
	nested := "list(object({}))"
	for range 12 {
		nested = "list(object({a = optional(" + nested + ", [{}, {}, {}, {}, {}, {}])}))"
	}
	with := func(fs files, name, content string) files {
		fs[name] = content
		return fs
	}
	var manyCalls strings.Builder
	for i := range 100 {
		fmt.Fprintf(&manyCalls, "module \"m%d\" { source = \"./m\" }\n", i)
	}
	const ten = "[0,1,2,3,4,5,6,7,8,9]"
	for name, fs := range map[string]files{
		"string as a number": withVariable("set(number)", `["1e99999999"]`),
		"JSON variables":     with(withVariable("string", `""`), "terraform.tfvars.json", `{"v": 1e99999999}`),
		"variables":          with(withVariable("string", `""`), "terraform.tfvars", `v = 1e-99999999`),
		"optional default":   withVariable(`object({a = optional(set(number), ["1e99999999"])})`, "{}"),
		"nested defaults":    withVariable(nested, "[{}]"),
		"mixed list":         withVariable("list(any)", "["+strings.Repeat(`1, "a", `, 8000)+"]"),
		"small constant": mainFile(required(`a = {version = "` +
			strings.Repeat("%{for x in "+ten+"}", 5) + strings.Repeat("%{endfor}", 5) + `"}`)),
		"many modules": {
			"main.tf":  manyCalls.String(),
			"m/x.tf":   `module "n" { source = format("%4000000s", "") == "" ? "./n" : "./n" }`,
			"m/n/x.tf": "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := requirements.Load(t.Context(), fs.create(t), requirements.Options{Dialect: provider.Tofu})
			if !errors.Is(err, provider.ErrLimit) {
				t.Errorf("got %.600v", err)
			}
		})
	}
}

func TestALargeVariableIsAccepted(t *testing.T) {
	var entries strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&entries, "key%d = { source = \"example/%[1]d\", count = %[1]d }\n", i)
	}
	fs := withVariable(`map(object({source = string, count = number, tags = optional(list(string), ["a"])}))`,
		"{\n"+entries.String()+"}")
	if _, err := requirements.Load(t.Context(), fs.create(t), requirements.Options{Dialect: provider.Tofu}); err != nil {
		t.Error(err)
	}
}
