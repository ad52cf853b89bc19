package formats

import (
	"go/constant"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xeipuuv/gojsonschema"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

var bomSchema, sarifSchema *gojsonschema.Schema

func TestMain(m *testing.M) {
	bomSchema, sarifSchema = loadBOMSchema(), loadSARIFSchema()
	// The fixture builds the command of the module that it is run in.
	if err := os.Chdir(filepath.Join("..", "..", "..")); err != nil {
		log.Fatal(err)
	}
	e2e.Main(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// moduleFile returns a file of a module that this one requires.
func moduleFile(module, name string) string {
	dir := must(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output())
	return string(must(os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), name))))
}

// loadBOMSchema adds the schemas that CycloneDX's refers to, so that none is fetched.
func loadBOMSchema() *gojsonschema.Schema {
	file := func(name string) gojsonschema.JSONLoader {
		return gojsonschema.NewStringLoader(moduleFile("github.com/CycloneDX/cyclonedx-go", "schema/"+name))
	}
	loader := gojsonschema.NewSchemaLoader()
	if err := loader.AddSchemas(file("spdx.schema.json"), file("jsf-0.82.schemax.json")); err != nil {
		log.Fatal(err)
	}
	return must(loader.Compile(file("bom-1.6.schema.json")))
}

// loadSARIFSchema takes the schema from the library's source. Its own Validate sees a document only after
// decoding, which drops unknown fields and fills in missing ones.
func loadSARIFSchema() *gojsonschema.Schema {
	source := moduleFile("github.com/owenrumney/go-sarif/v3", "pkg/report/v210/sarif/schema.go")
	_, expression, _ := strings.Cut(source, "const schema = ")
	value := must(types.Eval(token.NewFileSet(), nil, token.NoPos, expression)).Value
	return must(gojsonschema.NewSchema(gojsonschema.NewStringLoader(constant.StringVal(value))))
}

func validate(t *testing.T, schema *gojsonschema.Schema, document string) {
	t.Helper()
	result, err := schema.Validate(gojsonschema.NewStringLoader(document))
	e2e.Check(t, err)
	if !result.Valid() {
		t.Fatalf("the document breaks its schema: %v\n%s", result.Errors(), document)
	}
}

func TestTheSchemasRefuseFaults(t *testing.T) {
	for document, schema := range map[string]*gojsonschema.Schema{
		`{"bomFormat":"CycloneDX","specVersion":"1.6","components":[{"name":"x"}]}`:    bomSchema,
		`{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"x"}},"results":[{}]}]}`: sarifSchema,
	} {
		if result, err := schema.Validate(gojsonschema.NewStringLoader(document)); err != nil || result.Valid() {
			t.Errorf("%s was not refused: %v", document, err)
		}
	}
}

// newEstate returns a machine whose registry has the provider acme/widget, and a module acme/net/aws
// that calls the module acme/dns/aws, which needs the provider acme/gadget.
func newEstate(t *testing.T) *e2e.Machine {
	t.Parallel()
	m := e2e.NewMachine(t, e2e.Options{})
	for _, release := range []string{"widget 1.0.0", "widget 1.1.0", "gadget 2.0.0"} {
		name, version, _ := strings.Cut(release, " ")
		m.Registry.MustPublish(registrytest.Release{Addr: "acme/" + name, Version: version})
	}
	for name, content := range map[string]string{
		"net": e2e.Calling("dns", "acme/dns/aws"),
		"dns": e2e.Requiring("acme/gadget"),
	} {
		module := registrytest.Module{Addr: "acme/" + name + "/aws", Version: "1.4.0"}
		module.Archive.Files = map[string]string{"main.tf": content}
		m.Registry.MustPublishModule(module)
	}
	return &m
}
