package decode

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfdeps/tfdeps/provider"
)

func (d *decoder) requiredProviders(block *hcl.Block) {
	required := requiredBlock{Place: d.at(block.DefRange)}
	for _, attr := range d.arguments(block.Body) {
		entry := requiredEntry{Place: d.at(attr.Range), name: attr.Name}
		if pairs, diags := hcl.ExprMap(attr.Expr); !diags.HasErrors() {
			d.checkLocalName(attr.Name, attr.NameRange)
			for _, pair := range pairs {
				d.requiredArgument(&entry, pair)
			}
		} else if value, ok := d.optional(attr, cty.String); ok {
			entry.constraints = d.constraints(value, attr.Range)
			entry.span = d.span(attr.Expr)
		} else {
			d.failf(attr.Range,
				"the entry %q must be an object with a source and a version, or a version constraint", attr.Name)
		}
		required.entries = append(required.entries, entry)
	}
	d.required = append(d.required, required)
}

func (d *decoder) requiredArgument(entry *requiredEntry, pair hcl.KeyValuePair) {
	at := pair.Value.Range()
	key := d.constant(pair.Key)
	if key.RawEquals(cty.StringVal("configuration_aliases")) {
		return
	}
	isSource := key.RawEquals(cty.StringVal("source"))
	if !isSource && !key.RawEquals(cty.StringVal("version")) {
		d.failf(pair.Key.Range(), "the entry %q may hold only source, version and configuration_aliases", entry.name)
		return
	}
	value := d.constant(pair.Value)
	switch {
	case value.IsNull() || value.Type() != cty.String:
		d.failf(at, "the %s of %q must be a string", key.AsString(), entry.name)
	case isSource:
		entry.source = new(value.AsString())
		if _, err := provider.ParseAddr(*entry.source, provider.Terraform); err != nil {
			d.failf(at, "%w", err)
		}
	default:
		entry.Place = d.at(at)
		entry.constraints = d.constraints(value, at)
		entry.span = d.span(pair.Value)
	}
}

func (d *decoder) constraints(value cty.Value, at hcl.Range) provider.Constraints {
	constraints, err := provider.ParseConstraints(value.AsString())
	if err != nil {
		d.failf(at, "%w", err)
	}
	return constraints
}

func (d *decoder) checkLocalName(name string, at hcl.Range) {
	if addr, err := provider.ParseAddr(name, provider.Terraform); err != nil || addr.Type != name {
		d.failf(at,
			"invalid provider name %q: use lower-case letters and digits, with single dashes between them", name)
	}
}

func (d *decoder) providerBlock(block *hcl.Block) {
	p := providerBlock{Place: d.at(block.DefRange), name: block.Labels[0]}
	d.checkLocalName(p.name, block.DefRange)
	if alias, ok := d.optional(d.argument(block.Body, "alias"), cty.String); ok {
		p.alias = alias.AsString()
	}
	attr := d.argument(block.Body, "version")
	if version, ok := d.optional(attr, cty.String); ok {
		p.Place = d.at(attr.Range)
		p.constraints = d.constraints(version, attr.Range)
		p.span = d.span(attr.Expr)
		d.warnf(attr.Range, "a version in a provider block is deprecated; move it to required_providers")
	}
	d.providers = append(d.providers, p)
}

// providerArgument returns the local name in a body's provider argument, or "".
func (d *decoder) providerArgument(body hcl.Body) string {
	if attr := d.argument(body, "provider"); attr != nil {
		return d.providerReference(attr.Expr)
	}
	return ""
}

// providerReference returns the local name in name, name.alias or name.alias[key].
func (d *decoder) providerReference(expr hcl.Expression) string {
	if key, ok := expr.(*hclsyntax.ObjectConsKeyExpr); ok {
		expr = key.Wrapped
	}
	names := pathOf(d.unquote(expr))
	if len(names) == 0 || len(names) > 2 {
		d.failf(expr.Range(),
			"invalid provider reference: write the provider's local name, with an optional period and alias")
		return ""
	}
	d.checkLocalName(names[0], expr.Range())
	return names[0]
}

// passedProviders returns nil only if attr is nil.
func (d *decoder) passedProviders(attr *hcl.Attribute) []passedProvider {
	if attr == nil {
		return nil
	}
	pairs, diags := hcl.ExprMap(attr.Expr)
	if diags.HasErrors() {
		d.failf(attr.Range, "providers must be a map such as { aws = aws.west }")
	}
	passed := make([]passedProvider, len(pairs))
	for i, pair := range pairs {
		passed[i] = passedProvider{
			Place:  d.at(pair.Key.Range()),
			child:  d.providerReference(pair.Key),
			parent: d.providerReference(pair.Value),
		}
	}
	return passed
}

// localName returns the name of the provider that r uses.
func (r resource) localName() string {
	if r.provider != "" {
		return r.provider
	}
	return r.address[:strings.IndexAny(r.address, "_.")]
}
