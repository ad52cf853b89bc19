package tfdeps_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
)

const module = "github.com/tfdeps/tfdeps"

// Other people's packages that only some of ours may use.
const (
	openPGP     = "github.com/ProtonMail/go-crypto"
	oras        = "oras.land/oras-go"
	hcl1        = "github.com/hashicorp/hcl/hcl"
	progressBar = "github.com/vbauerster/mpb"
	awsSDK      = "github.com/aws"
	googleLogin = "golang.org/x/oauth2"
	inflater    = module + "/internal/inflate"
)

// A listed package is one of this module's.
type listed struct {
	name    string // It is the path below the module, and empty for the facade.
	imports []string
	deps    []string // These are its imports, and theirs, at any depth.
}

func goList(t *testing.T, format, pattern string) string {
	t.Helper()
	e2e.TrackSources(t)
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", format, pattern).Output()
	if err != nil || !strings.Contains(string(out), module) {
		t.Fatalf("go list gave %q, %v", out, err)
	}
	return string(out)
}

func listPackages(t *testing.T) map[string]listed {
	t.Helper()
	all := map[string]listed{}
	for line := range strings.Lines(goList(t, `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, "./...")) {
		fields := strings.Split(strings.TrimSpace(line), "|")
		name, _ := ourName(fields[0])
		all[name] = listed{name, strings.Fields(fields[1]), strings.Fields(fields[2])}
	}
	return all
}

func ourName(path string) (name string, ok bool) {
	name, ok = strings.CutPrefix(path, module)
	return strings.TrimPrefix(name, "/"), ok
}

// uses reports whether one of paths is the package at prefix, or is below it.
func uses(paths []string, prefix string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(path+"/", prefix+"/") })
}

func TestLightPackagesStayLight(t *testing.T) {
	network := []string{"net/http", openPGP, oras}
	forbidden := map[string][]string{
		"hashes":       network,
		"provider":     network,
		"lockfile":     append([]string{inflater}, network...),
		"cliconfig":    network,
		"requirements": network,
		"install":      network,
		"cache":        network,
		// The command registers these fetchers, and an embedder may.
		"":        {awsSDK, googleLogin, module + "/modules/s3", module + "/modules/gcs", module + "/modules/hg"},
		"modules": {awsSDK, googleLogin},
		// The initialisers of these would slow every start.
		"cmd/tfdeps": {awsSDK + "/aws-sdk-go-v2/config", awsSDK + "/aws-sdk-go-v2/service", "golang.org/x/net/html"},
	}
	all := listPackages(t)
	for name, heavy := range forbidden {
		if len(all[name].deps) == 0 {
			t.Errorf("package %s was not listed", name)
		}
		for _, path := range heavy {
			if uses(all[name].deps, path) {
				t.Errorf("%s must not use %s", name, path)
			}
		}
	}
}

func TestHeavyLibrariesHaveFewImporters(t *testing.T) {
	importers := map[string][]string{
		openPGP:     {"verify", "registry/registrytest"},
		oras:        {"mirror/oci", "internal/ocitest"},
		hcl1:        {"cliconfig"},
		awsSDK:      {"modules/s3", "modules/internal/awscreds"},
		googleLogin: {"modules/gcs"},
		progressBar: {"cmd/tfdeps"},
	}
	for _, p := range listPackages(t) {
		for library, allowed := range importers {
			if uses(p.imports, library) && !slices.Contains(allowed, p.name) {
				t.Errorf("%q must not import %s", p.name, library)
			}
		}
	}
}

// TestImportsPointOneWay holds the layering that the manual describes.
func TestImportsPointOneWay(t *testing.T) {
	for _, p := range listPackages(t) {
		for _, dep := range p.deps {
			name, ours := ourName(dep)
			if ours && layer(name) != plumbing && layer(p.name) != plumbing && layer(name) > layer(p.name) {
				t.Errorf("%q must not use %s, which is above it", p.name, dep)
			}
		}
	}
}

// plumbing is the layer of the internal packages that any layer may use.
const plumbing = -1

func layer(name string) int {
	top, below, _ := strings.Cut(name, "/")
	switch {
	case top == "hashes":
		return 0
	case top == "provider":
		return 1
	case top == "internal" && (below == "root" || below == "fleet" || below == "wiring"):
		return 3
	case top == "internal" && strings.HasPrefix(below, "engine/"):
		return 4
	case top == "internal":
		return plumbing
	case top == "":
		return 5
	case top == "cmd" || top == "examples" || top == "docs":
		return 6
	}
	return 2
}

// TestExamplesCanBeCopiedOut checks their tests too.
func TestExamplesCanBeCopiedOut(t *testing.T) {
	const imports = `{{join .Imports " "}} {{join .TestImports " "}} {{join .XTestImports " "}}`
	for path := range strings.FieldsSeq(goList(t, imports, "./examples/...")) {
		thirdParty := strings.Contains(path, ".") && !strings.HasPrefix(path, module)
		if thirdParty || strings.Contains(path, "/internal/") {
			t.Errorf("an example imports %s", path)
		}
	}
}
