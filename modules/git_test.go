package modules_test

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(code)
	}
}

// script writes a shell program into the home folder.
func (w *world) script(name, body string) string {
	path := filepath.Join(w.home, name)
	write(w.t, w.home, files{name + ".sh": "#!/bin/sh\n" + body})
	// Installed by another process, as a file that this one has open for writing cannot be run.
	w.command(w.home, "install", "-m755", path+".sh", path)
	return path
}

func TestGitRefs(t *testing.T) {
	w := newWorld(t)
	w.opts.StoreDir = ""
	r := w.repo("a", says("first"))
	r.git("branch", "feature/x")
	r.git("tag", "light")
	r.commit(says("second"))
	for _, protocol := range []string{"2", "0"} { // The first protocol hands out only refs.
		w.gitConfig("protocol.version", protocol)
		for _, ref := range []string{
			"feature/x", "origin/feature/x", "light", "refs/tags/light", r.first, r.first[:8], r.first + "&depth=1",
		} {
			dir := w.root(call("m", r.file+"?ref="+ref))
			if m := w.install(dir, modules.RootOptions{}).Modules[0]; m.Commit != r.first {
				t.Errorf("%s: got %+v", ref, m)
			}
			wantInstalled(t, dir, "m/main.tf", "# first")
		}
	}
	for _, source := range []string{r.url + "?ref=missing", r.url + "-missing", r.file + "-missing"} {
		if _, err := w.try(w.root(call("m", source)), modules.RootOptions{}); !errors.Is(err, provider.ErrNotFound) {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestGitSHA256Repository(t *testing.T) {
	w := newWorld(t)
	r := w.repo("a", says("a"), "--object-format=sha256")
	if got := w.lock(w.root(call("m", r.file+"?ref=v1"))).Calls["m"].Commit; got != r.first || len(got) != 64 {
		t.Errorf("got the commit %s, want %s", got, r.first)
	}
}

func TestGitHashIgnoresSettings(t *testing.T) {
	w := newWorld(t)
	content := files{".gitattributes": "*.tf text eol=crlf ident\n", "main.tf": "# $Id$\n\n", "plain.txt": "a\n"}
	inner := w.repo("inner", content)
	outer := w.repo("outer", content)
	outer.git("submodule", "add", strings.TrimPrefix(inner.url, "git::"), "sub")
	outer.git("config", "-f", ".gitmodules", "submodule.sub.url", "../inner")
	must(t, os.Chmod(filepath.Join(outer.dir, "plain.txt"), 0o755))
	commit := outer.commit(files{"link": linkTo + "sub/plain.txt"})
	gitmodules, err := os.ReadFile(filepath.Join(outer.dir, ".gitmodules"))
	must(t, err)
	want := files{"link": "sub/plain.txt", ".gitmodules": string(gitmodules)}
	for name, text := range content {
		want[name], want["sub/"+name] = text, text
	}

	write(t, w.home, files{"attributes": "* filter=shout\n"})
	w.script("post-checkout", "touch hooked")
	for name, value := range map[string]string{
		"core.autocrlf": "true", "core.eol": "crlf", "core.symlinks": "false", "core.hooksPath": w.home,
		"core.attributesFile": filepath.Join(w.home, "attributes"),
		"filter.shout.smudge": "tr a A", "clone.defaultRemoteName": "upstream",
	} {
		w.gitConfig(name, value)
	}
	// As in a hook of another repository.
	w.opts.Env = append(w.opts.Env, "GIT_DIR="+filepath.Join(inner.dir, ".git"), "GIT_WORK_TREE="+inner.dir,
		"GIT_INDEX_FILE="+filepath.Join(w.home, "index"))
	for _, ref := range []string{"v1", commit[:8]} { // a shallow fetch and a clone
		dir := w.root(call("m", outer.url+"?ref="+ref))
		if got := w.lock(dir).Calls["m"].Hash; got != h1(t, want) {
			t.Errorf("%s: got the hash %s, want %s", ref, got, h1(t, want))
		}
		wantInstalled(t, dir, "m/link", "a\n")
		if info, err := os.Stat(filepath.Join(slots(dir), "m", "plain.txt")); err != nil || info.Mode()&0o100 == 0 {
			t.Errorf("the executable bit was lost: %v", err)
		}
	}
	wantAbsent(t, filepath.Join(w.home, "index"))
}

func TestGitLinksStayInside(t *testing.T) {
	w := newWorld(t)
	for name, content := range map[string]files{
		"up":       {"a/link": linkTo + "../../x"},
		"absolute": {"link": linkTo + w.home},
		"chain":    {"a/here": linkTo + "..", "link": linkTo + "a/here/.."},
		"loop":     {"link": linkTo + "b", "b": linkTo + "link"},
	} {
		dir := w.root(call("m", w.repo(name, content).file))
		wantWarning(t, w.install(dir, modules.RootOptions{}), "left out each link")
		wantAbsent(t, filepath.Join(slots(dir), "m", "link"))
		wantAbsent(t, filepath.Join(slots(dir), "m", "a", "link"))
	}
}

func TestGitOverSSH(t *testing.T) {
	w := newWorld(t)
	w.repo("a", says("a"))
	ssh := w.script("fake ssh", `[ "$1" = -i ] && cp "$2" "$HOME/key" && echo "$2" > "$HOME/key path"
for last; do :; done
exec sh -c "$last"`)
	w.opts.Env = append(w.opts.Env, "GIT_SSH_COMMAND='"+ssh+"'", "GIT_SSH_VARIANT=ssh")
	const key = "not a key>>>\n" // whose base64 has a plus sign
	source := "git@ssh.example:" + filepath.Join(w.home, "repos", "a") + "?ref=v1"
	dir := w.root(call("m", source+"&sshkey="+base64.StdEncoding.EncodeToString([]byte(key))))
	if got := w.lock(dir).Calls["m"].Source; strings.Contains(got, "sshkey") {
		t.Errorf("the lock has the source %s", got)
	}
	wantInstalled(t, dir, "m/main.tf", "# a")
	if got, _ := os.ReadFile(filepath.Join(w.home, "key")); string(got) != key {
		t.Errorf("ssh got the key %q", got)
	}
	path, err := os.ReadFile(filepath.Join(w.home, "key path"))
	must(t, err)
	wantAbsent(t, strings.TrimSpace(string(path)))
}

func TestGitPromptsOnlyWhenInteractive(t *testing.T) {
	w := newWorld(t)
	w.repo("a", says("a"))
	// It stands for an ssh that needs an answer from the terminal.
	ssh := w.script("ssh", `if [ "$GIT_TERMINAL_PROMPT" = 0 ]
then echo "Host key verification failed." >&2; exit 255; fi
for last; do :; done
exec sh -c "$last"`)
	w.opts.Env = append(w.opts.Env, "GIT_SSH_COMMAND="+ssh)
	w.publish("/git/private/info/refs", status(401))
	viaSSH := "git@ssh.example:" + filepath.Join(w.home, "repos", "a")
	for _, source := range []string{viaSSH, "git::" + w.registry.URL() + "/git/private"} {
		_, err := w.try(w.root(call("m", source)), modules.RootOptions{})
		wantError(t, err, "need no prompt")
		if !errors.Is(err, provider.ErrUnauthorized) {
			t.Errorf("%s: got %v", source, err)
		}
	}
	if n := w.requests(); n != 1 {
		t.Errorf("%d requests, although the first was refused", n)
	}
	w.opts.Interactive = true
	w.install(w.root(call("m", viaSSH)), modules.RootOptions{})
}

func TestGitMissing(t *testing.T) {
	w := newWorld(t)
	w.opts.Env = []string{"PATH=" + w.home}
	_, err := w.try(w.root(call("m", "git::"+w.registry.URL()+"/git/a")), modules.RootOptions{})
	wantError(t, err, "needs git")
	if !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestGitCancelled(t *testing.T) {
	w := newWorld(t)
	ctx, cancel := context.WithCancel(t.Context())
	hungUp := make(chan struct{})
	w.publish("/git/slow/info/refs", http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		cancel()
		<-req.Context().Done()
		close(hungUp)
	}))
	in := modules.New(w.opts)
	defer in.Close()
	root, err := in.Open(w.root(), modules.RootOptions{})
	must(t, err)
	slow := requirements.Call{Key: "m", Source: "git::" + w.registry.URL() + "/git/slow"}
	if _, err := root.Resolve(ctx, slow); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	<-hungUp // so git's own helper has ended too
}

func TestASubmoduleThatIsNotToBeUpdatedStaysEmpty(t *testing.T) {
	w := newWorld(t)
	inner, outer := w.repo("inner", says("inner")), w.repo("outer", says("outer"))
	outer.git("submodule", "add", strings.TrimPrefix(inner.url, "git::"), "sub")
	outer.git("config", "-f", ".gitmodules", "submodule.sub.update", "none")
	outer.commit(nil)
	dir := w.root(call("m", outer.url))
	w.install(dir, modules.RootOptions{})
	wantInstalled(t, dir, "m/main.tf", "# outer")
	wantAbsent(t, filepath.Join(slots(dir), "m", "sub", "main.tf"))
}

func TestAnEmptyRepositoryIsNamedAsSuch(t *testing.T) {
	w := newWorld(t)
	empty := filepath.Join(w.home, "repos", "empty")
	w.command(w.home, realtools.System(t, "git"), "init", empty)
	_, err := w.try(w.root(call("m", "git::file://"+filepath.ToSlash(empty))), modules.RootOptions{})
	wantError(t, err, "the repository is empty")
}
