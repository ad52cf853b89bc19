package main

import (
	"net/http"
	"sync"
	"time"
)

const (
	linkLatency = 30 * time.Millisecond
	linkRate    = 100 * megabyte // a second, for all replies together

	// linkSlack is how much lost time a sender may make up, since sleeps overshoot.
	linkSlack = 5 * time.Millisecond

	megabyte = 1_000_000
)

// A link makes loopback behave like a fast connection to a distant registry.
type link struct {
	mu   sync.Mutex
	free time.Time // when all that was queued has been sent
}

func (l *link) slow(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		time.Sleep(linkLatency)
		next.ServeHTTP(pacedWriter{w, l}, req)
	})
}

// queue takes the link for n bytes, and returns when they are through.
func (l *link) queue(now time.Time, n int) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if earliest := now.Add(-linkSlack); l.free.Before(earliest) {
		l.free = earliest
	}
	l.free = l.free.Add(time.Duration(n) * time.Second / linkRate)
	return l.free
}

type pacedWriter struct {
	http.ResponseWriter
	link *link
}

func (w pacedWriter) Write(p []byte) (int, error) {
	time.Sleep(time.Until(w.link.queue(time.Now(), len(p))))
	return w.ResponseWriter.Write(p)
}
