package turns

import (
	"context"
	"io"
	"sync"
	"time"
)

// A large package still has to be unpacked when its last byte has come. So it gets
// the link first, and the small ones come while it is being unpacked.
const (
	// A download of this size is large. It goes before those of under a quarter of its size.
	largeDownload = 64 << 20
	sizeRatio     = 4
	// longestYield is how long a download is held back in all. It is well below the
	// time after which servers drop a connection that is not read.
	longestYield = 10 * time.Second
)

// LargestFirst holds small downloads back while much larger ones run. The zero value is ready.
type LargestFirst struct {
	mu    sync.Mutex
	large map[chan struct{}]int64 // Each channel is closed when the download of that size ends.
}

// Join returns a reader of body that takes its turn. The size is -1 if it is not known.
// The download ends when body does, or else when leave is called.
func (l *LargestFirst) Join(ctx context.Context, body io.Reader, size int64) (r io.Reader, leave func()) {
	if size < 0 {
		return body, func() {}
	}
	y := &yielding{body: body, ctx: ctx, group: l, size: size, patience: longestYield, leave: func() {}}
	if size >= largeDownload {
		y.leave = l.addLarge(size)
	}
	return y, y.leave
}

func (l *LargestFirst) addLarge(size int64) (remove func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.large == nil {
		l.large = map[chan struct{}]int64{}
	}
	ended := make(chan struct{})
	l.large[ended] = size
	return sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.large, ended)
		close(ended)
	})
}

// ahead returns the channel of a download that goes before one of that size, or nil.
func (l *LargestFirst) ahead(size int64) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ended, other := range l.large {
		if other/sizeRatio > size {
			return ended
		}
	}
	return nil
}

type yielding struct {
	body     io.Reader
	ctx      context.Context
	group    *LargestFirst
	size     int64
	patience time.Duration // It may still be held back for so long.
	leave    func()
}

func (y *yielding) Read(p []byte) (int, error) {
	for y.patience > 0 {
		ended := y.group.ahead(y.size)
		if ended == nil {
			break
		}
		start := time.Now()
		select {
		case <-ended:
		case <-time.After(y.patience):
		case <-y.ctx.Done():
			return 0, y.ctx.Err()
		}
		y.patience -= time.Since(start)
	}
	n, err := y.body.Read(p)
	if err != nil {
		y.leave()
	}
	return n, err
}
