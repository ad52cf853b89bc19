package schema

import (
	"context"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/schemastore"
	"github.com/tfdeps/tfdeps/provider"
)

// An answer is the real tool's document for one provider.
type answer struct {
	document []byte
	// asked says that the real tool was run for it, and not the store read.
	asked bool
	// notKept says why a new answer could not be written to the store.
	notKept error
}

// answerFor takes a provider's answer from the store, or else from the real tool.
func (r *run) answerFor(ctx context.Context, addr provider.Addr) (answer, error) {
	s, isPackage := r.selected[addr]
	if isPackage {
		if document := r.keptForLock(s); document != nil {
			return answer{document: document}, nil
		}
	}

	scratch, err := r.newScratch(addr)
	if err != nil {
		return answer{}, err
	}
	defer scratch.remove()
	switch {
	case isPackage:
		h1, err := scratch.install(ctx, s)
		if err != nil {
			return answer{}, err
		}
		return r.askOnce(ctx, scratch, r.key(s.Ref(r.root.Platform), h1))
	case addr.IsBuiltin():
		// This provider is part of the tool, so it has the tool's version and no hash.
		ref := provider.Ref{Addr: addr, Version: r.release.Version, Platform: r.root.Platform}
		return r.askOnce(ctx, scratch, r.key(ref, "builtin"))
	default:
		// A development build can change at any time, so its answer is never kept.
		return scratch.ask(ctx)
	}
}

func (r *run) key(ref provider.Ref, h1 hashes.Hash) schemastore.Key {
	return schemastore.Key{Scope: r.Scope, Ref: ref, H1: h1, Tool: r.release.Dialect, ToolVersion: r.release.Version}
}

// keptForLock returns the kept answer of a package whose h1 is in the lock, or
// nil. It needs none of the package's files. If a policy must see who signed the
// package, it returns nil, so that the installer judges that first.
func (r *run) keptForLock(s install.Selection) []byte {
	if r.store == nil || r.Pool.NeedsEvidence(r.root.Settings) {
		return nil
	}
	for _, h1 := range s.Locked.Only(hashes.H1) {
		if document := r.store.Get(r.key(s.Ref(r.root.Platform), h1)); document != nil {
			return document
		}
	}
	return nil
}

// askOnce asks the real tool unless the store has the answer. Processes that want
// the same answer at the same time wait for the first.
func (r *run) askOnce(ctx context.Context, scratch *scratchRoot, key schemastore.Key) (answer, error) {
	if r.store == nil {
		return scratch.ask(ctx)
	}
	// A read-only store cannot be locked. It is still read, and gets nothing new.
	release, err := r.store.Reserve(ctx, key)
	reserved := err == nil
	if reserved {
		defer release()
	}
	if document := r.store.Get(key); document != nil {
		return answer{document: document}, nil
	}
	a, err := scratch.ask(ctx)
	if err == nil && reserved {
		a.notKept = r.store.Put(key, a.document)
	}
	return a, err
}
