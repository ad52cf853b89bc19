package cliconfig

import (
	"context"
	"strings"

	"golang.org/x/net/idna"

	"github.com/tfdeps/tfdeps/provider"
)

type credentials struct {
	tokens map[provider.Host]token
	helper *helper // It is nil without a credentials_helper block.
}

type token struct {
	value  string // "" means that the host is known and has no token.
	origin string
	file   string
}

// Token returns the token for a host, or "" if there is none. It is a
// [provider.Credentials]. The first source that knows the host wins: a TF_TOKEN_
// variable, a credentials block, then the credentials helper. The helper's
// answer is remembered for ten minutes.
func (c *Config) Token(ctx context.Context, host provider.Host) (string, error) {
	if c.credentials == nil {
		return "", nil
	}
	if t, known := c.credentials.tokens[host]; known {
		return t.value, nil
	}
	if h := c.credentials.helper; h != nil && h.program != "" {
		return h.token(ctx, host)
	}
	return "", nil
}

func (c *credentials) readVariables(env []string) {
	for _, entry := range env {
		name, value, ok := strings.Cut(entry, "=")
		encoded, isToken := strings.CutPrefix(name, "TF_TOKEN_")
		if !ok || !isToken {
			continue
		}
		if host, ok := hostOfVariable(encoded); ok {
			c.tokens[host] = token{value: strings.TrimSpace(value), origin: name}
		}
	}
}

// hostOfVariable reads the end of a TF_TOKEN_ variable's name, where "_" stands for
// a dot and "__" for a hyphen.
func hostOfVariable(encoded string) (provider.Host, bool) {
	decoded := strings.NewReplacer("__", "-", "_", ".").Replace(encoded)
	name, port, hasPort := strings.Cut(decoded, ":")
	name, err := idna.Lookup.ToUnicode(name)
	if err != nil {
		return "", false
	}
	if hasPort {
		name += ":" + port
	}
	host, err := provider.ParseHost(name)
	return host, err == nil
}
