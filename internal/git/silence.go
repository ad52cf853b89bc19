package git

import (
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/proc"
)

// Git has no setting that bounds a server's silence on every transport, so a
// listener looks for signs of life. There are two: whatever git prints, which
// includes its progress and the steps of each HTTP request, and on Linux any byte
// that git or its ssh reads or writes. Neither shows an HTTP body that arrives
// slowly. There git's own http.lowSpeedTime applies, and the listener stands back.

// traceHTTP makes git print the steps and headers of its HTTP requests. They are not kept.
var traceHTTP = []string{"GIT_TRACE_CURL=2", "GIT_TRACE_CURL_NO_DATA=1", "GIT_TRACE_BARE=0"}

var (
	traceLine    = lazyregexp.New(`^\d\d:\d\d:\d\d\.\d{6} (?:\S+:\d+ +)?(.*)`)
	statusHeader = lazyregexp.New(`^<= Recv header: HTTP/\S+ (\d+)`)
	progressLine = lazyregexp.New(`\r$|, done\.\s*$|, completed with \d+ local|^remote: Total |^Cloning into `)
)

// lowSpeedTime returns the setting that bounds silence within an HTTP body.
func lowSpeedTime(patience time.Duration) string {
	return fmt.Sprintf("http.lowSpeedTime=%d", int64(math.Ceil(patience.Seconds())))
}

// A listener follows one run of git that talks to a server.
type listener struct {
	// patience is how long the server may be silent.
	patience time.Duration
	// loginTime is how long git may take to find a password, which someone may be typing.
	loginTime time.Duration

	mu        sync.Mutex
	heard     bool // Git has printed something since the last look.
	inBody    bool // An HTTP reply's headers have come, and its body is arriving.
	loggingIn bool // The server has asked for credentials, and git has yet to send any.
}

// hear takes a line of git's messages, and reports whether it is worth showing to the user.
func (l *listener) hear(line string) (keep bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heard = true
	trace := traceLine.FindStringSubmatch(line)
	if trace == nil {
		return !progressLine.MatchString(line)
	}
	step := trace[1]
	l.inBody = strings.HasPrefix(step, "<= Recv header")
	if status := statusHeader.FindStringSubmatch(step); status != nil {
		l.loggingIn = status[1] == "401"
	}
	if strings.HasPrefix(step, "=> Send header") {
		l.loggingIn = false
	}
	return false
}

// Write takes git's output for a sign of life, and drops it.
func (l *listener) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heard, l.inBody = true, false
	return len(p), nil
}

// look reports whether git has shown life since the last call, and how long it may show none.
func (l *listener) look() (alive bool, allowed time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	heard := l.heard
	l.heard = false
	if l.loggingIn {
		return heard, l.loginTime
	}
	return heard || l.inBody, l.patience
}

// watch returns an error once git has been silent for too long, or nil when ctx ends.
func (l *listener) watch(ctx context.Context, pid int) error {
	// Counting looks, and not time, keeps a suspended machine from passing for a silent server.
	interval := max(min(l.patience/4, time.Second), time.Millisecond)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var traffic uint64
	var silent time.Duration
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		alive, allowed := l.look()
		latest := proc.Traffic(pid)
		silent += interval
		if alive || latest != traffic {
			silent = 0
		}
		traffic = latest
		if silent >= allowed {
			return silenceError(allowed)
		}
	}
}

func silenceError(waited time.Duration) error {
	return fmt.Errorf("git %w: nothing came from the server, or from git's credential helper, for %s; "+
		"check the address and the network, or allow more seconds with TF_REGISTRY_CLIENT_TIMEOUT",
		proc.ErrTimeout, waited)
}
