package serve

import (
	"context"
	"errors"
	"time"

	"github.com/tfdeps/tfdeps/provider"
)

const (
	// defaultPatience is well below the ten seconds after which the real clients give up.
	defaultPatience = 5 * time.Second
	// pause is how long the folder answers alone after the source has failed.
	pause = 10 * time.Second
	// lookupTimeout frees the slot of a lookup that never ends.
	lookupTimeout = 2 * time.Minute
)

var errSlow = errors.New("the source is slow to answer")

// lookups remembers one kind of the source's answers for a time.
type lookups[K comparable, V interface{ size() int }] struct {
	flights *flights[K, V]
	answers recent[K, answer[V]]
}

type answer[V any] struct {
	value V
	err   error
	at    time.Time
}

// A need says what a request will settle for.
type need struct {
	// maxAge is that of the oldest answer that will do.
	maxAge time.Duration
	// optional says that the folder has something to offer without the source.
	optional bool
}

// cached returns a remembered answer that meets n. A recent failure does so only
// for a request that can do without; any other tries the source again.
func (l *lookups[K, V]) cached(key K, n need) (answer[V], bool) {
	a, ok := l.answers.get(key)
	if a.err != nil && !errors.Is(a.err, provider.ErrNotFound) {
		return a, n.optional && time.Since(a.at) < min(pause, n.maxAge)
	}
	return a, ok && time.Since(a.at) < n.maxAge
}

func (l *lookups[K, V]) get(ctx context.Context, key K, n need, ask func(context.Context) (V, error)) (V, error) {
	if a, ok := l.cached(key, n); ok {
		return a.value, a.err
	}
	value, err := l.flights.do(ctx, key, func(ctx context.Context) (V, error) {
		if a, ok := l.cached(key, need{maxAge: n.maxAge}); ok { // another flight has just landed
			return a.value, a.err
		}
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		value, err := ask(ctx)
		l.remember(key, value, err)
		return value, err
	})
	if errors.Is(err, errSlow) {
		if _, landed := l.cached(key, n); !landed {
			l.remember(key, value, err)
		}
	}
	return value, err
}

func (l *lookups[K, V]) remember(key K, value V, err error) {
	size := value.size()
	if err != nil {
		size += 2 * len(err.Error())
	}
	l.answers.put(key, answer[V]{value, err, time.Now()}, size)
}
