package cliconfig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// helperMemory outlasts a run, and lets a server see a token that was renewed.
const helperMemory = 10 * time.Minute

// A helper is the program of a credentials_helper block.
type helper struct {
	name    string
	program string // "" if it is not installed
	args    []string
	env     []string
	dir     string
	answers memo.Map[provider.Host, string]
}

func newHelper(name string, args []string, opts Options) *helper {
	// The environment is never nil, which would mean that of this process.
	h := &helper{name: name, args: args, env: append([]string{}, opts.Env...), dir: opts.Dir}
	h.answers.TTL = helperMemory
	return h
}

// findHelper returns the newest terraform-credentials-NAME[_vX.Y.Z][.exe], or "".
func findHelper(name string, dirs []string) (program string) {
	var newest provider.Version
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // most of the folders do not exist
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			v, ok := helperVersion(entry.Name(), name)
			if ok && (program == "" || v.Compare(newest) > 0) && exists(path) && !isFolder(path) {
				program, newest = path, v
			}
		}
	}
	return program
}

func helperVersion(file, name string) (provider.Version, bool) {
	rest, ok := strings.CutPrefix(strings.TrimSuffix(file, ".exe"), "terraform-credentials-"+name)
	if !ok || rest == "" {
		return provider.Version{}, ok
	}
	rest, ok = strings.CutPrefix(rest, "_v")
	rest, _, _ = strings.Cut(rest, "_x") // a protocol's number, as in _v1.2.3_x4
	v, err := provider.ParseVersion(rest)
	return v, ok && err == nil
}

func (h *helper) token(ctx context.Context, host provider.Host) (string, error) {
	return h.answers.Do(ctx, host, func() (string, error) {
		token, err := h.ask(ctx, host)
		if err != nil {
			return "", fmt.Errorf("asking the credentials helper %s for %s: %w", text.Line(h.program), host, err)
		}
		return token, nil
	})
}

func (h *helper) ask(ctx context.Context, host provider.Host) (string, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	stdout, stderr := &capped{limit: limits.HelperReply, full: stop}, &capped{limit: 4 << 10, full: func() {}}
	cmd := exec.CommandContext(running, h.program, slices.Concat(h.args, []string{"get", host.ASCII()})...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = h.env, h.dir, stdout, stderr
	cmd.WaitDelay = time.Second // a child that it leaves behind may hold the pipes open
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case running.Err() != nil:
		return "", limits.TooLarge("its answer", limits.HelperReply)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		if said := strings.Join(strings.Fields(string(stderr.data)), " "); said != "" {
			return "", fmt.Errorf("%w: %s", err, text.Line(said))
		}
		return "", err
	}
	var answer map[string]any
	if json.Unmarshal(stdout.data, &answer) != nil {
		return "", errors.New(`its answer is not a JSON object such as {"token": "…"}`)
	}
	token, _ := answer["token"].(string)
	return strings.TrimSpace(token), nil
}

// capped keeps the start of what is written to it, and calls full if there is more.
type capped struct {
	data  []byte
	limit int
	full  func()
}

func (c *capped) Write(p []byte) (int, error) {
	room := c.limit - len(c.data)
	if len(p) > room {
		c.full()
	}
	c.data = append(c.data, p[:min(len(p), room)]...)
	return len(p), nil
}
