package memo

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestWorkIsDoneOnce(t *testing.T) {
	var m Map[string, int32]
	var calls atomic.Int32
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			got, err := m.Do(t.Context(), "k", func() (int32, error) { return calls.Add(1), nil })
			if got != 1 || err != nil {
				t.Errorf("got %d, %v", got, err)
			}
		})
	}
	wg.Wait()
	m.Forget("k")
	if got, _ := m.Do(t.Context(), "k", func() (int32, error) { return calls.Add(1), nil }); got != 2 {
		t.Errorf("after Forget got %d", got)
	}
}

func TestAWaiterTakesOverFromACallerThatGaveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m Map[string, string]
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		go func() { _, _ = m.Do(ctx, "k", func() (string, error) { <-ctx.Done(); return "", ctx.Err() }) }()
		synctest.Wait()
		got, err := m.Do(t.Context(), "k", func() (string, error) { return "second", nil })
		if got != "second" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestWhatIsRemembered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			ttl, wait time.Duration
			err       error
			calls     int
		}{
			{0, time.Hour, nil, 1},
			{0, time.Hour, errors.ErrUnsupported, 1},
			{time.Minute, time.Second, nil, 1},
			{time.Minute, time.Hour, nil, 2},
			{time.Minute, 0, errors.ErrUnsupported, 2},
		} {
			m, calls := Map[int, int]{TTL: c.ttl}, 0
			for range 2 {
				_, _ = m.Do(t.Context(), 0, func() (int, error) { calls++; return 0, c.err })
				time.Sleep(c.wait)
			}
			if calls != c.calls {
				t.Errorf("%+v: %d calls", c, calls)
			}
		}
	})
}
