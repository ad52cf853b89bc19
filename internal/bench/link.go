package main

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	linkLatency = 30 * time.Millisecond
	linkRate    = 100 * megabyte // a second, for all replies together
	cappedRate  = 25 * megabyte  // a second, for each connection of a capped link

	// linkSlack is how much lost time a sender may make up, since sleeps overshoot.
	linkSlack = 5 * time.Millisecond

	megabyte = 1_000_000
)

// A shape is what the link is like during one row.
type shape int32

const (
	usualLink    shape = iota
	cappedLink         // Each connection is limited too, as by a CDN.
	unshapedLink       // Loopback is left as it is.
)

// A link makes loopback behave like a fast connection to a distant registry.
type link struct {
	shape atomic.Int32
	all   pacer
}

func newLink() *link { return &link{all: pacer{rate: linkRate}} }

func (l *link) slow(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		current := shape(l.shape.Load())
		if current == unshapedLink {
			next.ServeHTTP(w, req)
			return
		}
		time.Sleep(linkLatency)
		pacers := []*pacer{&l.all}
		if current == cappedLink {
			// The origin speaks HTTP/1.1, so a connection carries one reply at a time.
			pacers = append(pacers, &pacer{rate: cappedRate})
		}
		next.ServeHTTP(pacedWriter{w, pacers}, req)
	})
}

// A pacer lets bytes through at a fixed rate.
type pacer struct {
	rate time.Duration // This is a number of bytes a second.
	mu   sync.Mutex
	free time.Time // when all that was queued has been sent
}

// queue takes the pacer for n bytes, and returns when they are through.
func (p *pacer) queue(now time.Time, n int) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if earliest := now.Add(-linkSlack); p.free.Before(earliest) {
		p.free = earliest
	}
	p.free = p.free.Add(time.Duration(n) * time.Second / p.rate)
	return p.free
}

type pacedWriter struct {
	http.ResponseWriter
	pacers []*pacer
}

func (w pacedWriter) Write(p []byte) (int, error) {
	for _, pacer := range w.pacers {
		time.Sleep(time.Until(pacer.queue(time.Now(), len(p))))
	}
	return w.ResponseWriter.Write(p)
}
