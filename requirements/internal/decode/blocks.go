package decode

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// decodeFile reads a configuration or test file. A fault is in the result's err.
func decodeFile(name string, src []byte, values bool) *file {
	d := &decoder{file: &file{name: name}, values: values}
	if isTestFile(name) {
		d.read(src, d.testFile)
	} else {
		d.read(src, d.configFile)
	}
	return d.file
}

func (d *decoder) configFile(body hcl.Body) {
	blocks := d.blocks(body,
		blockType("terraform"), blockType("provider", "name"), blockType("module", "name"),
		blockType("resource", "type", "name"), blockType("data", "type", "name"),
		blockType("ephemeral", "type", "name"), blockType("action", "type", "name"),
		blockType("check", "name"), blockType("import"), blockType("moved"),
		blockType("variable", "name"), blockType("locals"))
	for _, block := range blocks {
		switch block.Type {
		case "terraform":
			d.terraformBlock(block)
		case "provider":
			d.providerBlock(block)
		case "module":
			d.calls = append(d.calls, d.call(block.Labels[0], block))
		case "resource", "data", "ephemeral", "action":
			d.resource(block)
		case "variable":
			d.variable(block)
		case "locals":
			d.localsBlock(block)
		default:
			d.fixedBlock(block)
		}
	}
	d.warnOfUnknownBlocks(body)
}

// warnOfUnknownBlocks tells of what may be a misspelling, or a newer release's
// way to need a provider.
func (d *decoder) warnOfUnknownBlocks(body hcl.Body) {
	warn := func(name string, at hcl.Range) {
		switch name {
		case "terraform", "provider", "module", "resource", "data", "ephemeral", "action", "check",
			"import", "moved", "variable", "locals", "output", "removed", "language":
		default:
			d.warnf(at, "ignoring %q, which is not a known block type", name)
		}
	}
	attrs, _ := body.JustAttributes()
	for _, attr := range inFileOrder(attrs) {
		warn(attr.Name, attr.NameRange)
	}
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, block := range native.Blocks {
			warn(block.Type, block.TypeRange)
		}
	}
}

func (d *decoder) terraformBlock(outer *hcl.Block) {
	blocks := d.blocks(outer.Body, blockType("required_providers"),
		blockType("backend", "type"), blockType("cloud"), blockType("state_store", "type"))
	for _, block := range blocks {
		if block.Type == "required_providers" {
			d.requiredProviders(block)
			continue
		}
		b := &Backend{Place: d.at(block.DefRange), Kind: block.Type}
		if block.Type == "backend" {
			b.Kind = block.Labels[0]
		}
		if b.Kind == LocalBackend {
			b.Path = d.keep(d.argument(block.Body, "path"))
			b.WorkspaceDir = d.keep(d.argument(block.Body, "workspace_dir"))
		}
		if b.HasRegistry() {
			b.Hostname = d.keep(d.argument(block.Body, "hostname"))
			b.Token = d.keep(d.argument(block.Body, "token"))
		}
		d.backends = append(d.backends, b)
	}
}

func (d *decoder) resource(block *hcl.Block) {
	d.resources = append(d.resources, resource{
		line:     block.DefRange.Start.Line,
		mode:     block.Type,
		address:  block.Labels[0] + "." + block.Labels[1],
		provider: d.providerArgument(block.Body),
	})
}

func (d *decoder) fixedBlock(block *hcl.Block) {
	if isOverride(d.name) {
		d.fixed = append(d.fixed, fixedBlock{block.Type, block.DefRange.Start.Line})
	}
	switch block.Type {
	case "import":
		d.importBlock(block)
	case "check":
		nested := d.blocks(block.Body, blockType("data", "type", "name"))
		for _, data := range nested {
			d.resource(data)
		}
	}
}

func (d *decoder) importBlock(block *hcl.Block) {
	var names []string
	if to := d.argument(block.Body, "to"); to != nil {
		names = pathOf(d.unquote(to.Expr))
	}
	target := resource{line: block.DefRange.Start.Line, mode: "resource", provider: d.providerArgument(block.Body)}
	for len(names) > 2 && names[0] == "module" {
		names = names[2:]
		target.inModule = true
	}
	if len(names) != 2 || names[0] == "module" {
		d.failf(block.DefRange, "an import block needs a resource's address in its \"to\" argument")
		return
	}
	target.address = strings.Join(names, ".")
	d.imports = append(d.imports, target)
}

// call reads a module block. Its name becomes part of a folder's name.
func (d *decoder) call(name string, block *hcl.Block) *Call {
	if !hclsyntax.ValidIdentifier(name) {
		d.failf(block.DefRange, "invalid name %q: start with a letter or an underscore, "+
			"and use only letters, digits, underscores and dashes", name)
	}
	c := &Call{
		Place:     d.at(block.DefRange),
		Name:      name,
		Source:    d.keep(d.argument(block.Body, "source")),
		Version:   d.keep(d.argument(block.Body, "version")),
		SourceAt:  d.spanOf(block.Body, "source"),
		VersionAt: d.spanOf(block.Body, "version"),
		providers: d.passedProviders(d.argument(block.Body, "providers")),
	}
	if d.values {
		attrs, _ := block.Body.JustAttributes() // nested blocks are no concern of ours
		c.Arguments = d.keepAll(inFileOrder(attrs))
	}
	return c
}

func (d *decoder) variable(block *hcl.Block) {
	if !d.values {
		d.hasConst = d.hasConst || d.argument(block.Body, "const") != nil
		return
	}
	v := &Variable{
		Place:     d.at(block.DefRange),
		Name:      block.Labels[0],
		Type:      d.keep(d.argument(block.Body, "type")),
		Default:   d.keep(d.argument(block.Body, "default")),
		constant:  d.flag(block.Body, "const"),
		sensitive: d.flag(block.Body, "sensitive"),
		ephemeral: d.flag(block.Body, "ephemeral"),
		nullable:  d.flag(block.Body, "nullable"),
	}
	d.hasConst = d.hasConst || v.constant != nil
	d.variables = append(d.variables, v)
}

func (d *decoder) localsBlock(block *hcl.Block) {
	if !d.values {
		return
	}
	if d.locals == nil {
		d.locals = map[string]*Expression{}
	}
	for _, attr := range d.arguments(block.Body) {
		if first := d.locals[attr.Name]; first != nil && !isOverride(d.name) {
			d.check(duplicate(d.at(attr.Range), "local."+attr.Name, first.Place))
		}
		d.locals[attr.Name] = d.keep(attr)
	}
}

func (d *decoder) testFile(body hcl.Body) {
	blocks := d.blocks(body, blockType("provider", "name"), blockType("run", "name"))
	for _, block := range blocks {
		if block.Type == "provider" {
			d.providerBlock(block)
			continue
		}
		modules := d.blocks(block.Body, blockType("module"))
		for i, module := range modules {
			if i > 0 {
				d.failf(module.DefRange, "run %q has more than one module block; keep one", block.Labels[0])
			}
			d.run(block.Labels[0], module)
		}
	}
}

// run reads the module block of a run, where only constants are allowed.
func (d *decoder) run(name string, block *hcl.Block) {
	c := d.call(name, block)
	literal := func(name string) *Expression {
		attr := d.argument(block.Body, name)
		if value, ok := d.optional(attr, cty.String); ok {
			return &Expression{d.at(attr.Range), value.AsString(), literalSyntax}
		}
		return nil
	}
	c.Source = literal("source")
	c.Version = literal("version")
	d.calls = append(d.calls, c)
}
