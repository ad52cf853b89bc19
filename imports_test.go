package tfdeps_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/tfdeps/tfdeps"

// TestImportsPointOneWay holds the layering that the manual describes.
func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	const crypto, oras, hcl1 = "github.com/ProtonMail/go-crypto", "oras.land/oras-go", "github.com/hashicorp/hcl/hcl"
	light := []string{"hashes", "provider", "lockfile", "cliconfig", "requirements", "install", "cache"}
	onlyImporters := map[string][]string{
		crypto:                      {"verify", "registry/registrytest"},
		oras:                        {"mirror/oci", "internal/ocitest"},
		hcl1:                        {"cliconfig"},
		"github.com/vbauerster/mpb": {"cmd/tfdeps"},
	}
	var seen []string
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(strings.TrimSpace(line), "|")
		name := strings.TrimPrefix(strings.TrimPrefix(fields[0], module), "/")
		imports, deps := strings.Fields(fields[1]), strings.Fields(fields[2])
		seen = append(seen, name)
		forbid := func(list []string, prefix string) {
			if i := slices.IndexFunc(list, func(p string) bool { return strings.HasPrefix(p+"/", prefix+"/") }); i >= 0 {
				t.Errorf("%s must not use %s", fields[0], list[i])
			}
		}
		if slices.Contains(light, name) {
			for _, heavy := range []string{"net/http", crypto, oras} {
				forbid(deps, heavy)
			}
		}
		for dependency, allowed := range onlyImporters {
			if !slices.Contains(allowed, name) {
				forbid(imports, dependency)
			}
		}
		for _, dep := range deps {
			ours, ok := strings.CutPrefix(dep, module)
			if ok && layer(strings.TrimPrefix(ours, "/")) > layer(name) && !strings.HasPrefix(name, "internal/") && !strings.HasPrefix(ours, "/internal/") {
				t.Errorf("%s must not use %s, which is above it", fields[0], dep)
			}
		}
	}
	for _, name := range light {
		if !slices.Contains(seen, name) {
			t.Errorf("package %s was not checked", name)
		}
	}
}

func layer(name string) int {
	switch top, _, _ := strings.Cut(name, "/"); top {
	case "hashes":
		return 0
	case "provider":
		return 1
	case "":
		return 3
	case "cmd", "examples":
		return 4
	}
	return 2
}

// TestExamplesCanBeCopiedOut checks their tests too.
func TestExamplesCanBeCopiedOut(t *testing.T) {
	const imports = `{{range .Imports}}{{.}} {{end}}{{range .TestImports}}{{.}} {{end}}{{range .XTestImports}}{{.}} {{end}}`
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", imports, "./examples/...").Output()
	if err != nil || !strings.Contains(string(out), module) {
		t.Fatalf("go list gave %q, %v", out, err)
	}
	for path := range strings.FieldsSeq(string(out)) {
		if strings.Contains(path, "/internal/") || strings.Contains(path, ".") && !strings.HasPrefix(path, module) {
			t.Errorf("an example imports %s", path)
		}
	}
}
