package oci

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
)

// askHelper runs a Docker credential helper. Nothing that it prints reaches an
// error, as any of it may be a secret.
func askHelper(ctx context.Context, program, host string, vars env.List) (auth.Credential, error) {
	path, err := findProgram(program, vars)
	if err != nil {
		return auth.EmptyCredential, err
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout := &helperOutput{stop: stop}
	cmd := exec.CommandContext(running, path, "get")
	cmd.Env, cmd.Stdin, cmd.Stdout = vars, strings.NewReader("https://"+host), stdout
	cmd.WaitDelay = time.Second // a child that it leaves behind may hold the pipe open
	switch err := cmd.Run(); {
	case running.Err() != nil:
		return auth.EmptyCredential, context.Cause(running)
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return parseHelperAnswer(stdout.data)
	case bytes.Contains(stdout.data, []byte("credentials not found")): // the protocol's words for "none"
		return auth.EmptyCredential, nil
	default:
		return auth.EmptyCredential, fmt.Errorf(`%w; to see why, run it with the argument "get" and https://%s as its input`, err, host)
	}
}

func parseHelperAnswer(data []byte) (auth.Credential, error) {
	var answer struct{ Username, Secret string }
	if json.Unmarshal(text.TrimBOM(data), &answer) != nil {
		return auth.EmptyCredential, errors.New(`its answer is not a JSON object such as {"Username": "…", "Secret": "…"}`)
	}
	if answer.Username == "<token>" {
		return auth.Credential{RefreshToken: answer.Secret}, nil
	}
	return auth.Credential{Username: answer.Username, Password: answer.Secret}, nil
}

// findProgram searches the PATH in vars. It passes over relative folders, where
// a checkout could have put a program.
func findProgram(name string, vars env.List) (string, error) {
	if strings.ContainsAny(name, `/\`) {
		return "", errors.New("a helper's name must not be a path")
	}
	for _, dir := range filepath.SplitList(vars.Get("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return path, nil
		}
	}
	return "", errors.New("it is not on the PATH; install it, or remove the setting")
}

// helperOutput stops a helper that prints too much.
type helperOutput struct {
	data []byte
	stop context.CancelCauseFunc
}

func (o *helperOutput) Write(p []byte) (int, error) {
	if len(o.data)+len(p) > limits.HelperReply {
		err := limits.TooLarge("its answer", limits.HelperReply)
		o.stop(err)
		return 0, err
	}
	o.data = append(o.data, p...)
	return len(p), nil
}
