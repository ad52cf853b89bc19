package hg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/proc"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// Hg rewrites a forbidden subrepository's source to one of these, which name no repository.
const (
	refusedLocal   = "tfdeps-refused:local"
	refusedOffline = "tfdeps-refused:offline"
)

// A runner runs hg for one package.
type runner struct {
	// base has the program, its settings and its environment.
	base    proc.Command
	silence time.Duration
	close   func()
}

func newRunner(vars env.List, remote *url.URL, req modules.FetchRequest) (*runner, error) {
	program, err := vars.LookPath("hg")
	if err != nil {
		return nil, fmt.Errorf("%w: hg is not on the PATH; install Mercurial", modules.ErrNoFetcher)
	}
	// Hg runs in an empty folder, since Python may import from the one that it is in.
	empty, remove, err := fsx.Stage(vars.TempDir())
	if err != nil {
		return nil, err
	}
	r := &runner{silence: cmp.Or(max(0, req.Timeout), limits.Silence), close: remove}
	r.base = proc.Command{
		Path: program, Args: []string{"--noninteractive"}, Dir: empty, Detach: true,
		// HGRCSKIPREPO keeps hg from running the hooks of a local repository, which a checkout could hold.
		Env:   append(vars.Without("HGPLAINEXCEPT", "HGPLAIN", "HGRCSKIPREPO"), "HGPLAIN=1", "HGRCSKIPREPO=1"),
		Limit: limits.Reply, What: "hg's list of files", Watch: r.watch,
	}
	for _, setting := range settings(remote, req.Offline, r.silence) {
		r.base.Args = append(r.base.Args, "--config", setting)
	}
	return r, nil
}

// settings returns what overrides the user's configuration.
func settings(remote *url.URL, offline bool, silence time.Duration) []string {
	all := []string{
		// Relative subrepositories start here. The clone's own record of it is not read.
		"paths.default=" + remote.String(),
		fmt.Sprintf("http.timeout=%f", silence.Seconds()),
		// These would make the files differ from one machine to the next.
		"extensions.eol=!", "extensions.keyword=!", "extensions.win32text=!",
		// These would let the repository choose the arguments of another program.
		"subrepos.git:allowed=false", "subrepos.svn:allowed=false",
		// A subrepository's source may not name a variable, whose value its host would get.
		`subpaths.^.*\$.*$=` + refusedLocal,
	}
	if remote.Scheme != "file" {
		all = append(all, `subpaths.(?i)^(?!(?:https?|ssh)://)(?:[/\\~]|[a-z][\w+.-]*:).*$=`+refusedLocal)
	}
	if offline {
		all = append(all, `subpaths.(?i)^(?!file:)[a-z][\w+.-]*://.*$=`+refusedOffline)
	}
	return all
}

// run returns what a command of hg prints.
func (r *runner) run(ctx context.Context, args ...string) (string, error) {
	command := r.base
	command.Args = slices.Concat(r.base.Args, args)
	out, err := command.Run(ctx)
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return "", failure(args[0], cmp.Or(strings.TrimSpace(string(out.Stderr)), err.Error()))
	}
	if err != nil {
		return "", fmt.Errorf("hg %s: %w", args[0], err)
	}
	return string(out.Stdout), nil
}

// failure returns the error for what hg said.
func failure(command, message string) error {
	mentions := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
	}
	switch {
	case mentions(refusedOffline):
		return fmt.Errorf("%w: a subrepository is on another host", provider.ErrOffline)
	case mentions(refusedLocal):
		return errors.New("a subrepository's source names a folder or a variable of this machine; " +
			"ask the module's author to give a URL in .hgsub")
	case mentions("authorization", "HTTP Error 401", "HTTP Error 403", "Permission denied ("):
		return fmt.Errorf("%w: hg %s: %s; put a login in ~/.hgrc, under [auth], or a key in your ssh agent",
			provider.ErrUnauthorized, command, message)
	case mentions("unknown revision", "HTTP Error 404", " not found"):
		return fmt.Errorf("%w: hg %s: %s", provider.ErrNotFound, command, message)
	}
	return fmt.Errorf("hg %s: %s", command, message)
}

// watch stops an hg that has long moved no byte, as with a silent ssh server. It waits twice as
// long as hg does for an HTTP server, so that hg's own message comes first. Only Linux tells.
func (r *runner) watch(ctx context.Context, pid int) error {
	ticker := time.NewTicker(2 * r.silence)
	defer ticker.Stop()
	var before uint64
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		now := proc.Traffic(pid)
		if now != 0 && now == before {
			return fmt.Errorf("%w: the server was silent for %s", proc.ErrTimeout, 2*r.silence)
		}
		before = now
	}
}
