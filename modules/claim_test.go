package modules_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/requirements"
)

func TestOneFolderByManyPathsIsInstalledOnce(t *testing.T) {
	w := newWorld(t)
	source := w.publish("/files/a.zip", zipOf(t, says("a")))
	dir := w.root(call("m", source), call("local", "./local"))
	write(t, dir, files{"local/main.tf": call("inner", source)})
	alias := filepath.Join(t.TempDir(), "alias")
	must(t, os.Symlink(dir, alias))
	in := modules.New(w.opts)
	defer in.Close()

	var group errgroup.Group
	var fetched atomic.Int32
	var roots []*modules.Root
	paths := []string{dir, alias, dir, alias}
	for _, path := range paths { // Each sees an empty data directory.
		root, err := in.Open(path, modules.RootOptions{})
		must(t, err)
		roots = append(roots, root)
	}
	for i, root := range roots {
		group.Go(func() error {
			_, loadErr := requirements.Load(t.Context(), paths[i], requirements.Options{Resolver: root})
			result, err := root.Finish()
			for _, m := range result.Modules {
				if m.Fetched {
					fetched.Add(1)
				}
			}
			return errors.Join(loadErr, err)
		})
	}
	must(t, group.Wait())
	if n := fetched.Load(); n != 2 {
		t.Errorf("two calls were installed %d times", n)
	}
	wantInstalled(t, dir, "local.inner/main.tf", "# a")
	wantAbsent(t, filepath.Join(slots(dir), ".tfdeps-lock"))
}

func TestOnlyRemoteCallsThatInstallWaitTheirTurn(t *testing.T) {
	w := newWorld(t)
	remote := requirements.Call{Key: "m", Source: w.publish("/files/a.zip", zipOf(t, says("a")))}
	dir := w.root()
	write(t, dir, files{"local/main.tf": ""})
	in := modules.New(w.opts)
	defer in.Close()
	resolve := func(ctx context.Context, opts modules.RootOptions, c requirements.Call) error {
		root, err := in.Open(dir, opts)
		must(t, err)
		_, err = root.Resolve(ctx, c)
		return err
	}
	must(t, resolve(t.Context(), modules.RootOptions{}, remote))
	must(t, resolve(t.Context(), modules.RootOptions{NoWrite: true}, remote))
	must(t, resolve(t.Context(), modules.RootOptions{}, requirements.Call{Key: "local", Source: "./local"}))

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := resolve(ctx, modules.RootOptions{}, remote); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a wait that only the context ends", err)
	}
}
