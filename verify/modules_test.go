package verify

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

// judge reports whether a pattern allows a source, and whether it denies it.
func judge(t *testing.T, pattern, source string) (allows, denies bool) {
	t.Helper()
	refuses := func(rules ModulePolicy) bool {
		err := Policy{Modules: rules}.CheckModule(source, provider.Terraform)
		if err != nil && !errors.As(err, new(*PolicyError)) {
			t.Fatalf("%s against %s: %v", source, pattern, err)
		}
		return err != nil
	}
	return !refuses(ModulePolicy{Allow: []string{pattern}}), refuses(ModulePolicy{Deny: []string{pattern}})
}

func TestModulePatterns(t *testing.T) {
	// The same sources are allowed and denied, the doubtful ones only denied, and the others neither.
	for pattern, sources := range map[string]struct{ same, doubtful, other []string }{
		"*": {same: []string{"acme/vpc/aws", "/opt/a", "https://example.com/a.zip"}},
		"acme/*": {
			same:     []string{"ACME/vpc/aws//a", "registry.opentofu.org/acme/vpc/aws", "Registry.Terraform.IO.:443/acme/a/b"},
			doubtful: []string{"https://registry.terraform.io/v1/modules/acme/vpc/aws/1.0.0/download"},
			other: []string{
				"acme2/vpc/aws", "evil/acme/aws", "example.com/acme/vpc/aws", "registry.terraform.io.example.com/acme/a/b",
				"github.com/acme/vpc",
			},
		},
		"example.com:8443/*": {same: []string{"example.com:8443/a/b/c"}, other: []string{"example.com/a/b/c", "a/b/c"}},
		"acme/vpc/aws//modules/*": {
			same:  []string{"acme/vpc/aws//modules/a"},
			other: []string{"acme/vpc/aws", "acme/vpc/aws//modules/../b"},
		},
		"git::https://example.com/platform/*": {
			same: []string{
				"git::https://me:pw@EXAMPLE.com.:0443/platform/net.git//a?ref=v1", "git::https://example.com/%70latform/a/b",
			},
			doubtful: []string{
				"git::http://example.com/platform/a", "git@example.com:platform/a.git", "git::example.com:platform/a",
				"git::https://example.com/Platform/a", "git::https://example.com:8443/platform/a",
				"https://example.com/platform/a.zip", "git::https://example.com/platform%2Fa",
				"git::https://example.com/platform/../evil", "git::https://example.com/platform/%252e%252e/evil",
				"git::https://example.com/platform/..;/evil", `git::https://example.com/platform/..%5Cevil`,
				"git::https://example.com/evil/../platform/a", "git::https::https://example.com/platform/a",
			},
			other: []string{
				"git::https://example.com@evil.test/platform/a", "git::https://example.com.evil.test/platform/a",
				"git::https://example.com/platform2/a", "git::https://example.com/evil?x=/platform/a",
			},
		},
		"git@example.com:platform/*": {
			same: []string{"git::ssh://git@example.com:22/platform/a", "git::example.com:platform/a.git"},
			doubtful: []string{
				"git::ssh://evil.test%2F@example.com/platform/a", "git::ssh://example.com/platform/a@[evil.test]/b",
				"git::ssh://example.com/platform/a#/../../evil", "git::ssh://other.test?@example.com/platform/a",
			},
		},
		"github.com/acme/net": {
			same: []string{"github.com/Acme/NET.git/sub?ref=v1", "git::https://github.com/acme/net/",
				"git::https://github.com/acme/net/.git"},
			doubtful: []string{
				"git@github.com:acme/net.git", "https://www.github.com/acme/net/archive/v1.zip",
				"git::ssh://git@ssh.github.com:443/acme/net",
			},
			other: []string{"github.com/acme/net2"},
		},
		"github.com/acme/*": {same: []string{"github.com/acme/net"}, other: []string{"github.com/acme2/net"}},
		"github.com/*":      {same: []string{"github.com/acme/net"}, other: []string{"bitbucket.org/acme/net"}},
		"git::https://example.com/all.git//old": {
			same:     []string{"git::https://example.com/all//./old/inner"},
			doubtful: []string{"git::https://example.com/all.git//o*"},
			other:    []string{"git::https://example.com/all.git//new"},
		},
		"s3::https://s3.amazonaws.com/team/*": {
			same: []string{"team.s3.eu-west-1.amazonaws.com/a.zip", "s3::https://team.s3-eu-west-1.amazonaws.com/a.zip"},
			doubtful: []string{
				"https://team.s3.amazonaws.com/a.zip", "s3::http://team.s3.aws-global.amazonaws.com/a.zip",
				"s3::https://bucket.vpce-1.s3.us-east-1.vpce.amazonaws.com/team/a.zip",
			},
			other: []string{
				"s3::https://evil.s3.amazonaws.com/team/a.zip", "s3::https://team.s3.evil.s3.amazonaws.com/a.zip",
				"s3::https://s3-a.us-east-1.elb.amazonaws.com/team/a.zip",
			},
		},
		"gcs::https://www.googleapis.com/storage/v1/team/*": {
			same:     []string{"www.googleapis.com/storage/v1/team/a.zip"},
			doubtful: []string{"https://storage.googleapis.com/team/a.zip", "https://team.storage.googleapis.com/a.zip"},
			other: []string{
				"www.googleapis.com/storage/v1/evil/team/a.zip", "www.googleapis.com/storage/v1%2Fevil/team/a.zip",
				"gcs::https://team.storage.googleapis.com/storage/v1/evil/a.zip",
			},
		},
		"gcs::https://www.googleapis.com/*": {same: []string{"www.googleapis.com/storage/v1/team/a.zip"}},
		"/opt/modules/*": {
			same:     []string{"/opt/modules/a", "file:///opt/x/../modules/a", "/opt//modules/a"},
			doubtful: []string{"git::file:///opt/modules/a"},
			other:    []string{"/opt/modules/../evil", "/opt/modules/a#/../../evil", "/opt/modules2/a"},
		},
		"https://192.0.2.1/*": {
			same:     []string{"https://[::ffff:192.0.2.1]/a.zip"},
			doubtful: []string{"https://0xc0.0.2.1/a.zip", "https://3221225985/a.zip"},
		},
	} {
		check := func(sources []string, wantAllows, wantDenies bool) {
			for _, source := range sources {
				if allows, denies := judge(t, pattern, source); allows != wantAllows || denies != wantDenies {
					t.Errorf("%s against %s: allows %v, denies %v", source, pattern, allows, denies)
				}
			}
		}
		check(sources.same, true, true)
		check(sources.doubtful, false, true)
		check(sources.other, false, false)
	}
}

func TestNoSpellingGetsRoundARule(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	respell := func(name string) string {
		i := random.IntN(len(name))
		return name[:i] + pick(name[i:i+1], strings.ToUpper(name[i:i+1]), fmt.Sprintf("%%%02x", name[i])) + name[i+1:]
	}
	for range 2000 {
		source := pick("git::https://", "git::ssh://", "git::http://", "https://", "hg::https://") +
			pick("", "git@", "good.test@", "good.test:443@") +
			pick("example.com", "EXAMPLE.Com", "example.com.") + pick("", ":443", ":22") +
			pick("/", "/./", "/good/../", "/good/%2e%2E/", "/good/..%2f") + respell("evil") + "/" + respell("net") +
			pick("", ".git", ".git/") + pick("", "//good", "//a/../b") + pick("", "?ref=v1", "?depth=1&ref=good")
		for _, pattern := range []string{"git::https://example.com/evil/*", "git@example.com:evil/net.git"} {
			if _, denies := judge(t, pattern, source); !denies {
				t.Fatalf("%s gets round a denial of %s", source, pattern)
			}
		}
		for _, pattern := range []string{"git::https://example.com/good/*", "git::https://good.test/*"} {
			if allows, _ := judge(t, pattern, source); allows {
				t.Fatalf("%s passes for %s", source, pattern)
			}
		}
	}
}

func TestInvalidModulePatternsRefuseEverything(t *testing.T) {
	for _, pattern := range []string{
		"", "acme", "acme/vpc", "acme/*/aws", "acme/vpc-*", "./modules/*", "github.com/acme/net?ref=v1",
		"git::https://*.example.com/*", "git::https://example.com/a/../*", "acme/vpc/aws/*",
	} {
		p := Policy{Modules: ModulePolicy{Deny: []string{pattern}}}
		if p.Validate() == nil || !errors.Is(p.CheckModule("a/b/c", provider.Tofu), provider.ErrUntrusted) {
			t.Errorf("%q is accepted", pattern)
		}
	}
}

func TestModuleBreachHoldsNoSecret(t *testing.T) {
	p := Policy{Modules: ModulePolicy{Allow: []string{"git::https://hunter2@example.com/a/*"}}}
	err := p.CheckModule("git::https://me:hunter2@example.com/b?token=hunter2", provider.Terraform)
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestDenialCoversPrereleasesAndBuilds(t *testing.T) {
	addr := provider.Addr{Host: "example.com.", Namespace: "acme", Type: "old"}
	for _, row := range []struct {
		versions, version string
		denied            bool
	}{
		{"< 2.0.0", "1.5.0-beta1", true}, {"< 2.0.0", "2.0.0", false}, {"1.2.3", "1.2.3+a", true}, {"1.2.3", "1.2.4", false},
	} {
		versions, constraintErr := provider.ParseConstraints(row.versions)
		version, versionErr := provider.ParseVersion(row.version)
		if err := errors.Join(constraintErr, versionErr); err != nil {
			t.Fatal(err)
		}
		p := Policy{Deny: []Denial{{provider.Pattern{Host: "example.com", Namespace: "acme", Type: "*"}, versions}}}
		if denied := p.CheckVersion(addr, version) != nil; denied != row.denied || p.CheckAddr(addr) != nil {
			t.Errorf("%+v: denied is %v", row, denied)
		}
	}
}
