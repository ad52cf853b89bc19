package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
)

// A shelf is a Source that has some versions of every provider, or fails.
type shelf struct {
	name, versions string
	err            error
}

func (s shelf) Origin(Addr) string { return s.name }

func (s shelf) Versions(context.Context, Addr) (*VersionList, error) {
	return &VersionList{
		Versions: versionList(s.versions), Warnings: []string{s.name}, Private: s.name == "private",
		Platforms: map[Version][]Platform{version("1"): {{s.name, "x"}, {"all", "x"}}},
	}, s.err
}

func (s shelf) Package(_ context.Context, ref Ref) (*Package, error) {
	if s.err != nil {
		return nil, s.err
	}
	if !slices.Contains(versionList(s.versions), ref.Version) {
		return nil, fmt.Errorf("%s: %w", s.name, ErrNotFound)
	}
	return &Package{Ref: ref, File: s.name}, nil
}

func TestMethods(t *testing.T) {
	a, only := addr("a.b/n/t"), func(s string) []Pattern { return []Pattern{must(tofuPattern(s))} }
	broken := shelf{name: "broken", err: ErrUnauthorized}
	ms := Methods{
		{Source: broken, Include: only("*/*")},
		{Source: broken, Include: only("a.b/n/t"), Exclude: only("a.b/*/*")},
		{Source: shelf{name: "empty", err: ErrNotFound}},
		{Source: Methods{{Source: shelf{name: "private", versions: "2 1"}}, {Source: broken, Exclude: only("*/*/*")}}},
		{Source: shelf{name: "last", versions: "3 2"}, Include: only("a.b/n/*")},
	}
	equal(t, "empty, private, last", ms.Origin(a))
	equal(t, &VersionList{
		Versions: versionList("1 2 3"), Warnings: []string{"private", "last"}, Private: true,
		Platforms: map[Version][]Platform{version("1"): {{"all", "x"}, {"last", "x"}, {"private", "x"}}},
	}, must(ms.Versions(t.Context(), a)))
	equal(t, "private", must(ms.Package(t.Context(), Ref{Addr: a, Version: version("2")})).File)
	equal(t, "last", must(ms.Package(t.Context(), Ref{Addr: a, Version: version("3")})).File)

	for _, c := range []struct {
		ms   Methods
		want error
	}{{nil, ErrNotFound}, {ms[:3], ErrNotFound}, {append(ms[:4:4], Method{Source: broken}, ms[4]), ErrUnauthorized}} {
		_, errVersions := c.ms.Versions(t.Context(), a)
		_, errPackage := c.ms.Package(t.Context(), Ref{Addr: a, Version: version("3")})
		if !errors.Is(errVersions, c.want) || !errors.Is(errPackage, c.want) {
			t.Errorf("got %v and %v, want %v", errVersions, errPackage, c.want)
		}
	}
}

func TestRequirementsAndConflicts(t *testing.T) {
	a := addr("n/a")
	rs := Requirements{
		{Addr: addr("n/b"), Constraints: must(ParseConstraints("9"))},
		{Addr: a, Constraints: must(ParseConstraints("2.0.1-a")), File: "main.tf", Line: 3},
		{Addr: a, Module: "state", File: "terraform.tfstate"},
		{Addr: addr("terraform.io/builtin/terraform")},
		{Addr: a, Constraints: must(ParseConstraints("!= 2.0.1-a")), Module: "module.m", File: "m/v.tf", Line: 7},
	}
	equal(t, []Addr{a, addr("n/b")}, rs.Addrs())
	equal(t, "2.0.1-a, != 2.0.1-a", rs.Constraints(a).String())
	equal(t, "state requires any version (terraform.tfstate)", rs[2].String())

	conflict := &ConflictError{Addr: a, Requirements: rs.For(a), Available: versionList("1 2 3 4 5 6 7 8 9")}
	wantParts(t, conflict, "\n  root module requires 2.0.1-a (main.tf:3)\n  module.m requires != 2.0.1-a (m/v.tf:7)\n",
		"on offer: 2.0.0, ")
	conflict.Available = nil
	wantParts(t, conflict, "no versions at all")
	conflict.Locked = version("1")
	wantParts(t, conflict, "locked at 1.0.0", "Upgrade")
}

func wantParts(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("no %q in:\n%v", part, err)
		}
	}
}

func TestChecksumError(t *testing.T) {
	ref := Ref{addr("n/a"), version("1"), Platform{"linux", "arm"}}
	equal(t, "terraform-provider-a_1.0.0_linux_arm.zip", ref.Filename())
	for cause, want := range map[MismatchCause]string{
		MismatchSource: `expected: zh:\x1b`, MismatchPlatform: "a lock made without linux_arm",
		MismatchChanged: "changed bytes", MismatchUncheckable: "unpacked package",
	} {
		err := &ChecksumError{
			Ref:      ref,
			Origin:   "https://a.b/",
			Cause:    cause,
			Found:    hashes.Set{"h1:found"},
			Expected: hashes.Set{"zh:\x1b"},
		}
		wantParts(t, err, "registry.terraform.io/n/a 1.0.0 (linux_arm) from https://a.b/", "h1:found", want)
		equal(t, true, errors.Is(err, ErrUntrusted))
	}
}

func TestTiers(t *testing.T) {
	order := []Tier{TierUnsigned, TierSelfSigned, TierPartner, TierOfficial}
	for i, tier := range order {
		for j, lowest := range order {
			equal(t, i >= j, tier.AtLeast(lowest))
		}
		equal(t, i == 0, Tier("unknown").AtLeast(tier))
		equal(t, false, tier.AtLeast("unknown"))
		equal(t, true, tier.AtLeast(""))
	}
	for want, signer := range map[string]Signer{
		"unsigned":                         {Tier: TierUnsigned},
		"signed by HashiCorp":              {Tier: TierOfficial, Carried: true},
		"self-signed, key ID K":            {Tier: TierSelfSigned, KeyID: "K"},
		"signed by a pinned key, key ID K": {Tier: TierSelfSigned, KeyID: "K", Carried: true, Pinned: true},
	} {
		equal(t, want, signer.String())
	}
}
