package serve

import (
	"container/list"
	"sync"
)

// recentBudget is roughly how many bytes one recent holds.
const recentBudget = 12 << 20

// recent is a map that drops what was used least recently to stay within its
// budget. The zero value works.
type recent[K comparable, V any] struct {
	mu    sync.Mutex
	items map[K]*list.Element
	order list.List
	size  int
}

type recentItem[K comparable, V any] struct {
	key   K
	value V
	size  int
}

func (r *recent[K, V]) get(key K) (value V, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, ok := r.items[key]
	if !ok {
		return value, false
	}
	r.order.MoveToFront(e)
	return e.Value.(recentItem[K, V]).value, true
}

// put keeps a value that refers to size bytes.
func (r *recent[K, V]) put(key K, value V, size int) {
	const overhead = 2 << 10 // the item, and the longest of keys
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(key)
	if r.items == nil {
		r.items = map[K]*list.Element{}
	}
	r.items[key] = r.order.PushFront(recentItem[K, V]{key, value, size + overhead})
	r.size += size + overhead
	for r.size > recentBudget && r.order.Len() > 1 {
		r.drop(r.order.Back().Value.(recentItem[K, V]).key)
	}
}

func (r *recent[K, V]) forget(key K) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(key)
}

func (r *recent[K, V]) drop(key K) {
	if e, ok := r.items[key]; ok {
		r.size -= r.order.Remove(e).(recentItem[K, V]).size
		delete(r.items, key)
	}
}
