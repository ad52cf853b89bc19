package modules

import (
	"path"
	"strings"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/modules/internal/fetch"
)

// This file is about files that appear in a slot after the install, as when a plan
// writes an archive there. An install overlooks those that are no configuration. A
// run that confirms what is installed, as an audit does, overlooks nothing.

// configurationName matches the files that a real tool would load. They skip hidden ones.
var configurationName = lazyregexp.New(`(?is)^[^.].*\.(?:(?:tf|tofu)(?:\.json)?|(?:tf|tofu)[a-z]+\.(?:hcl|json))$`)

// withoutAdditions describes a slot without the harmless files that a package lacks.
// A link is never harmless, as it can lead to a folder of configuration.
func withoutAdditions(present *modstore.Tree, inPackage func(name string) bool) *modstore.Tree {
	return present.Without(func(name string) bool {
		return !inPackage(name) && !present.IsLink(name) && !configurationName.MatchString(path.Base(name))
	})
}

// asInstalled leaves additions out of present, if the rest is what tfdeps installed.
// That takes no request, and works when the slot is due for another release.
func (c *remote) asInstalled(present *modstore.Tree) *modstore.Tree {
	if c.root.opts.Confirm || present.Hash == c.oldEntry.Hash {
		return present
	}
	receipt := c.root.ledger.Receipt(c.key)
	if rest := withoutAdditions(present, receipt.Lists()); rest.Hash == receipt.Hash {
		return rest
	}
	return present
}

// asFetched leaves additions out of present, if the rest is a copy of p. It also
// reports whether the slot has anything that p was cleared of, as a real tool's copy does.
func (c *remote) asFetched(present *modstore.Tree, p *fetch.Package) (rest *modstore.Tree, unpruned bool) {
	if c.root.opts.Confirm || p.Tree == nil {
		return present, false
	}
	leftOut := map[string]bool{}
	for _, name := range append(p.Noted(modstore.StrayLink), p.Noted(modstore.Unusable)...) {
		leftOut[name] = true
	}
	rest = present.Without(func(name string) bool { return leftOut[name] || strings.Contains(name, "\n") })
	unpruned = rest.Hash != present.Hash
	rest.Ignored = present.Ignored // What was left out of the package is nobody's work.
	rest = withoutAdditions(rest, p.Tree.Has)
	if len(rest.Differences(p.Tree)) > 0 {
		return present, false
	}
	return rest, unpruned
}
