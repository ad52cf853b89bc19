// Package cyclonedx turns an inventory into a software bill of materials in CycloneDX 1.6.
//
// The document depends on nothing but the inventory. It has no time, and no message, which could
// name a folder of this machine. Its serial number is a digest of the rest.
package cyclonedx

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/lists"
)

// New returns the document for an inventory. Names has the name to give each root module, by its Dir.
func New(inventory *tfdeps.ListResult, names map[string]string, toolVersion string) (*BOM, error) {
	b := &builder{names: names, bom: BOM{
		Schema:      "http://cyclonedx.org/schema/bom-1.6.schema.json",
		Format:      "CycloneDX",
		SpecVersion: "1.6",
		Version:     1,
		Components:  []component{},
	}}
	b.bom.Metadata.Tools.Components = []component{{Type: "application", Name: "tfdeps", Version: toolVersion}}
	b.addRoots(inventory.Roots)
	for _, p := range inventory.Providers {
		b.add(providerComponent(p), p.Dirs, p.LockOnly)
		b.link(p.ID, nil, false)
	}
	for _, m := range inventory.Modules {
		b.add(moduleComponent(m), m.Dirs, m.LockOnly)
		b.link(m.ID, m.DependsOn, m.Incomplete)
	}
	if len(b.incomplete) > 0 {
		b.bom.Compositions = []composition{{Aggregate: "incomplete", Dependencies: b.incomplete}}
	}

	digest := sha256.New()
	if err := json.NewEncoder(digest).Encode(b.bom); err != nil {
		return nil, err
	}
	b.bom.SerialNumber = uuid.NewSHA1(uuid.NameSpaceOID, digest.Sum(nil)).URN()
	return &b.bom, nil
}

type builder struct {
	bom   BOM
	names map[string]string
	// incomplete has the components that may depend on more than the document says.
	incomplete []string
}

// addRoots makes a single root the subject of the document. Several get a subject that depends on them all.
func (b *builder) addRoots(roots []tfdeps.ListedRoot) {
	roots = slices.SortedFunc(slices.Values(roots), func(x, y tfdeps.ListedRoot) int {
		return strings.Compare(b.names[x.Dir], b.names[y.Dir])
	})
	components := lists.Map(roots, b.rootComponent)
	if len(roots) == 1 {
		b.bom.Metadata.Component = components[0]
	} else {
		subject := component{Type: "application", Ref: "roots", Name: "root modules"}
		b.bom.Metadata.Component = subject
		b.bom.Components = components
		b.link(subject.Ref, lists.Map(components, func(c component) string { return c.Ref }), false)
	}
	for i, r := range roots {
		b.link(components[i].Ref, r.DependsOn, r.Incomplete)
	}
}

func (b *builder) rootComponent(r tfdeps.ListedRoot) component {
	name := b.names[r.Dir]
	c := component{Type: "application", Ref: "root:" + name, Name: name}
	c.note("kind", "root")
	c.note("dialect", string(r.Dialect))
	if r.Err != nil {
		c.note("failed", "true")
	}
	return c
}

func (b *builder) add(c component, roots, lockOnly []string) {
	c.note("root", b.sortedNames(roots)...)
	c.note("lock_only", b.sortedNames(lockOnly)...)
	b.bom.Components = append(b.bom.Components, c)
}

func (b *builder) sortedNames(dirs []string) []string {
	names := lists.Map(dirs, func(dir string) string { return b.names[dir] })
	slices.Sort(names)
	return names
}

func (b *builder) link(ref string, dependsOn []string, incomplete bool) {
	b.bom.Dependencies = append(b.bom.Dependencies, dependency{ref, lists.OrEmpty(dependsOn)})
	if incomplete {
		b.incomplete = append(b.incomplete, ref)
	}
}
