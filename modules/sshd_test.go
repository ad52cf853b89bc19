package modules_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/modules"
)

// sshOptions keep ssh from the keys, the agent and the settings of whoever runs the tests.
const sshOptions = " -F /dev/null -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes" +
	" -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error"

// sshd starts OpenSSH's server on loopback. It returns the start of a source for the
// world's repositories, and the private key that the server accepts.
func (w *world) sshd(maxStartups string) (prefix, key string) {
	t := w.t
	server := realtools.System(t, "/usr/sbin/sshd")
	for _, name := range []string{"host_key", "user_key"} {
		w.command(w.home, realtools.System(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", name)
	}
	if os.Getuid() == 0 {
		must(t, os.MkdirAll("/run/sshd", 0o755)) // As root, the server needs this empty folder.
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	write(t, w.home, files{"sshd_config": fmt.Sprintf("ListenAddress %s\nHostKey %[2]s/host_key\n"+
		"AuthorizedKeysFile %[2]s/user_key.pub\nMaxStartups %s\nStrictModes no\nPidFile none\n"+
		"PasswordAuthentication no\nKbdInteractiveAuthentication no\nKexAlgorithms ecdh-sha2-nistp256\n"+
		"PermitUserRC no\nSetEnv HOME=%[2]s\n", free.Addr(), w.home, maxStartups)})
	cmd := exec.CommandContext(t.Context(), server, "-D", "-e", "-f", filepath.Join(w.home, "sshd_config"))
	log, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	if line, _ := bufio.NewReader(log).ReadString('\n'); !strings.Contains(line, "listening") {
		t.Fatalf("sshd said %q", line)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	me, err := user.Current()
	must(t, err)
	private, err := os.ReadFile(filepath.Join(w.home, "user_key"))
	must(t, err)
	return fmt.Sprintf("git::ssh://%s@%s%s/repos/", me.Username, free.Addr(), w.home), string(private)
}

func TestGitHasTheRealToolsSurroundings(t *testing.T) {
	eachTool(t, func(t *testing.T, w *world, tool string) {
		prefix, key := w.sshd("10:30:100")
		r := w.repo("a", says("a"))
		w.opts.Env = append(w.opts.Env, "GIT_SSH_COMMAND=ssh -i ./deploy_key"+sshOptions)
		dir := w.root(call("m", prefix+"a?ref="+r.first[:8]), call("rewritten", "git::ssh://127.0.0.1:1/a"))
		must(t, os.WriteFile(filepath.Join(dir, "deploy_key"), []byte(key), 0o600))
		rewrite := fmt.Sprintf("[url %q]\ninsteadOf = ssh://127.0.0.1:1/\n", strings.TrimPrefix(prefix, "git::"))
		write(t, w.home, files{"work.gitconfig": rewrite})
		w.gitConfig("includeIf.gitdir:"+dir+"/.path", filepath.Join(w.home, "work.gitconfig"))
		w.command(dir, tool, "get")
		must(t, os.RemoveAll(slots(dir)))

		in := modules.New(w.opts)
		defer in.Close()
		_, err := w.load(in, w.root(call("m", prefix+"a?ref="+r.first[:8])), modules.RootOptions{})
		wantError(t, err, "Permission denied") // This root has no key, which is not held against the next.
		_, err = w.load(in, dir, modules.RootOptions{})
		must(t, err)
		wantInstalled(t, dir, "m/main.tf", "# a")
		wantInstalled(t, dir, "rewritten/main.tf", "# a")
	})
}

func TestManyModulesOnOneSSHServer(t *testing.T) {
	for maxStartups, count := range map[string]int{"10:30:100": 32, "2": 4} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			w := newWorld(t)
			prefix, _ := w.sshd(maxStartups)
			w.repo("a", says("a"))
			w.opts.Env = append(w.opts.Env, "GIT_SSH_COMMAND=ssh -i "+w.home+"/user_key"+sshOptions)
			var calls []string
			for i := range count {
				name := fmt.Sprint("m", i)
				write(t, w.home, files{"repos/" + name: linkTo + "a"})
				calls = append(calls, call(name, prefix+name))
			}
			dir := w.root(calls...)
			w.install(dir, modules.RootOptions{})
			for i := range count {
				wantInstalled(t, dir, fmt.Sprint("m", i, "/main.tf"), "# a")
			}
		})
	}
}

func TestARootModuleSuppliesNoSSH(t *testing.T) {
	w := newWorld(t)
	dir := w.root(call("m", "git::ssh://127.0.0.1:1/a"))
	w.command(dir, "cp", w.script("planted", "touch "+w.home+"/ran"), "ssh")
	w.opts.Env = append(w.opts.Env, "PATH=.:"+os.Getenv("PATH"), "GIT_SSH_COMMAND=ssh"+sshOptions)
	_, err := w.try(dir, modules.RootOptions{})
	wantError(t, err, "git failed")
	wantAbsent(t, filepath.Join(w.home, "ran"))
}
