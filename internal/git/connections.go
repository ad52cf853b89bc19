package git

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
)

const (
	// connectionsPerHost is below the ten handshakes that OpenSSH admits at once by default.
	connectionsPerHost = 8
	// reconnections is how often a command is repeated after the server dropped it.
	reconnections = 5
	firstPause    = 200 * time.Millisecond
)

// sshHost matches the host in a remote such as "ssh://git@HOST/path" or "git@HOST:path".
var sshHost = lazyregexp.New(`^(?:ssh|git|git\+ssh|ssh\+git)://(?:[^/@]*@)?([^/]+)` +
	`|^(?:[^/@:]*@)?([^/:]+):/?[^/]`)

// Connect is like Run, for a command that talks to a server. It is stopped if the
// server falls silent, so it should be asked to print its progress. It is repeated
// if the server drops the connection, as a busy one does.
func (f *Fetcher) Connect(ctx context.Context, repo Repo, args ...string) (string, error) {
	if f.admit != nil {
		if err := f.admit(repo.Remote); err != nil {
			return "", err
		}
	}
	if match := sshHost.FindStringSubmatch(repo.Remote); match != nil {
		leave, err := f.hosts.Enter(ctx, strings.ToLower(match[1]+match[2]))
		if err != nil {
			return "", err
		}
		defer leave()
	}
	for attempt := 0; ; attempt++ {
		out, err := f.runWithLogin(ctx, repo, args, manner{connects: true})
		failure, failed := errors.AsType[*Error](err)
		if !failed || !failure.dropped() || attempt == reconnections {
			return out, err
		}
		pause := firstPause << attempt
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(pause/2 + rand.N(pause)):
		}
	}
}
