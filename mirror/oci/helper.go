package oci

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/tfdeps/tfdeps/internal/proc"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// askHelper runs a Docker credential helper. Nothing that it prints reaches an
// error, as any of it may be a secret.
func (k *keychain) askHelper(ctx context.Context, program, host string) (auth.Credential, error) {
	if strings.ContainsAny(program, `/\`) {
		return auth.EmptyCredential, errors.New("a helper's name must not be a path")
	}
	path, err := k.env.LookPath(program)
	if err != nil {
		return auth.EmptyCredential, errors.New("it is not on the PATH; install it, or remove the setting")
	}
	helper := proc.Command{
		Path:    path,
		Args:    []string{"get"},
		Env:     k.env,
		Stdin:   strings.NewReader("https://" + host),
		Timeout: k.timeout,
	}
	output, err := helper.AskHelper(ctx)
	switch {
	case err == nil:
		return parseHelperAnswer(output.Stdout)
	case ctx.Err() != nil || errors.Is(err, provider.ErrLimit) || errors.Is(err, proc.ErrTimeout):
		return auth.EmptyCredential, err
	case bytes.Contains(output.Stdout, []byte("credentials not found")):
		// With these words, Docker's protocol says that the helper has no login for the host.
		return auth.EmptyCredential, nil
	}
	return auth.EmptyCredential,
		fmt.Errorf(`%w; to see why, run it with the argument "get" and https://%s as its input`, err, host)
}

func parseHelperAnswer(data []byte) (auth.Credential, error) {
	var answer struct{ Username, Secret string }
	if json.Unmarshal(text.TrimBOM(data), &answer) != nil {
		return auth.EmptyCredential, errors.New(
			`its answer is not a JSON object such as {"Username": "…", "Secret": "…"}`,
		)
	}
	if answer.Username == "<token>" {
		return auth.Credential{RefreshToken: answer.Secret}, nil
	}
	return auth.Credential{Username: answer.Username, Password: answer.Secret}, nil
}
