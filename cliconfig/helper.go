package cliconfig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/proc"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// helperMemory is how long a helper's answer is kept. It is long enough for a whole
// run, and short enough that a long-lived server sees a token that was renewed.
const helperMemory = 10 * time.Minute

// A helper is the program of a credentials_helper block.
type helper struct {
	name    string
	program string // It is "" if the helper is not installed.
	args    []string
	env     []string
	dir     string
	timeout time.Duration // It is zero unless the user has set a time for requests.
	answers memo.Map[provider.Host, string]
}

func newHelper(name string, args []string, opts Options) *helper {
	h := &helper{name: name, args: args, env: slices.Clone(opts.Env), dir: opts.Dir}
	h.answers.TTL = helperMemory
	return h
}

// findHelper returns the newest terraform-credentials-NAME[_vX.Y.Z][.exe], or "".
func findHelper(name string, dirs []string) (program string) {
	var newest provider.Version
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // Most of the folders do not exist.
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			v, ok := helperVersion(entry.Name(), name)
			isNewest := program == "" || v.Compare(newest) > 0
			if ok && isNewest && exists(path) && !isFolder(path) {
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
	rest, _, _ = strings.Cut(rest, "_x") // Drop a protocol's number, as in _v1.2.3_x4.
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
	command := proc.Command{
		Path:    h.program,
		Args:    slices.Concat(h.args, []string{"get", host.ASCII()}),
		Dir:     h.dir,
		Env:     h.env,
		Timeout: h.timeout,
	}
	output, err := command.AskHelper(ctx)
	if err != nil {
		said := strings.Join(strings.Fields(string(output.Stderr)), " ")
		if said != "" {
			return "", fmt.Errorf("%w: %s", err, text.Line(said))
		}
		return "", err
	}
	var answer map[string]any
	if json.Unmarshal(output.Stdout, &answer) != nil {
		return "", errors.New(`its answer is not a JSON object such as {"token": "…"}`)
	}
	token, _ := answer["token"].(string)
	return strings.TrimSpace(token), nil
}
