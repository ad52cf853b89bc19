package tfdeps_test

import (
	"encoding/json"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/lockfile"
)

// These tests hold doc.go and docs/embedding.md to what the library does.

func glob(t *testing.T, patterns ...string) []string {
	t.Helper()
	var paths []string
	for _, pattern := range patterns {
		found, err := filepath.Glob(pattern)
		if len(found) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		paths = append(paths, found...)
	}
	return paths
}

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryMethodIsShownInAnExample(t *testing.T) {
	shown := map[string]bool{}
	for _, path := range glob(t, "*_test.go") {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			example, isFunc := decl.(*ast.FuncDecl)
			if !isFunc {
				continue
			}
			name, isOfClient := strings.CutPrefix(example.Name.Name, "ExampleClient_")
			own, _, _ := strings.Cut(name, "_")
			ast.Inspect(example, func(n ast.Node) bool {
				// A method's twin has its name and one more word, as InitAll has.
				if used, ok := n.(*ast.SelectorExpr); ok && isOfClient {
					called := used.Sel.Name
					shown[called] = shown[called] || called == own || called == own+"All" || called == "Reload"+own
				}
				return true
			})
		}
	}
	client := reflect.TypeFor[*tfdeps.Client]()
	for i := range client.NumMethod() {
		if name := client.Method(i).Name; !shown[name] {
			t.Errorf("Client.%s is called neither in ExampleClient_%[1]s nor in its twin's Example", name)
		}
	}
}

// TestThePagesCodeIsTestedCode finds each block of Go in an Example or an example program.
func TestThePagesCodeIsTestedCode(t *testing.T) {
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var tested strings.Builder
	for _, path := range glob(t, "*example*_test.go", "*/example_test.go", "examples/*/*.go") {
		tested.WriteString(squeeze(readText(t, path)))
	}
	blocks := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindAllStringSubmatch(readText(t, "docs/embedding.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(tested.String(), squeeze(block[1])) {
			t.Errorf("no example has this code of docs/embedding.md:\n%s", block[1])
		}
	}
}

func TestAFailedRootKeepsItsLockAndOthersAreWritten(t *testing.T) {
	d := newDemo().locked()
	defer d.close()
	before := readText(t, d.path("envs/prod/"+lockfile.Name))
	d.write("envs/prod/main.tf", widgetConfig("9.0.0"))
	d.write("envs/new/main.tf", widgetConfig("1.5.0"))

	if _, err := d.client.Upgrade(t.Context(), []string{"envs/..."}, tfdeps.UpgradeOptions{}); err == nil {
		t.Fatal("Upgrade met a constraint that no version meets")
	}
	if _, err := os.Stat(d.path("envs/new/" + lockfile.Name)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a failed Upgrade wrote a lock: %v", err)
	}

	outcomes, err := d.client.InitAll(t.Context(), []string{"envs/new", "envs/prod"}, tfdeps.InitOptions{})
	if code := tfdeps.ErrorCode(err); code != "version_conflict" || len(outcomes) != 2 {
		t.Fatalf("got %v, with the code %q and %d outcomes", err, code, len(outcomes))
	}
	if after := readText(t, d.path("envs/prod/"+lockfile.Name)); after != before {
		t.Errorf("the lock of the root that failed has changed:\n%s", after)
	}
	if !strings.Contains(readText(t, d.path("envs/new/"+lockfile.Name)), "1.5.0") {
		t.Error("the other root was not locked")
	}

	var document struct{ Error string }
	data, err := json.Marshal(outcomes[1])
	err = errors.Join(err, json.Unmarshal(data, &document))
	if err != nil || document.Error != outcomes[1].Err.Error() {
		t.Errorf("the error of an Outcome is not its text in %s: %v", data, err)
	}
}

func TestAnEnvOfItsOwnKeepsTheProcessOut(t *testing.T) {
	d := newDemo()
	defer d.close()
	t.Setenv("TFDEPS_DIALECT", "tofu")
	t.Setenv("TFDEPS_CACHE_DIR", t.TempDir())
	d.opts.CacheDir = ""
	client, err := tfdeps.New(d.opts)
	orPanic(err)
	result, err := client.Init(t.Context(), "envs/dev", tfdeps.InitOptions{})
	if err != nil || result.Dialect != "terraform" || client.Store() != nil {
		t.Errorf("got %+v, %v and the store %v; want terraform and no store", result, err, client.Store())
	}

	d.write("git/main.tf", `module "m" { source = "git::`+d.registry.URL()+`/m.git" }`)
	_, err = client.Get(t.Context(), "git", tfdeps.GetOptions{})
	if err == nil || !strings.Contains(err.Error(), "PATH") {
		t.Errorf("with no PATH, a git module gave %v", err)
	}
}
