// Package flight lets jobs that run at the same time share a download.
//
// Jobs that want the same thing take turns. A job that has downloaded it leaves a copy
// if other jobs are waiting, and they use that. A job that fails or is cancelled leaves
// nothing, so the next one downloads for itself, and no job gets another's error.
package flight

import (
	"context"
	"log/slog"
	"sync"

	"github.com/tfdeps/tfdeps/internal/fsx"
)

// A Table holds the downloads that are in flight. K names one, and V describes a
// copy of it. The zero value is empty, and it is safe for concurrent use.
type Table[K comparable, V any] struct {
	mu     sync.Mutex
	queues map[K]*queue[V]
}

// A queue holds those who want one download. Table.mu guards its members.
type queue[V any] struct {
	busy    chan struct{} // It is full during a turn.
	members map[*member[V]]bool
}

type member[V any] struct {
	job  *Job
	copy *sharedCopy[V]
}

// A sharedCopy lasts until the last member that it was left for has gone.
type sharedCopy[V any] struct {
	value  V
	users  int
	remove func()
}

// A Job stands for one job. Its own downloads are shared by other means.
type Job struct {
	// TempDir is where the job leaves copies.
	TempDir string
	Logger  *slog.Logger
}

// A Turn is the sole right to one download. A nil Turn shares nothing.
type Turn[V any] struct {
	mu     *sync.Mutex
	queue  *queue[V]
	member *member[V]
}

// Enter waits for the job's turn at a download. The caller must call leave.
func (t *Table[K, V]) Enter(ctx context.Context, key K, job *Job) (turn *Turn[V], leave func(), err error) {
	m := &member[V]{job: job}
	q := t.join(key, m)
	if len(q.busy) > 0 {
		job.Logger.DebugContext(ctx, "waiting for a download that is in flight")
	}
	select {
	case q.busy <- struct{}{}:
		leave = func() {
			t.quit(key, m)
			<-q.busy
		}
		return &Turn[V]{mu: &t.mu, queue: q, member: m}, leave, nil
	case <-ctx.Done():
		t.quit(key, m)
		return nil, nil, ctx.Err()
	}
}

func (t *Table[K, V]) join(key K, m *member[V]) *queue[V] {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues == nil {
		t.queues = map[K]*queue[V]{}
	}
	q := t.queues[key]
	if q == nil {
		q = &queue[V]{busy: make(chan struct{}, 1), members: map[*member[V]]bool{}}
		t.queues[key] = q
	}
	q.members[m] = true
	return q
}

func (t *Table[K, V]) quit(key K, m *member[V]) {
	t.mu.Lock()
	q := t.queues[key]
	delete(q.members, m)
	if len(q.members) == 0 {
		delete(t.queues, key)
	}
	wasLastUser := false
	if m.copy != nil {
		m.copy.users--
		wasLastUser = m.copy.users == 0
	}
	t.mu.Unlock()
	if wasLastUser {
		m.copy.remove()
	}
}

// Copy returns what another job downloaded while this one waited. It lasts until the turn ends.
func (t *Turn[V]) Copy() (value V, ok bool) {
	if t == nil {
		return value, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.member.copy == nil {
		return value, false
	}
	return t.member.copy.value, true
}

// Share leaves a copy for the other jobs that are waiting, if there are any. It calls
// fill to make the copy in an empty folder. If that fails, they download for themselves.
func (t *Turn[V]) Share(fill func(dir string) (V, error)) {
	if t == nil || t.give(nil) == 0 {
		return
	}
	dir, remove, err := fsx.Stage(t.member.job.TempDir)
	if err != nil {
		return
	}
	value, err := fill(dir)
	if err != nil || t.give(&sharedCopy[V]{value: value, remove: remove}) == 0 {
		remove()
	}
}

// give counts the other jobs' members that have no copy, and gives them c unless it is nil.
func (t *Turn[V]) give(c *sharedCopy[V]) (waiting int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for m := range t.queue.members {
		if m.job == t.member.job || m.copy != nil {
			continue
		}
		waiting++
		if c != nil {
			m.copy = c
			c.users++
		}
	}
	return waiting
}
