package install_test

import (
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestKeepOthers(t *testing.T) {
	w := newWorld(t)
	gadget, unused := widget, widget
	gadget.Type = "gadget"
	unused.Type = "unused"
	w.publish(registrytest.Release{Addr: gadget.String(), Version: "2.0.0"})

	// An ordinary install would add the zh hashes to widget's entry, and remove the unused one.
	req := request(w.h1(linux))
	req.Requirements = append(req.Requirements, provider.Requirement{Addr: gadget})
	req.Lock.Providers[gadget] = lockfile.Entry{Version: v1}
	req.Lock.Providers[unused] = lockfile.Entry{Version: v1, Hashes: hashes.Set{"h1:x"}}
	req.UpgradeOnly = []provider.Addr{gadget}
	req.KeepOthers = true
	result, err := w.job().Install(t.Context(), t.TempDir(), req)
	w.check(err)

	if got := result.Lock.Providers[gadget].Version; got.Major != 2 {
		t.Errorf("gadget is at %s", got)
	}
	for _, addr := range []provider.Addr{widget, unused} {
		if got := result.Lock.Providers[addr]; !reflect.DeepEqual(got, req.Lock.Providers[addr]) {
			t.Errorf("the entry of %s became %+v", addr, got)
		}
	}
	want := "The entries of " + unused.String() + ", " + widget.String() + " are left as they were, " +
		"since they were not to be upgraded. Install again with no upgrade to bring them up to date."
	if len(result.Removed) > 0 || !slices.Equal(result.Warnings, []string{want}) {
		t.Errorf("removed %v, with the warnings %q", result.Removed, result.Warnings)
	}
}

func TestTempDirHoldsPackagesUntilClose(t *testing.T) {
	w := newWorld(t)
	w.opts.Cache = nil
	w.opts.TempDir = t.TempDir()
	isUsed := func() bool {
		entries, err := os.ReadDir(w.opts.TempDir)
		w.check(err)
		return len(entries) > 0
	}
	in := w.job()
	_, err := in.Install(t.Context(), t.TempDir(), request())
	w.check(err)
	if !isUsed() {
		t.Error("the package was kept elsewhere")
	}
	w.check(in.Close())
	if isUsed() {
		t.Error("Close left files")
	}
}
