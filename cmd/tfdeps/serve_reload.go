package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/mirror"
)

// serverSecrets are what the command itself reads for a server. Either may be absent.
type serverSecrets struct {
	token       string
	certificate *tls.Certificate
}

func (s *server) readSecrets(a *app) (serverSecrets, error) {
	token, err := s.readToken(a)
	if err != nil || s.cert == "" {
		return serverSecrets{token: token}, err
	}
	certificate, err := tls.LoadX509KeyPair(a.path(s.cert), a.path(s.key))
	if err != nil {
		return serverSecrets{}, fmt.Errorf("reading -tls-cert and -tls-key: %w", err)
	}
	return serverSecrets{token, &certificate}, nil
}

func (s *server) readToken(a *app) (string, error) {
	if s.tokenFile == "" {
		token, set := os.LookupEnv("TFDEPS_SERVE_TOKEN")
		token = strings.TrimSpace(token)
		if set && token == "" {
			return "", errors.New("TFDEPS_SERVE_TOKEN is set but empty; " +
				"put a long random token in it, or unset it to serve without one")
		}
		return token, nil
	}
	data, err := limits.ReadNamed(a.path(s.tokenFile), limits.Settings)
	if err != nil {
		return "", fmt.Errorf("reading the token: %w", err)
	}
	token := strings.Trim(text.TrimBOM(string(data)), " \t\r\n")
	if token == "" {
		return "", fmt.Errorf("%s is empty; put a long random token in it", s.tokenFile)
	}
	return token, nil
}

// reload reads the server's files again. If any of them is faulty, nothing changes.
func (s *server) reload(ctx context.Context, a *app, client *tfdeps.Client, handler *mirror.Handler) {
	secrets, err := s.readSecrets(a)
	if err == nil {
		opts := s.handler
		opts.Token = secrets.token
		err = client.ReloadMirrorHandler(ctx, handler, opts)
	}
	if err == nil {
		s.certificate.Store(secrets.certificate)
		s.logger.Info("reloaded the settings")
	} else {
		s.logger.Error("cannot reload, so the old settings stay", "error", err.Error())
	}
	s.metrics.reloaded(err == nil)
}
