package inventory

import (
	"context"
	"sync"

	"github.com/tfdeps/tfdeps/internal/engine/config"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// A call is a module block that the configuration has.
type call struct {
	config.ModuleCall
	// unread says why the module's files could not be had. It is nil if they were read.
	unread error
}

// A lenientResolver notes every call. It passes over a remote module whose files cannot be had,
// so that the rest of the configuration is still read.
type lenientResolver struct {
	next    requirements.Resolver
	dialect provider.Dialect

	mu    sync.Mutex
	calls map[string]call
}

func (l *lenientResolver) around(next requirements.Resolver) requirements.Resolver {
	l.next = next
	return l
}

// Resolve implements [requirements.Resolver].
func (l *lenientResolver) Resolve(ctx context.Context, c requirements.Call) (requirements.Resolved, error) {
	addr, err := modaddr.Parse(c.Source, l.dialect)
	if err != nil {
		return requirements.Resolved{}, err
	}
	resolved, err := l.next.Resolve(ctx, c)
	shown := modules.Call{
		Key: c.Key, Source: addr.Redacted(), Constraint: c.Version, Version: resolved.Version,
		File: c.File, Line: c.Line,
	}
	l.mu.Lock()
	l.calls[c.Key] = call{config.ModuleCall{Call: shown, Addr: addr, Dir: resolved.Dir}, err}
	l.mu.Unlock()
	if err == nil || addr.Kind == modaddr.Local || ctx.Err() != nil {
		return resolved, err
	}
	return requirements.Resolved{Unread: true}, nil
}
