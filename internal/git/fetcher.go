package git

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/proc"
	"github.com/tfdeps/tfdeps/internal/turns"
	"github.com/tfdeps/tfdeps/provider"
)

// FetchOptions configure a [Fetcher].
type FetchOptions struct {
	// Env is git's whole environment. Git is looked for on its PATH.
	Env env.List
	// Offline forbids every transport that uses the network.
	Offline bool
	// Interactive lets git and ssh ask questions on the terminal.
	Interactive bool
	// Timeout is how long a server may be silent. The default is [limits.Silence].
	Timeout time.Duration
	// Admit, if set, is asked about each remote before git connects to it.
	Admit func(remote string) error
}

// A Fetcher runs git in throwaway repositories. It is safe for concurrent use.
type Fetcher struct {
	program     func() (string, error)
	env         env.List
	settings    []string // as arguments: "-c", "name=value"
	interactive bool
	patience    time.Duration
	admit       func(remote string) error
	// terminal is held by the one run that may prompt.
	terminal *semaphore.Weighted
	hosts    turns.PerHost
}

// NewFetcher returns a Fetcher. It looks for git only when git is first needed.
func NewFetcher(opts FetchOptions) *Fetcher {
	environ := slices.DeleteFunc(slices.Clone(opts.Env), namesRepository)
	// An Error recognises git's messages, so they must be in English.
	environ = append(environ, "GIT_ATTR_NOSYSTEM=1", "LANGUAGE=en")
	// A local source may be a folder of the checkout, whose config could name a program to fetch with.
	environ = append(environ, "GIT_NO_LAZY_FETCH=1")
	environ = append(environ.Without("PATH"), "PATH="+absoluteFolders(opts.Env.Get("PATH")))
	settings := []string{
		// The files must be the same on every machine.
		"core.autocrlf=false", "core.attributesFile=" + os.DevNull, "core.sparseCheckout=false", "submodule.active=.",
		"core.symlinks=" + strconv.FormatBool(runtime.GOOS != "windows"), "core.longpaths=true",
		// No hook or other program is run.
		"core.hooksPath=" + os.DevNull, "core.fsmonitor=", "protocol.ext.allow=never",
		// No time is spent on the upkeep of a repository that is about to be removed.
		"gc.auto=0", "maintenance.auto=false", "fetch.unpackLimit=1", "fetch.writeCommitGraph=false", "core.fsync=none",
	}
	patience := cmp.Or(max(0, opts.Timeout), limits.Silence)
	settings = append(settings, "http.lowSpeedLimit=1", lowSpeedTime(patience))
	if opts.Offline {
		// Even a local repository may have remote submodules, or have its URL rewritten.
		for _, scheme := range []string{"http", "https", "ssh", "git"} {
			settings = append(settings, "protocol."+scheme+".allow=never")
		}
		environ = environ.Without("GIT_ALLOW_PROTOCOL")
	}
	f := &Fetcher{env: environ, interactive: opts.Interactive, patience: patience, terminal: semaphore.NewWeighted(1)}
	f.admit = opts.Admit
	f.hosts.Limit = connectionsPerHost
	f.program = sync.OnceValues(func() (string, error) { return find(environ, "this module") })
	for _, setting := range settings {
		f.settings = append(f.settings, "-c", setting)
	}
	return f
}

// namesRepository reports whether a variable would point git at another
// repository, as those do that git sets for a hook.
func namesRepository(variable string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
	name, isGit := strings.CutPrefix(name, "GIT_")
	return isGit && slices.Contains([]string{
		"DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "COMMON_DIR", "INDEX_FILE", "OBJECT_DIRECTORY",
		"ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "NAMESPACE", "PREFIX", "INTERNAL_SUPER_PREFIX",
		"SHALLOW_FILE", "GRAFT_FILE", "REPLACE_REF_BASE", "CONFIG", "ATTR_SOURCE",
	}, name)
}

// A Repo is a throwaway repository. All its paths are absolute.
type Repo struct {
	// Dir is the work tree.
	Dir string
	// Remote is the URL of its origin.
	Remote string
	// From, if set, is the root module for which it is fetched, without links. The real
	// tools run git there, so relative paths in the user's settings start there.
	From string
	// SSHKey, if set, is the file of a private key for ssh to offer.
	SSHKey string
	// Submodule says that another repository chose the remote. Git then allows fewer
	// transports, so that a stranger cannot have it read a local repository.
	Submodule bool
}

// location returns the arguments that name the repository to a command which needs the
// user's logins. Its folder is spelled as a path that starts in the root module. Git
// matches includeIf "gitdir:" against that spelling too, and so reads the settings
// that it would for the real tools, which clone below the root module.
func (r Repo) location(how manner) []string {
	if r.From == "" || !how.connects && !how.filters {
		return nil
	}
	gitDir := filepath.Join(r.Dir, ".git")
	if relative, err := filepath.Rel(r.From, gitDir); err == nil {
		gitDir = r.From + string(filepath.Separator) + relative
	}
	return []string{"--git-dir=" + gitDir, "--work-tree=" + r.Dir}
}

// absoluteFolders drops the relative folders of a PATH. Git runs in the root module and
// in packages, whose files must not pass for ssh or a helper.
func absoluteFolders(path string) string {
	folders := slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return !filepath.IsAbs(dir) })
	return strings.Join(folders, string(filepath.ListSeparator))
}

// Run runs a command that needs no remote, and returns its output. Git has no
// terminal, so it cannot wait on a prompt. If git fails, the error is an [*Error].
func (f *Fetcher) Run(ctx context.Context, repo Repo, args ...string) (string, error) {
	return f.run(ctx, repo, args, manner{})
}

// RunFilters is like Run, for a command that may run the user's filters. One such as
// Git LFS may need credentials, and bounds its own requests.
func (f *Fetcher) RunFilters(ctx context.Context, repo Repo, args ...string) (string, error) {
	return f.runWithLogin(ctx, repo, args, manner{filters: true})
}

// A manner says how one command is run.
type manner struct {
	connects  bool // It talks to a server.
	filters   bool // It may run the user's filters.
	mayPrompt bool // It has the terminal.
}

// runWithLogin first runs a command with no terminal, so that fetches go on side by side.
// Those that are refused then take turns at the terminal, if the Fetcher is interactive.
func (f *Fetcher) runWithLogin(ctx context.Context, repo Repo, args []string, how manner) (string, error) {
	out, err := f.run(ctx, repo, args, how)
	if !f.interactive || !errors.Is(err, provider.ErrUnauthorized) {
		return out, err
	}
	if err := f.terminal.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer f.terminal.Release(1)
	how.mayPrompt = true
	return f.run(ctx, repo, args, how)
}

func (f *Fetcher) run(ctx context.Context, repo Repo, args []string, how manner) (string, error) {
	program, err := f.program()
	if err != nil {
		return "", err
	}
	command := proc.Command{
		Path: program, Args: slices.Concat(f.settings, repo.location(how), args),
		Dir: repo.Dir, Env: f.environment(repo, how.mayPrompt),
		Limit: limits.Reply, What: "git's list of files or refs", Detach: !how.mayPrompt,
	}
	listener := &listener{patience: f.patience, loginTime: f.patience}
	if f.interactive {
		listener.loginTime = math.MaxInt64 // An askpass program or a keychain may be showing a window.
	}
	if how.connects {
		command.Dir = cmp.Or(repo.From, repo.Dir)
		command.KeepLine = listener.hear
	}
	// At the terminal, silence may be a person's. The server has just answered, to refuse.
	if how.connects && !how.mayPrompt {
		command.Env = append(command.Env, traceHTTP...)
		command.Watch = listener.watch
	}
	output, err := command.Run(ctx)
	wasStopped := ctx.Err() != nil || errors.Is(err, provider.ErrLimit) || errors.Is(err, proc.ErrTimeout)
	if err == nil || wasStopped {
		return string(output.Stdout), err
	}
	failure := &Error{From: repo.From, message: cmp.Or(strings.TrimSpace(string(output.Stderr)), err.Error())}
	if failure.says("operation too slow") { // These are curl's words for http.lowSpeedTime.
		return "", silenceError(f.patience)
	}
	return "", failure
}

// environment returns the variables for one run. Of two with one name, the later wins.
func (f *Fetcher) environment(repo Repo, mayPrompt bool) []string {
	// The ceiling keeps git from ever taking an enclosing repository for this one.
	ceiling := filepath.Dir(repo.Dir)
	environ := append(slices.Clone(f.env), "GIT_CEILING_DIRECTORIES="+ceiling)
	if repo.Submodule {
		environ = append(environ, "GIT_PROTOCOL_FROM_USER=0")
	}
	if repo.SSHKey != "" {
		ssh := cmp.Or(f.env.Get("GIT_SSH_COMMAND"), shellQuote(cmp.Or(f.env.Get("GIT_SSH"), "ssh")))
		environ = append(environ, "GIT_SSH_COMMAND="+ssh+" -i "+shellQuote(filepath.ToSlash(repo.SSHKey)))
	}
	if mayPrompt {
		return environ
	}
	// SSH_ASKPASS_REQUIRE comes first, so that the user's own value wins.
	return slices.Concat([]string{"SSH_ASKPASS_REQUIRE=never"}, environ, []string{noPrompt, "GCM_INTERACTIVE=never"})
}

func shellQuote(s string) string {
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
