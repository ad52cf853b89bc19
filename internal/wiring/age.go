package wiring

import (
	"context"
	"errors"
	"time"

	"github.com/tfdeps/tfdeps/internal/age"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
)

// ageRules returns the minimum ages of a root's policies.
func ageRules(s root.Settings) []age.Rule {
	var rules []age.Rule
	for _, policy := range s.AgePolicies() {
		rule := age.Rule{Policy: policy.Name, Min: policy.MinAge}
		for _, written := range policy.MinAgeExempt {
			// A policy is validated when it is read. An invalid entry would exempt nothing.
			if exemption, err := age.ParseExemption(written); err == nil {
				rule.Exempt = append(rule.Exempt, exemption)
			}
		}
		rules = append(rules, rule)
	}
	return rules
}

// admitProviders returns the check of a root's minimum ages, by the dates that source has.
func (p *Pool) admitProviders(
	s root.Settings, source provider.Source,
) func(context.Context, provider.Addr, provider.Version) error {
	rules := ageRules(s)
	return func(ctx context.Context, addr provider.Addr, v provider.Version) error {
		release := age.Release{Addr: addr.String(), Version: v.String()}
		return age.Check(ctx, rules, release, p.started, func() (time.Time, error) {
			return provider.Methods{{Source: source}}.ReleaseDate(ctx, addr, v)
		})
	}
}

// AdmitProvider returns a [*provider.AgeError] if the policies hold a release back. Its
// registry is asked for the date only if the route leads there, since a mirror has none.
func (p *Pool) AdmitProvider(
	ctx context.Context, s root.Settings, via Route, addr provider.Addr, v provider.Version,
) error {
	if len(s.AgePolicies()) == 0 {
		return nil
	}
	methods, err := p.Methods(ctx, s, via)
	if err != nil {
		return err
	}
	source, err := p.combine(ctx, s, via, methods, p.sharedSource)
	if err != nil {
		return err
	}
	return p.admitProviders(s, source)(ctx, addr, v)
}

// AdmitModules returns the check of a root's minimum ages for [modules.Rules], or nil if it has none.
func (p *Pool) AdmitModules(s root.Settings) func(context.Context, registry.ModuleAddr, string) error {
	rules := ageRules(s)
	if len(rules) == 0 {
		return nil
	}
	return func(ctx context.Context, addr registry.ModuleAddr, version string) error {
		release := age.Release{Addr: addr.String(), Version: version}
		return age.Check(ctx, rules, release, p.started, func() (time.Time, error) {
			return p.moduleDate(ctx, s, addr, version)
		})
	}
}

func (p *Pool) moduleDate(
	ctx context.Context, s root.Settings, addr registry.ModuleAddr, version string,
) (time.Time, error) {
	if p.HasModuleMirror() {
		return time.Time{}, errors.New("a module mirror has no dates; " +
			"lock the module where its registry can be reached")
	}
	client, err := p.registry(ctx, s)
	if err != nil {
		return time.Time{}, err
	}
	return client.ModuleDate(ctx, addr, version)
}

// AdmitModule is [Pool.AdmitProvider] for a module. One that is in no registry has no
// date that can be trusted, and the rule does not cover it.
func (p *Pool) AdmitModule(ctx context.Context, s root.Settings, source modules.Source, version string) error {
	admit := p.AdmitModules(s)
	if admit == nil || source.Kind() != modules.RegistrySource {
		return nil
	}
	parsed, err := modaddr.Parse(source.String(), s.Dialect)
	if err != nil {
		return err
	}
	return admit(ctx, registry.ModuleAddr(parsed.Module), version)
}

// ProviderTooYoung returns "" if the policies let a root take a release from its configured
// sources, and otherwise a sentence that says why not, and from when it will do.
func (p *Pool) ProviderTooYoung(
	ctx context.Context, s root.Settings, addr provider.Addr, v provider.Version,
) (string, error) {
	return whyHeld(p.AdmitProvider(ctx, s, Route{Configured: true}, addr, v))
}

// ModuleTooYoung is [Pool.ProviderTooYoung] for a module.
func (p *Pool) ModuleTooYoung(
	ctx context.Context, s root.Settings, source modules.Source, version string,
) (string, error) {
	return whyHeld(p.AdmitModule(ctx, s, source, version))
}

func whyHeld(err error) (string, error) {
	if held, ok := errors.AsType[*provider.AgeError](err); ok {
		return held.Error() + ".", nil
	}
	return "", err
}
