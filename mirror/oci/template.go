package oci

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"oras.land/oras-go/v2/registry"

	"github.com/tfdeps/tfdeps/internal/hclx"
	"github.com/tfdeps/tfdeps/provider"
)

const scheme = "oci://"

// A template names a repository for each provider. No error repeats it, since one
// that is malformed may hold a password.
type template string

func parseTemplate(s string) (template, error) {
	t := template(strings.TrimPrefix(s, scheme))
	sample, err := t.expand(provider.Addr{Host: "example.com", Namespace: "example", Type: "example"})
	if err == nil {
		_, err = parseRepository(sample)
	}
	if err != nil {
		return "", fmt.Errorf(`invalid repository template: %w; `+
			`write it like "example.com/providers/${namespace}/${type}"`, err)
	}
	return t, nil
}

// expand parses the template anew, because evaluation alters an expression.
func (t template) expand(addr provider.Addr) (string, error) {
	var value cty.Value
	expr, err := hclx.ParseTemplate("", 0, string(t))
	if err == nil {
		value, err = new(hclx.Budget).Value(expr, &hcl.EvalContext{Variables: map[string]cty.Value{
			"hostname":  cty.StringVal(addr.Host.ASCII()),
			"namespace": cty.StringVal(addr.Namespace),
			"type":      cty.StringVal(addr.Type),
		}})
	}
	if err != nil {
		if fault, ok := errors.AsType[*hclx.Fault](hclx.Discreet(err)); ok {
			err = fault.Err
		}
		return "", fmt.Errorf("it may use only ${hostname}, ${namespace} and ${type}: %w", err)
	}
	if value.Type() != cty.String || !value.IsKnown() || value.IsNull() {
		return "", errors.New("it does not give a string")
	}
	return value.AsString(), nil
}

// errNoName means that a sound template cannot name a repository for some
// provider, such as one whose host has a port.
var errNoName = errors.New("the template gives it no valid repository")

func (t template) repository(addr provider.Addr) (registry.Reference, error) {
	s, err := t.expand(addr)
	if err != nil {
		return registry.Reference{}, fmt.Errorf("the repository template fails for %s: %w", addr, err)
	}
	name, err := parseRepository(s)
	if err != nil {
		return name, fmt.Errorf("provider %s: %w: %w", addr, errNoName, err)
	}
	return name, nil
}

// parseRepository parses REGISTRY/REPOSITORY.
func parseRepository(s string) (registry.Reference, error) {
	host, path, _ := strings.Cut(s, "/")
	name := registry.Reference{Registry: strings.ToLower(host), Repository: path}
	switch {
	case strings.Contains(host, "@"):
		return registry.Reference{}, errors.New("it holds a user name or password, " +
			"which belong in an oci_credentials block")
	case name.ValidateRegistry() != nil || strings.HasSuffix(host, ":"):
		return registry.Reference{}, errors.New("it must begin with a registry's host name")
	case name.ValidateRepository() != nil:
		return registry.Reference{}, errors.New(`a path must follow the registry, ` +
			`of lower-case ASCII letters and digits with ".", "_", "-" or "/" between them, and with no tag or port`)
	}
	return name, nil
}

func tagOf(v provider.Version) string { return strings.ReplaceAll(v.String(), "+", "_") }

func versionOf(tag string) (provider.Version, bool) {
	v, err := provider.ParseVersion(strings.ReplaceAll(tag, "_", "+"))
	return v, err == nil && !v.IsZero()
}

// at returns a repository's name with a tag or a digest.
func at(name registry.Reference, reference string) registry.Reference {
	name.Reference = reference
	return name
}
