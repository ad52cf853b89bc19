// Package named checks the providers that a job's options name, as in
// -upgrade=hashicorp/aws, so that a misspelt name does not pass unnoticed.
package named

import (
	"fmt"
	"sync"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// Providers notes which names the roots of one job need. It is safe for concurrent use.
type Providers struct {
	// ManyRoots lets a root pass over a name that it does not need, since another
	// root may. The job then ends with [Providers.CheckAllNeeded].
	ManyRoots bool

	needed sync.Map // The keys are names, as they were written.
}

// Parse returns the addresses of those names that a root's request covers.
func (p *Providers) Parse(names []string, dialect provider.Dialect, req install.Request) ([]provider.Addr, error) {
	covered := req.Requirements.Addrs()
	if req.KeepUnused {
		covered = append(covered, req.Lock.Addrs()...)
	}
	isCovered := lists.Set(covered)
	var addrs, missing []provider.Addr
	for _, name := range names {
		addr, err := provider.ParseAddr(name, dialect)
		if err != nil {
			return nil, err
		}
		if isCovered[addr] {
			addrs = append(addrs, addr)
			p.needed.Store(name, struct{}{})
		} else {
			missing = append(missing, addr)
		}
	}
	if len(missing) > 0 && !p.ManyRoots {
		return nil, fmt.Errorf("%s: %w; it requires: %s", text.Join(missing), install.ErrNotRequired, text.Join(covered))
	}
	return addrs, nil
}

// CheckAllNeeded fails for the first of the names that no root needed.
func (p *Providers) CheckAllNeeded(names []string) error {
	for _, name := range names {
		if _, ok := p.needed.Load(name); !ok {
			return fmt.Errorf("%s: %w, in any of the root modules; check its spelling", text.Line(name), install.ErrNotRequired)
		}
	}
	return nil
}
