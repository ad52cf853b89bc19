package verify

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/provider"
)

const (
	// memoryTime bounds how late a long-lived verifier notices that a key expired.
	memoryTime = time.Minute
	memorySize = 256
)

type digest = [sha256.Size]byte

// A memory holds at most memorySize recent successes, and starts afresh when full.
type memory[V any] struct {
	mu      sync.Mutex
	results *memo.Map[digest, V]
	count   int
}

func (m *memory[V]) get(ctx context.Context, key digest, work func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.results == nil || m.count >= memorySize {
		m.results, m.count = &memo.Map[digest, V]{TTL: memoryTime}, 0
	}
	results := m.results
	m.mu.Unlock()
	return results.Do(ctx, key, func() (V, error) {
		m.mu.Lock()
		m.count++
		m.mu.Unlock()
		return work()
	})
}

// signedDigest covers all that the check of a signature depends on.
func signedDigest(evidence provider.Evidence) digest {
	h := sha256.New()
	fmt.Fprintf(h, "%d:%s%d:%s", len(evidence.Sums), evidence.Sums, len(evidence.Signature), evidence.Signature)
	for _, k := range evidence.Keys {
		fmt.Fprintf(h, "%d:%s%d:%s", len(k.Armor), k.Armor, len(k.TrustSignature), k.TrustSignature)
	}
	return digest(h.Sum(nil))
}
