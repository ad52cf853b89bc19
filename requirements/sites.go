package requirements

import (
	"cmp"
	"path"
	"path/filepath"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/disk"
)

// A Site is a place that asks for a provider, or that calls a module which is not
// local. What an override file has replaced is not a Site.
type Site struct {
	// Requirement is set for a provider.
	Requirement provider.Requirement
	// Key, Source and Constraint are set for a call, and are as in [Call]. Version is
	// the one that the Resolver chose.
	Key, Source, Constraint, Version string
	// Via is the key of the outermost remote call that leads here. It is empty in the
	// root module and its local modules.
	Via string
	// SourceAt and VersionAt are where those arguments are written. Each may be zero.
	SourceAt, VersionAt Span
}

// A Span is the bytes of an expression in a file.
type Span struct {
	// Path is absolute, or for [LoadFS] a name in the file system.
	Path string
	Line int
	// Start and End are counted from after any byte-order mark.
	Start, End int
}

// Sites returns every place in the configuration that asks for a provider or calls a remote
// module, for a program that edits them. A call comes before all that it leads to.
func (c *Config) Sites() []Site {
	if c.top == nil {
		return nil
	}
	return c.addSites(nil, c.top, "")
}

func (c *Config) addSites(all []Site, n *node, via string) []Site {
	if n.call != nil && !decode.IsLocal(n.Source) {
		dir := n.caller.scope.Dir
		if n.isRun {
			dir = disk.Absolute(dir, path.Dir(n.at.File))
		}
		all = append(all, Site{
			Key: n.Key, Source: n.Source, Constraint: n.constraint, Version: n.Version, Via: via,
			SourceAt: c.spanIn(dir, n.call.SourceAt), VersionAt: c.spanIn(dir, n.call.VersionAt),
		})
		via = cmp.Or(via, n.Key)
	}
	var dir string
	var spans []decode.Span
	if n.test != nil {
		dir, spans = disk.Absolute(c.scope.Dir, n.test.Dir), n.test.Spans(c.scope.Module)
	} else if n.scope != nil { // An unread module has none.
		dir, spans = n.scope.Dir, n.scope.Module.Spans()
	}
	for i, req := range n.Providers {
		all = append(all, Site{Requirement: req, Via: via, VersionAt: c.spanIn(dir, spans[i])})
	}
	for _, child := range n.children {
		all = c.addSites(all, child, via)
	}
	return all
}

func (c *Config) spanIn(dir string, s decode.Span) Span {
	if s.File == "" {
		return Span{}
	}
	return Span{Path: c.root.Disk.Name(filepath.Join(dir, s.File)), Line: s.Line, Start: s.Start, End: s.End}
}
