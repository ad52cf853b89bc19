package formats

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	cdx "github.com/CycloneDX/cyclonedx-go"

	"github.com/tfdeps/tfdeps/internal/e2e"
)

const (
	widget = "provider:registry.terraform.io/acme/widget@"
	gadget = "provider:registry.terraform.io/acme/gadget@2.0.0"
	net    = "module:registry.terraform.io/acme/net/aws@1.4.0"
	dns    = "module:registry.terraform.io/acme/dns/aws@1.4.0"
)

// A bom is a document that has passed the schema, and whose graph names only its own components.
type bom struct {
	text       string
	components map[string]cdx.Component
	graph      map[string][]string
	incomplete []string
}

func runSBOM(m *e2e.Machine, status int, script string, wants ...string) bom {
	m.Helper()
	b := bom{text: m.Script(status, script, wants...), components: map[string]cdx.Component{}}
	validate(m.T, bomSchema, b.text)
	if strings.Contains(b.text, m.Home) {
		m.Errorf("the document has an absolute path:\n%s", b.text)
	}
	var decoded cdx.BOM
	m.Must(json.Unmarshal([]byte(b.text), &decoded))
	for _, c := range append(*decoded.Components, *decoded.Metadata.Component) {
		if _, repeated := b.components[c.BOMRef]; repeated {
			m.Errorf("two components are %s", c.BOMRef)
		}
		b.components[c.BOMRef] = c
	}
	b.graph = map[string][]string{}
	for _, d := range *decoded.Dependencies {
		b.graph[d.Ref] = *d.Dependencies
		for _, ref := range append([]string{d.Ref}, *d.Dependencies...) {
			if b.components[ref].Name == "" {
				m.Errorf("the graph has %s, which is no component", ref)
			}
		}
	}
	if decoded.Compositions != nil {
		for _, ref := range *(*decoded.Compositions)[0].Dependencies {
			b.incomplete = append(b.incomplete, string(ref))
		}
	}
	return b
}

func (b bom) property(ref, name string) (values []string) {
	for _, p := range *b.components[ref].Properties {
		if p.Name == "tfdeps:"+name {
			values = append(values, p.Value)
		}
	}
	return values
}

func expect(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestSBOMOfManyRoots(t *testing.T) {
	m := newEstate(t)
	m.Write("envs/dev/main.tf", e2e.Requiring("acme/widget 1.0.0"))
	m.Write("envs/prod/main.tf", e2e.Requiring("acme/widget")+e2e.Calling("common", "../../modules/common"))
	m.Write("modules/common/main.tf", e2e.Calling("net", "acme/net/aws"))
	m.Script(0, "tfdeps lock -modules -recursive")
	m.Commit("Lock")
	m.Registry.ResetRequests()

	b := runSBOM(m, 0, "tfdeps sbom -recursive")
	expect(t, "the subject", b.graph["roots"], "root:envs/dev", "root:envs/prod")
	expect(t, "dev", b.graph["root:envs/dev"], widget+"1.0.0")
	expect(t, "prod", b.graph["root:envs/prod"], net, widget+"1.1.0")
	expect(t, "net", b.graph[net], dns)
	expect(t, "dns", b.graph[dns], gadget)
	expect(t, "incomplete", b.incomplete)
	expect(t, "roots", b.property(gadget, "root"), "envs/prod")
	expect(t, "signer", b.property(gadget, "signer_tier"), "self-signed")
	expect(t, "purls", []string{b.components[gadget].PackageURL, b.components[net].PackageURL},
		"pkg:terraform/acme/gadget@2.0.0", "pkg:terraform/acme/net/aws@1.4.0")
	locks := m.Read("envs/prod/.terraform.lock.hcl") + m.Read("envs/prod/.terraform.modules.lock.hcl")
	zh := "zh:" + (*b.components[gadget].Hashes)[0].Value
	for _, hash := range []string{zh, b.property(gadget, "hash")[0], b.property(dns, "hash")[0]} {
		if !strings.Contains(locks, `"`+hash+`"`) {
			t.Errorf("%s is in no lock", hash)
		}
	}

	for _, script := range []string{
		"tfdeps sbom -json envs/prod envs/dev",
		"cd envs/prod && tfdeps sbom . ../dev",
		"cp -R . ../elsewhere && cd .. && tfdeps -chdir=elsewhere sbom -recursive",
		`cd .. && tfdeps sbom -recursive "$PWD/elsewhere"`,
	} {
		if got := m.Script(0, script); got != b.text {
			t.Errorf("%s gives other bytes:\n%s\nwant\n%s", script, got, b.text)
		}
	}

	// With an empty store, the locks still give every component.
	cold := runSBOM(m, 0, `TFDEPS_CACHE_DIR="$HOME/empty" tfdeps -chdir=envs/prod sbom`)
	expect(t, "prod from its locks", cold.graph["root:envs/prod"], net, gadget, widget+"1.1.0")
	expect(t, "net from the lock", cold.graph[net], dns)
	expect(t, "incomplete", cold.incomplete, "root:envs/prod", dns, net)
	expect(t, "signer", cold.property(gadget, "signer"))
	if got := m.Script(0, "tfdeps sbom -no-store envs/prod"); got != cold.text {
		t.Errorf("-no-store gives\n%s\nwant\n%s", got, cold.text)
	}
	m.Script(0, `TFDEPS_CACHE_DIR="$HOME/empty" tfdeps list -recursive`, "acme/dns/aws")
	if requests := m.Registry.Requests(); len(requests) > 0 {
		t.Errorf("there were requests: %v", requests)
	}
}

func TestSBOMWithoutAModuleLock(t *testing.T) {
	m := newEstate(t)
	m.Write("main.tf", e2e.Calling("net", "acme/net/aws", `version = "~> 1.0"`))
	b := runSBOM(m, 0, "tfdeps sbom", "neither locked nor installed")
	expect(t, "incomplete", b.incomplete, "root:.", "module:registry.terraform.io/acme/net/aws ~> 1.0")

	fetched := runSBOM(m, 0, "tfdeps sbom -fetch && test ! -e .terraform")
	expect(t, "dns", fetched.graph[dns], "provider:registry.terraform.io/acme/gadget")

	m.Script(0, "tfdeps init")
	m.Registry.ResetRequests()
	installed := runSBOM(m, 0, "tfdeps sbom")
	expect(t, "dns", installed.graph[dns], gadget)
	expect(t, "incomplete", installed.incomplete)
	if requests := m.Registry.Requests(); len(requests) > 0 {
		t.Errorf("there were requests: %v", requests)
	}
}

func TestSBOMOfOddInput(t *testing.T) {
	m := newEstate(t)
	m.Write("empty/main.tf", "")
	m.Write("broken/.terraform.lock.hcl", "provider {")
	m.Write("odd/main.tf",
		e2e.Calling("a", "git::https://me:s3cret@127.0.0.1:1/a%20b.git//sub?ref=v1.0.0&sshkey=czNjcmV0")+
			e2e.Calling("b", "https://127.0.0.1:1/é.zip?token=s3cret")+
			e2e.Calling("c", "127.0.0.1:1/acme/net/aws//modules/x y", `version = "1.0.0+a"`))
	m.Write("odd/.terraform.lock.hcl", `provider "registry.opentofu.org/acme/widget" {
  version = "1.0.0"
  hashes  = ["zh:short", "x9:new"]
}`)
	runSBOM(m, 0, "tfdeps sbom empty")
	b := runSBOM(m, 1, "tfdeps sbom -recursive", "1 of 3 roots failed")
	expect(t, "failed", b.property("root:broken", "failed"), "true")
	const locked = "provider:registry.opentofu.org/acme/widget@1.0.0"
	expect(t, "hashes", b.property(locked, "hash"), "x9:new", "zh:short")
	expect(t, "purl", []string{b.components[locked].PackageURL},
		"pkg:terraform/acme/widget@1.0.0?repository_url=registry.opentofu.org")
	for _, printed := range []string{b.text, m.Script(0, "tfdeps list -json odd 2>&1")} {
		hasSecret := strings.Contains(printed, "s3cret") || strings.Contains(printed, "czNjcmV0")
		if hasSecret || !strings.Contains(printed, "a%20b") {
			t.Errorf("a secret is shown, or its source is not:\n%s", printed)
		}
	}
}
