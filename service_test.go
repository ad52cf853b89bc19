package tfdeps_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// A clientCall is some work for a Client, in the root module dir if it needs one.
type clientCall func(ctx context.Context, c *tfdeps.Client, dir string) error

var downloadKinds = []registrytest.Kind{registrytest.KindArchive, registrytest.KindModuleArchive}

var foreignPlatform = []provider.Platform{{OS: "windows", Arch: "amd64"}}

var clientCalls = map[string]clientCall{
	"init": func(ctx context.Context, c *tfdeps.Client, dir string) error {
		_, err := c.Init(ctx, dir, tfdeps.InitOptions{})
		return err
	},
	"lock": func(ctx context.Context, c *tfdeps.Client, dir string) error {
		_, err := c.Lock(ctx, dir, tfdeps.LockOptions{Platforms: foreignPlatform})
		return err
	},
	"mirror": func(ctx context.Context, c *tfdeps.Client, dir string) error {
		opts := tfdeps.MirrorOptions{Platforms: foreignPlatform}
		_, err := c.Mirror(ctx, filepath.Join(dir, "out"), []string{dir}, opts)
		return err
	},
	"provider": func(ctx context.Context, c *tfdeps.Client, dir string) error {
		_, err := c.Provider(ctx, "acme/widget", "", tfdeps.ProviderOptions{Dir: dir})
		return err
	},
	"module": func(ctx context.Context, c *tfdeps.Client, dir string) error {
		_, err := c.Module(ctx, "acme/net/aws", "", tfdeps.ModuleOptions{Dir: dir})
		return err
	},
}

// A waitLog is closed once a job logs that it waits for another's download.
type waitLog chan struct{}

func (w waitLog) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("in flight")) {
		close(w)
	}
	return len(line), nil
}

// overlap runs two calls, and holds the first one's download until the second waits for it. It
// then cancels the call with that name, if any. It returns their errors and who downloaded.
func overlap(s *site, config, first, second, cancelled string) (errs map[string]error, started []provider.Event) {
	arrived, open := make(chan struct{}, 2), make(chan struct{})
	s.registry.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if slices.Contains(downloadKinds, registrytest.KindOf(req)) {
				arrived <- struct{}{}
				<-open
			}
			next.ServeHTTP(w, req)
		})
	})
	waiting := make(waitLog)
	s.opts.Logger = slog.New(slog.NewTextHandler(waiting, &slog.HandlerOptions{Level: slog.LevelDebug}))
	events := make(chan provider.Event, 2)
	s.opts.Progress = func(e provider.Event) {
		if e.Kind == provider.DownloadStarted || e.Kind == provider.ModuleStarted {
			events <- e
		}
	}
	temp := s.TempDir()
	s.opts.Env = []string{"TMPDIR=" + temp, "TMP=" + temp}
	client := s.client()

	done, cancel := map[string]chan error{}, map[string]context.CancelFunc{}
	start := func(name, call string, until <-chan struct{}) {
		ctx, stop := context.WithCancel(tfdeps.WithCall(s.Context(), name))
		result := make(chan error, 1)
		done[name], cancel[name] = result, stop
		dir := s.root(name, config)
		go func() { result <- clientCalls[call](ctx, client, dir) }()
		select {
		case <-until:
		case err := <-result:
			close(open)
			s.Fatalf("the %s call ended early: %v", name, err)
		}
	}
	start("first", first, arrived)
	start("second", second, waiting)
	errs = map[string]error{}
	if cancelled != "" {
		cancel[cancelled]()
		errs[cancelled] = <-done[cancelled]
		delete(done, cancelled)
	}
	close(open)
	for name, result := range done {
		errs[name] = <-result
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		s.Errorf("the calls left %v behind", left)
	}
	for len(events) > 0 {
		started = append(started, <-events)
	}
	return errs, started
}

var overlaps = []struct{ config, first, second string }{
	{needsWidget, "init", "provider"},
	{needsWidget, "lock", "mirror"},
	{needsWidget, "mirror", "lock"},
	{needsNet, "init", "module"},
}

func TestConcurrentCallsShareADownload(t *testing.T) {
	for _, o := range overlaps {
		for _, hasStore := range []bool{true, false} {
			t.Run(fmt.Sprint(o.first, " ", o.second, " ", hasStore), func(t *testing.T) {
				s := newSite(t)
				if !hasStore {
					s.opts.CacheDir = ""
				}
				errs, started := overlap(s, o.config, o.first, o.second, "")
				s.ok(errs["first"])
				s.ok(errs["second"])
				if log := s.registry.Requests().Only(downloadKinds...); len(log) != 1 {
					t.Errorf("there were %d downloads", len(log))
				}
				root := filepath.Join(s.opts.Dir, "first")
				if len(started) != 1 || started[0].Call != "first" || started[0].Root != root {
					t.Errorf("the events were %+v", started)
				}
			})
		}
	}
}

func TestCancellingOneCallFailsNoOther(t *testing.T) {
	for _, o := range overlaps {
		for cancelled, other := range map[string]string{"first": "second", "second": "first"} {
			t.Run(fmt.Sprint(o.first, " ", o.second, " ", cancelled), func(t *testing.T) {
				s := newSite(t)
				errs, _ := overlap(s, o.config, o.first, o.second, cancelled)
				s.fails(errs[cancelled], context.Canceled)
				s.ok(errs[other])
			})
		}
	}
}

func TestUnnamedCallsAreNumbered(t *testing.T) {
	s := newSite(t)
	var calls []string
	s.opts.Progress = func(e provider.Event) { calls = append(calls, e.Call) }
	client := s.client()
	for _, call := range []string{"provider", "module"} {
		s.ok(clientCalls[call](t.Context(), client, t.TempDir()))
	}
	if calls = slices.Compact(calls); !slices.Equal(calls, []string{"#1", "#2"}) {
		t.Errorf("the calls were %q", calls)
	}
}
