package serve

import "testing"

func TestRecentStaysWithinItsBudget(t *testing.T) {
	var r recent[int, int]
	for i := range 100_000 {
		r.put(i, i, i%3*1000)
		r.get(0)
	}
	_, keptUsed := r.get(0)
	_, keptUnused := r.get(1)
	if !keptUsed || keptUnused || r.size > recentBudget || len(r.items) != r.order.Len() || len(r.items) > 6000 {
		t.Errorf("used kept: %t, unused kept: %t, %d items of size %d", keptUsed, keptUnused, len(r.items), r.size)
	}
}
