package formats

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/tfdeps/tfdeps/internal/e2e"
)

const (
	planted    = `"h1:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="`
	lockName   = ".terraform.lock.hcl"
	moduleLock = ".terraform.modules.lock.hcl"
)

// scan runs a command that writes $OUT, and checks the file against the schema and GitHub's requirements.
// It returns each result as its rule, its URI and the text that its region covers.
func scan(m *e2e.Machine, status int, script string) (results []string, successful bool) {
	m.Helper()
	m.Export("OUT", m.Path("../out.sarif"))
	m.Write("../out.sarif", "left by an earlier run")
	m.Script(status, script)
	document := m.Read("../out.sarif")
	validate(m.T, sarifSchema, document)
	if strings.Contains(document, m.Dir) || !strings.Contains(document, `"results": [`) {
		m.Errorf("the document has an absolute path, or no list of results:\n%s", document)
	}
	report, err := sarif.FromString(document)
	m.Must(err)
	run := report.Runs[0]
	fingerprints := map[string]bool{"": true}
	for _, r := range run.Results {
		describes := func(rule *sarif.ReportingDescriptor) bool {
			return *rule.ID == *r.RuleID &&
				*rule.ShortDescription.Text != "" && *rule.FullDescription.Text != "" && *rule.Help.Text != ""
		}
		fingerprint := r.PartialFingerprints["primaryLocationLineHash"]
		hasRule := slices.ContainsFunc(run.Tool.Driver.Rules, describes)
		if !hasRule || *r.Message.Text == "" || fingerprints[fingerprint] {
			m.Errorf("a result lacks its rule, its message or a fingerprint of its own:\n%s", document)
		}
		fingerprints[fingerprint] = true
		at := r.Locations[0].PhysicalLocation
		uri, err := url.Parse(*at.ArtifactLocation.URI)
		m.Must(err)
		lines := strings.Split(strings.TrimPrefix(m.Read(uri.Path), "\ufeff"), "\n")
		covered := []rune(lines[*at.Region.StartLine-1])[*at.Region.StartColumn-1 : *at.Region.EndColumn-1]
		results = append(results, *r.RuleID+" "+*at.ArtifactLocation.URI+" "+string(covered))
	}
	return results, *run.Invocations[0].ExecutionSuccessful
}

func edit(m *e2e.Machine, name, old, replacement string) {
	m.Helper()
	content := m.Read(name)
	if !strings.Contains(content, old) {
		m.Fatalf("%s lacks %q:\n%s", name, old, content)
	}
	m.Write(name, strings.Replace(content, old, replacement, 1))
}

func TestAuditPointsAtThePlantedHash(t *testing.T) {
	m := newEstate(t)
	const dir, uri = "envs/é #1%/", "envs/%C3%A9%20%231%25/"
	m.Write(dir+"main.tf", e2e.Requiring("acme/widget"))
	m.Script(0, "tfdeps lock -recursive")
	m.Commit("Lock")
	results, successful := scan(m, 0, `tfdeps audit -recursive -sarif="$OUT"`)
	if len(results) > 0 || !successful {
		t.Errorf("a clean run gave %q, successful=%t", results, successful)
	}

	edit(m, dir+lockName, "hashes = [\n", "hashes = [\n    # "+planted+" is not this line\n    "+planted+",\n")
	m.Write(dir+lockName, "\ufeff"+strings.ReplaceAll(m.Read(dir+lockName), "\n", "\r\n"))
	for _, script := range []string{
		`tfdeps audit -recursive -sarif="$OUT"`,
		`cd envs/* && tfdeps audit -json -sarif="$OUT"`,
		`ln -s "$PWD/envs" ../link && cd ../link && tfdeps diff -git=HEAD -recursive -verify -sarif="$OUT"`,
	} {
		results, _ = scan(m, 2, script)
		expect(t, script, results, "unsigned_hash "+uri+lockName+" "+planted)
		if document := m.Read("../out.sarif"); !strings.Contains(document, `"startColumn": 5`) {
			t.Errorf("%s points at the comment:\n%s", script, document)
		}
	}
}

func TestAuditPointsAtTheConfiguration(t *testing.T) {
	m := newEstate(t)
	m.Write("envs/a/main.tf", "\n"+e2e.Calling("common", "../../modules/common"))
	m.Write("envs/a/versions.tf", "terraform {\nrequired_providers {\nwidget = { source = \"acme/widget\" }\n}\n}\n")
	m.Write("modules/common/main.tf", "\n\n"+e2e.Calling("net", "acme/net/aws"))
	m.Commit("Add")
	results, _ := scan(m, 2, `tfdeps -chdir=envs/a audit -sarif="$OUT"`)
	expect(t, "no lock", results,
		`not_locked modules/common/main.tf module "net" {`,
		`not_locked envs/a/versions.tf widget = { source = "acme/widget" }`)

	m.Script(0, "cd envs/a && tfdeps lock -modules && tfdeps init")
	m.Write("../deny.hcl", "policy {\nmodules {\ndeny = [\"registry.terraform.io/acme/dns/*\"]\n}\n}\n")
	results, _ = scan(m, 2, `tfdeps audit envs/a -policy=../deny.hcl -sarif="$OUT"`)
	expect(t, "a denied module", results[:1], `policy_breach modules/common/main.tf module "net" {`)

	m.Write("envs/a/.terraform/modules/common.net.dns/main.tf", "# edited")
	results, _ = scan(m, 2, `tfdeps audit envs/a -sarif="$OUT"`)
	_, entry, _ := strings.Cut(m.Read("envs/a/"+moduleLock), `"common.net.dns"`)
	_, afterName, _ := strings.Cut(entry, "hash ")
	hash, _, _ := strings.Cut(afterName, "\n")
	expect(t, "an edited module", results[:1], "module_edited envs/a/"+moduleLock+" hash "+hash)
}

func TestDiffPointsAtSuspiciousChanges(t *testing.T) {
	m := newEstate(t)
	m.Write("a/main.tf", e2e.Requiring("acme/widget 1.0.0")+e2e.Calling("net", "acme/net/aws"))
	m.Script(0, "tfdeps lock -modules a && cp a/"+lockName+" ../old.hcl")
	m.Commit("Lock")
	const diff = `tfdeps diff -git=HEAD -recursive -sarif="$OUT"`
	firstHash := func(name string) string {
		_, rest, _ := strings.Cut(m.Read(name), `"h1:`)
		digest, _, _ := strings.Cut(rest, `"`)
		return `"h1:` + digest + `"`
	}

	edit(m, "a/"+lockName, `"1.0.0"`, `"1.1.0"`)
	results, _ := scan(m, 0, diff)
	expect(t, "an upgrade", results)

	m.Git("checkout", ".")
	edit(m, "a/"+lockName, firstHash("a/"+lockName), planted)
	edit(m, "a/"+moduleLock, firstHash("a/"+moduleLock), planted)
	results, _ = scan(m, 2, diff)
	expect(t, "replaced hashes", results,
		"hashes_replaced a/"+lockName+" "+planted, "module_content_changed a/"+moduleLock+" hash    = "+planted)
	results, _ = scan(m, 2, "cp a/"+lockName+` new.hcl && tfdeps diff ../old.hcl new.hcl -sarif="$OUT"`)
	expect(t, "two files", results, "hashes_replaced new.hcl "+planted)

	edit(m, "a/"+lockName, planted+",", "")
	m.Remove("a/" + moduleLock)
	results, _ = scan(m, 2, diff)
	const freed = `module_lock_removed a/main.tf module "net" {`
	expect(t, "deletions", results, "hashes_removed a/"+lockName+" hashes = [", freed, freed)
}

func TestACheckThatWasNotMadeIsNotClean(t *testing.T) {
	m := newEstate(t)
	m.Write("a/main.tf", e2e.Requiring("acme/widget"))
	m.Script(0, "tfdeps lock a")
	m.Write("b/"+lockName, "\n\nwrong = true\n")
	m.Commit("Lock")
	for _, c := range []struct {
		status       int
		script, want string
	}{
		{1, "tfdeps audit a -fresh -offline", "unavailable a/" + lockName},
		{0, "tfdeps audit a -fresh -offline -allow-unchecked", "unavailable a/" + lockName},
		{1, "tfdeps audit -recursive", "check_failed b/" + lockName + " wrong = true"},
		{1, "tfdeps -chdir=b audit", "check_failed b/" + lockName + " wrong = true"},
		{1, "tfdeps -chdir=a diff -git=nothing", "check_failed a/" + lockName},
	} {
		results, successful := scan(m, c.status, c.script+` -sarif="$OUT"`)
		if successful || len(results) != 1 || !strings.HasPrefix(results[0], c.want) {
			t.Errorf("%s gave %q, successful=%t; want %s", c.script, results, successful, c.want)
		}
	}
	m.Script(1, "tfdeps audit a -sarif=no/such.sarif", "there is no folder")
	m.Script(1, "tfdeps audit a -sarif=a", "name a plain file")
	m.Script(1, "tfdeps audit a -sarif=", "it is empty")
}

func TestAFaultIsPlacedWhateverItsMessageSays(t *testing.T) {
	m := newEstate(t)
	m.Write("a/main.tf", e2e.Requiring("acme/widget"))
	m.Script(0, "tfdeps lock a")
	m.Commit("Lock")
	for _, c := range []struct{ name, content, want string }{
		{"main.tf:1 copy.tf", "\n\nmodule {}\n", "unreadable a/main.tf%3A1%20copy.tf module {}"},
		{moduleLock, "\n\nwrong = = true\n", "unreadable a/" + moduleLock + " wrong = = true"},
		{".tfdeps.hcl", "\n\nwrong = true\n", "check_failed a/.tfdeps.hcl wrong = true"},
	} {
		m.Write("a/"+c.name, c.content)
		results, _ := scan(m, 1, `tfdeps audit a -sarif="$OUT"`)
		expect(t, c.name, results, c.want)
		m.Remove("a/" + c.name)
	}
}
