// Package turns bounds how much work runs at once.
package turns

import (
	"context"
	"sync"
)

// A Gate lets a fixed number of goroutines work at once. Make one with [NewGate].
type Gate chan struct{}

// NewGate returns a gate for n goroutines.
func NewGate(n int) Gate { return make(Gate, n) }

// Enter waits for a turn, which lasts until leave is called.
func (g Gate) Enter(ctx context.Context) (leave func(), err error) {
	select {
	case g <- struct{}{}:
		return func() { <-g }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// PerHost keeps a [Gate] for each host, so that a silent host holds up no other.
// It remembers only the hosts that are in use.
type PerHost struct {
	// Limit is the size of each gate. Set it before the first use.
	Limit int

	mu    sync.Mutex
	hosts map[string]*hostGate
}

type hostGate struct {
	Gate
	users int // This counts those who wait too.
}

// Enter is like [Gate.Enter], for the gate of one host.
func (p *PerHost) Enter(ctx context.Context, host string) (leave func(), err error) {
	gate := p.join(host)
	leaveGate, err := gate.Enter(ctx)
	if err != nil {
		p.part(host)
		return nil, err
	}
	return func() {
		leaveGate()
		p.part(host)
	}, nil
}

func (p *PerHost) join(host string) Gate {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hosts == nil {
		p.hosts = map[string]*hostGate{}
	}
	if p.hosts[host] == nil {
		p.hosts[host] = &hostGate{Gate: NewGate(p.Limit)}
	}
	p.hosts[host].users++
	return p.hosts[host].Gate
}

func (p *PerHost) part(host string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hosts[host].users--
	if p.hosts[host].users == 0 {
		delete(p.hosts, host)
	}
}

// ampleFiles is the limit on open files for which the defaults are chosen.
const ampleFiles = 1024

// WithinFileLimit returns n, which is a default for how many things that hold
// files open may run at once. If this process may open few files, it returns
// less in proportion.
func WithinFileLimit(n int) int {
	return max(1, n*int(min(fileLimit(), ampleFiles))/ampleFiles)
}
