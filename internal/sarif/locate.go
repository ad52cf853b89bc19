package sarif

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// A place is a line of a file. The zero value means that none was found.
type place struct {
	// file is absolute.
	file string
	line int
	// part, if set, is the text on the line that is meant. Otherwise all of the line is.
	part string
	// block is the label of the lock's block that holds the line, if one does.
	block string
}

// A locator finds the places of one root module's findings. It reads each file at most once.
type locator struct {
	*files
	dir                      string
	providerLock, moduleLock func() lockIndex
	configuration            func() blocks
}

// blocks are the places in a root module and its local modules that lead to its dependencies.
type blocks struct {
	calls     map[string]place // The keys are those of remote calls.
	providers map[provider.Addr]place
}

func newLocator(run Run, r Root) *locator {
	l := &locator{files: newFiles(run.Dir, r.Dir), dir: r.Dir}
	index := func(name, blockType string) func() lockIndex {
		path := cmp.Or(r.Lock, filepath.Join(r.Dir, name))
		return sync.OnceValue(func() lockIndex { return indexLock(path, l.read(path), blockType) })
	}
	l.providerLock = index(lockfile.Name, "provider")
	l.moduleLock = index(lockfile.ModulesName, "module")
	l.configuration = sync.OnceValue(func() blocks { return findBlocks(r, run.Configuration(r.Dir)) })
	return l
}

// findBlocks places what is inside a remote module at the call that brings that module in, since the
// module's own files are not in the repository.
func findBlocks(r Root, listed tfdeps.ListedRoot) blocks {
	found := blocks{calls: map[string]place{}, providers: map[provider.Addr]place{}}
	for _, c := range listed.Calls {
		found.calls[c.Key] = placeIn(r.Dir, c.File, c.Line)
	}
	for _, req := range listed.Requirements {
		if _, known := found.providers[req.Addr]; !known && req.ModuleSource == "" && req.File != "" {
			found.providers[req.Addr] = placeIn(r.Dir, req.File, req.Line)
		}
	}
	for _, req := range listed.Requirements {
		found.addRequirer(req.Addr, req.Module)
	}
	return found
}

// addRequirer places a provider, unless it has a place, at the call that leads to a module such as "module.a.module.b".
func (b blocks) addRequirer(addr provider.Addr, module string) {
	b.providers[addr] = cmp.Or(b.providers[addr], b.outermostCall(modaddr.CallKey(module)))
}

// placeIn returns the place of a line in a file that is named from a root module.
func placeIn(dir, file string, line int) place {
	return place{file: fsx.From(dir, filepath.FromSlash(file)), line: line}
}

// outermostCall returns the place of the first remote call on the way to a key.
func (b blocks) outermostCall(key string) place {
	names := strings.Split(key, ".")
	for i := range names {
		if at, isRemote := b.calls[strings.Join(names[:i+1], ".")]; isRemote {
			return at
		}
	}
	return place{}
}

// finding returns the place that a finding of an audit is about.
func (l *locator) finding(f audit.Finding) place {
	switch {
	case f.Code == audit.Unreadable && f.File != "":
		return l.fault(f.File, f.Line)
	case f.File != "":
		return placeIn(l.dir, f.File, f.Line)
	case f.Module != "":
		return l.moduleFinding(f)
	case f.Addr == provider.Addr{}:
		return l.orAnywhere(place{})
	}
	switch f.Code {
	case audit.ConstraintMismatch, audit.VersionGone, audit.SignerChanged, audit.PlatformUnavailable:
		return l.provider(f.Addr, nil, "version")
	case audit.PlatformMissing:
		return l.provider(f.Addr, nil, "hashes")
	}
	return l.provider(f.Addr, f.Hashes, "")
}

func (l *locator) moduleFinding(f audit.Finding) place {
	switch f.Code {
	case audit.ModuleReplaced, audit.ModuleEdited:
		return cmp.Or(l.lockedModule(f.Module, "hash"), l.module(f.Module))
	case audit.ModuleLockStale:
		return cmp.Or(l.lockedModule(f.Module, ""), l.module(f.Module))
	}
	return l.module(f.Module)
}

// provider returns the first of some hashes that a provider's entry has, or else one of the entry's
// arguments, or else its first line. If there is no entry, it returns where the provider is required.
func (l *locator) provider(addr provider.Addr, wanted hashes.Set, argument string) place {
	entry, isLocked := l.providerLock()[addr.String()]
	if !isLocked {
		return l.orAnywhere(l.configuration().providers[addr])
	}
	for _, h := range wanted {
		if at, ok := entry.hashes[h]; ok {
			return at
		}
	}
	return cmp.Or(entry.arguments[argument], entry.header)
}

// lockedModule returns an argument of a call's entry in the module lock, or else the entry's first line.
func (l *locator) lockedModule(key, argument string) place {
	entry := l.moduleLock()[key]
	return cmp.Or(entry.arguments[argument], entry.header)
}

// module returns the block that leads to a call, or else the call's entry in the module lock.
func (l *locator) module(key string) place {
	return l.orAnywhere(cmp.Or(l.configuration().outermostCall(key), l.lockedModule(key, "")))
}

// fault returns the place of an error, or else any place in the root module.
func (l *locator) fault(name string, line int) place {
	at := placeIn(l.dir, name, line)
	isInstalled := strings.Contains(filepath.ToSlash(name), ".terraform/")
	if name == "" || isInstalled || !fsx.Within(l.top, fsx.Resolve(at.file)) || l.read(at.file) == nil {
		return l.orAnywhere(place{})
	}
	return at
}

// orAnywhere returns a place if one was found, and otherwise the start of a file of the root module.
// If the root is gone, that is the lock which it had.
func (l *locator) orAnywhere(found place) place {
	if found != (place{}) {
		return found
	}
	names := []string{lockfile.Name}
	entries, _ := os.ReadDir(l.dir)
	for _, entry := range entries {
		if ext := filepath.Ext(strings.TrimSuffix(entry.Name(), ".json")); ext == ".tf" || ext == ".tofu" {
			names = append(names, entry.Name())
		}
	}
	for _, name := range append(names, lockfile.ModulesName) {
		if file := filepath.Join(l.dir, name); l.read(file) != nil {
			return place{file: file, line: 1}
		}
	}
	return place{file: filepath.Join(l.dir, lockfile.Name), line: 1}
}
