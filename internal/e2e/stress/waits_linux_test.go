package stress

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// startAfter runs tfdeps from a shell that first runs a command such as ulimit.
func (w *world) startAfter(setup, dir string, args ...string) *e2e.Process {
	w.Helper()
	return w.startProgram(dir, "/bin/sh", append([]string{"-c", setup + ` && exec "$0" "$@"`, e2e.Tfdeps(w)}, args...)...)
}

func TestFewOpenFiles(t *testing.T) {
	w := newWorld(t)
	var providers []string
	var calls string
	for i := range 24 {
		name := fmt.Sprint("p", i)
		providers = append(providers, name)
		w.Registry.MustPublish(registrytest.Release{Addr: "example.com/acme/" + name, Version: "1.0.0"})
		w.Registry.MustPublishModule(registrytest.Module{
			Addr: "example.com/acme/" + name + "/aws", Version: "1.0.0",
			Archive: registrytest.Archive{Files: map[string]string{"main.tf": "# " + name}},
		})
		calls += e2e.Calling(name, "example.com/acme/"+name+"/aws")
	}
	w.Write("roots/0/main.tf", requiring(providers...)+calls)
	for i := range 32 {
		w.Write(fmt.Sprintf("roots/%d/main.tf", i+1), requiring(providers[i%16:][:8]...))
	}
	const platforms = " -platform=linux_amd64 -platform=linux_arm64 -platform=darwin_arm64 -platform=windows_amd64"
	for _, c := range []struct{ dir, command, plugins string }{
		{"roots/0", "get", ""},
		{"roots/0", "lock -modules" + platforms, ""},
		{"roots/0", "init", w.Path("plugins")},
		{"roots/0", "mirror" + platforms + " " + w.Path("mirror"), ""},
		{"roots", "lock -recursive" + platforms, ""},
		{"roots", "init -recursive", ""},
		{"roots", "audit -recursive -fresh", ""},
	} {
		w.store, w.plugins = e2e.Folder(w, w.Dir), c.plugins
		// A failure to write the store is only a warning.
		out := w.startAfter("ulimit -n 256", w.Path(c.dir), strings.Fields(c.command)...).Succeeds()
		if strings.Contains(out, "too many open files") {
			t.Errorf("%s: %s", c.command, out)
		}
	}
}

func TestOneStoreForAGroup(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("NOT TESTED: only root can act as two users")
	}
	const group = 64000
	for _, ownersMask := range []string{"002", "022"} {
		t.Run("umask "+ownersMask, func(t *testing.T) {
			w := newWorld(t)
			w.Must(os.Mkdir(w.store, 0o777))
			w.Must(os.Chown(w.store, 0, group))
			w.Must(os.Chmod(w.store, os.ModeSetgid|0o775))
			as := func(user uint32, dir string, args ...string) *e2e.Process {
				w.user = &syscall.Credential{Uid: user, Gid: user, Groups: []uint32{group}}
				return w.startAfter("umask 002", dir, args...)
			}
			const owner, other = 64001, 64002
			first, second := w.root(), w.root()
			as(owner, first, "init", "-link=hardlink").Succeeds()
			if ownersMask == "022" { // Earlier releases made every package like this.
				w.Must(os.Chmod(filepath.Dir(w.stored(w.releases[0])), 0o755))
			}
			w.Must(os.WriteFile(binaryIn(slot(first, w.releases[0]), w.releases[0]), []byte("changed"), 0))

			as(other, second, "init").Succeeds()
			w.checkRoot(second)
			as(other, second, "cache", "verify").Succeeds()
			as(other, second, "cache", "prune", "-all").Succeeds()
			if ownersMask == "022" {
				as(owner, first, "cache", "prune").Succeeds()
			}
			if info := as(other, second, "cache", "info").Succeeds(); !strings.Contains(info, "0 packages") {
				t.Errorf("after pruning: %s", info)
			}
			w.checkTidy()

			open := w.holdArchives()
			defer open()
			w.Registry.ResetRequests()
			killed := as(owner, w.root(), "init")
			killed.Reaches(w.asked(registrytest.KindArchive, len(names)))
			killed.Signal(syscall.SIGKILL)
			killed.Wait()
			as(other, second, "cache", "prune").Succeeds()
			w.checkTidy()
		})
	}
}

// sink puts what dir holds in the lower layer of an overlay, as building an image does.
func (w *world) sink(dir string) {
	layers := w.mount().dir
	upper, work := e2e.Folder(w, layers), e2e.Folder(w, layers)
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,redirect_dir=off", dir, upper, work)
	if err := syscall.Mount("overlay", dir, "overlay", 0, options); err != nil {
		w.Skipf("NOT TESTED: cannot mount an overlay: %v", err)
	}
	w.Cleanup(func() { w.Must(syscall.Unmount(dir, syscall.MNT_DETACH)) })
}

func TestLowerLayerOfAnOverlay(t *testing.T) {
	for _, plugins := range []bool{false, true} {
		t.Run(fmt.Sprint("plugin cache ", plugins), func(t *testing.T) {
			w := newWorld(t)
			image := e2e.Folder(w, w.Dir)
			w.store = filepath.Join(image, "store")
			if plugins {
				w.plugins = filepath.Join(image, "plugins")
			}
			root := w.install(w.rootIn(image))
			for _, dir := range []string{slot(root, w.releases[0]), filepath.Dir(w.stored(w.releases[0]))} {
				w.Write(binaryIn(dir, w.releases[0]), "damaged")
			}
			w.Write(filepath.Join(root, ".terraform/modules/network/main.tf"), "# an older release")
			w.sink(image)

			w.install(root, "-upgrade")
			w.run(root, "cache", "verify")
			w.run(root, "cache", "prune", "-all")
			if info := w.run(root, "cache", "info"); !strings.Contains(info, "0 packages") {
				t.Errorf("after pruning: %s", info)
			}
			w.checkTidy(root)
		})
	}
}

func TestChildrenDieWithAKilledRun(t *testing.T) {
	for _, child := range []string{"git", "credentials helper"} {
		t.Run(child, func(t *testing.T) {
			w := newWorld(t)
			server, err := net.Listen("tcp", "127.0.0.1:0")
			w.Must(err)
			defer server.Close()
			w.Export("TF_REGISTRY_CLIENT_TIMEOUT", "1000")
			url := "http://" + server.Addr().String() + "/a"
			if child == "git" {
				w.Write("main.tf", e2e.Calling("m", "git::"+url))
			} else {
				helper := filepath.Join(w.Home, ".terraform.d/plugins/terraform-credentials-x")
				w.Write("helper.sh", "#!/bin/sh\ngit ls-remote "+url+"\necho {}\n")
				w.Script(0, "install -D helper.sh '"+helper+"'")
				w.Configure(`credentials_helper "x" {}`)
				w.Write("main.tf", requiring(names[0]))
			}
			p := w.start(w.Dir, "init")
			connection, err := server.Accept()
			w.Must(err)
			defer connection.Close()
			p.Signal(syscall.SIGKILL)
			// The connection belongs to a grandchild, and ends only when that has died.
			_, _ = io.Copy(io.Discard, connection)
			if status := p.Wait(); status != -1 {
				t.Errorf("the run ended by itself, with status %d", status)
			}
		})
	}
}
