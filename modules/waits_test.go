//go:build unix

package modules_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// silentServer accepts connections and never answers. It returns its address.
func silentServer(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestSilentGitServer(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "https", "git", "ssh"} {
		t.Run(scheme, func(t *testing.T) {
			w := newWorld(t)
			w.opts.Timeout = 200 * time.Millisecond
			w.opts.Interactive = scheme == "https"
			w.opts.Env = append(w.opts.Env, "GIT_SSH_COMMAND="+w.script("ssh", "sleep 1000"))
			_, err := w.try(w.root(call("m", "git::"+scheme+"://"+silentServer(t)+"/a")), modules.RootOptions{})
			wantError(t, err, "TF_REGISTRY_CLIENT_TIMEOUT")
		})
	}
}

func TestGitServerFallsSilentInAReply(t *testing.T) {
	w := newWorld(t)
	w.opts.Timeout = time.Second
	w.publish("/git/a/info/refs", http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		rw.(http.Flusher).Flush()
		<-req.Context().Done()
	}))
	_, err := w.try(w.root(call("m", "git::"+w.registry.URL()+"/git/a")), modules.RootOptions{})
	wantError(t, err, "TF_REGISTRY_CLIENT_TIMEOUT")
}

// A trickle takes a tenth of a second over each of the first bytes that are written to it.
type trickle struct {
	http.ResponseWriter
	slowBytes int
}

func (t *trickle) Write(p []byte) (int, error) {
	slow := min(len(p), t.slowBytes)
	t.slowBytes -= slow
	for i := range slow {
		_, _ = t.ResponseWriter.Write(p[i : i+1])
		t.ResponseWriter.(http.Flusher).Flush()
		time.Sleep(100 * time.Millisecond)
	}
	n, err := t.ResponseWriter.Write(p[slow:])
	return slow + n, err
}

func TestSlowGitGoesOn(t *testing.T) {
	t.Parallel()
	const serve = "for last; do :; done\nsh -c \"$last\""
	// Each of these returns a source that takes three seconds.
	for name, source := range map[string]func(w *world) string{
		"an HTTP reply": func(w *world) string {
			server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
				if req.Method == http.MethodGet {
					rw = &trickle{rw, 30}
				}
				w.serve(nil, rw, req)
			}))
			w.t.Cleanup(server.Close)
			return "git::" + server.URL + "/git/a"
		},
		"bytes over ssh": func(w *world) string {
			if runtime.GOOS != "linux" {
				w.t.Skip("only Linux shows single bytes")
			}
			slowly := " | { for i in $(seq 30); do dd bs=1 count=1 2>/dev/null; sleep 0.1; done; cat; }"
			w.opts.Env = append(w.opts.Env, "GIT_SSH_COMMAND="+w.script("ssh", serve+slowly))
			return "git@ssh.example:" + filepath.Join(w.home, "repos", "a")
		},
		"a prompt on the terminal": func(w *world) string {
			prompt := `[ "$GIT_TERMINAL_PROMPT" = 0 ] && echo "Permission denied (password)." >&2 && exit 255` +
				"\nsleep 3\n"
			w.opts.Env = append(w.opts.Env, "GIT_SSH_VARIANT=ssh", "GIT_SSH_COMMAND="+w.script("ssh", prompt+serve))
			return "git@ssh.example:" + filepath.Join(w.home, "repos", "a")
		},
		"a prompt in a window": func(w *world) string {
			w.opts.Env = append(w.opts.Env, "GIT_ASKPASS="+w.script("askpass", "sleep 1.5; echo secret"))
			return privateServer(w)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.opts.Timeout, w.opts.Interactive = time.Second, true
			w.repo("a", says("a"))
			dir := w.root(call("m", source(w)))
			w.install(dir, modules.RootOptions{})
			wantInstalled(t, dir, "m/main.tf", "# a")
		})
	}
}

// privateServer returns the source of the repository "a" on a server that wants any password.
func privateServer(w *world) string {
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		if _, _, ok := req.BasicAuth(); !ok {
			status(http.StatusUnauthorized)(rw, req)
			return
		}
		w.serve(nil, rw, req)
	}))
	w.t.Cleanup(server.Close)
	return "git::" + server.URL + "/git/a"
}

func TestGitsCredentialHelperNeverEnds(t *testing.T) {
	w := newWorld(t)
	w.opts.Timeout = 500 * time.Millisecond
	w.gitConfig("credential.helper", w.script("helper", "sleep 1000"))
	_, err := w.try(w.root(call("m", privateServer(w))), modules.RootOptions{})
	wantError(t, err, "credential helper")
}

// link commits a submodule without checking it out, and returns the new commit.
func (r *repo) link(path, url, commit string) string {
	r.git("config", "-f", ".gitmodules", "submodule."+path+".path", path)
	r.git("config", "-f", ".gitmodules", "submodule."+path+".url", url)
	r.git("add", ".gitmodules")
	r.git("update-index", "--add", "--cacheinfo", "160000,"+commit+","+path)
	r.git("commit", "-m", "Link")
	return r.git("rev-parse", "HEAD")
}

// tree makes a tree that names one object many times.
func (r *repo) tree(modeAndType, id string, times int) string {
	var listing strings.Builder
	for i := range times {
		fmt.Fprintf(&listing, "%s %s\t%d\n", modeAndType, id, i)
	}
	cmd := exec.Command("git", "mktree")
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = r.dir, r.w.opts.Env, strings.NewReader(listing.String()), io.Discard
	out, err := cmd.Output()
	must(r.w.t, err)
	return strings.TrimSpace(string(out))
}

func TestSubmodulesAtAnyDepth(t *testing.T) {
	w := newWorld(t)
	inner, middle, outer := w.repo("inner", says("inner")), w.repo("middle", says("a")), w.repo("outer", says("a"))
	inner.commit(says("later"))
	outer.link("a b/middle", "../middle", middle.link("in.ner", "../inner", inner.first))
	dir := w.root(call("m", outer.url))
	w.install(dir, modules.RootOptions{})
	wantInstalled(t, dir, "m/a b/middle/in.ner/main.tf", "# inner")

	thousand := inner.tree("100644 blob", inner.git("hash-object", "-w", "/dev/null"), 1000)
	many := inner.git("commit-tree", "-m", "Many", inner.tree("040000 tree", thousand, 101))
	inner.git("branch", "many", many)
	outer.link("a b/middle", "../middle", middle.link("in.ner", "../inner", many))
	_, err := w.try(w.root(call("m", outer.url)), modules.RootOptions{})
	wantError(t, err, `the submodule "in.ner"`)
	if !errors.Is(err, provider.ErrLimit) {
		t.Errorf("got %v, want a limit", err)
	}
}

func TestASubmoduleCannotNameALocalRepository(t *testing.T) {
	w := newWorld(t)
	local, outer := w.repo("local", says("private")), w.repo("outer", says("a"))
	for _, url := range []string{local.dir, "file://" + local.dir} {
		outer.link("sub", url, local.first)
		_, err := w.try(w.root(call("m", outer.url)), modules.RootOptions{})
		wantError(t, err, "not allowed")
	}
}
