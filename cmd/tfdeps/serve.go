package main

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
)

func serveCommand() command {
	return command{
		name:    "serve",
		args:    "[DIR]",
		summary: "Run a verifying pull-through network mirror",
		help: `
Serves the network mirror protocol, for unmodified terraform and tofu. It fetches
from the sources of its own CLI configuration when a client first asks, verifies
signature and policy, and keeps archives in DIR, which is an ordinary mirror
folder and by default inside the store. The real clients need HTTPS: give a
certificate, or put a proxy in front. /healthz is for health checks. Logs go to
standard error.

To require a bearer token, set TFDEPS_SERVE_TOKEN or give -token-file. Without
one, providers that were fetched with credentials are offered only on a loopback
address, so set one too if a proxy on this machine passes requests on.`,
		setup: setupServe,
	}
}

type server struct {
	handler           mirror.HandlerOptions
	listen, cert, key string
	tokenFile         string
}

func setupServe(a *app, f *flag.FlagSet) action {
	s := &server{}
	s.handler.Hosts = []provider.Host{provider.Terraform.DefaultHost(), provider.Tofu.DefaultHost()}
	f.StringVar(&s.listen, "listen", "127.0.0.1:8443", "Listen on `ADDRESS`. The default is 127.0.0.1:8443.")
	f.StringVar(&s.cert, "tls-cert", "", "Serve HTTPS with the certificate chain in `FILE`.")
	f.StringVar(&s.key, "tls-key", "", "Read the certificate's private key from `FILE`.")
	f.Func("token-file", "Require the bearer token in `FILE`.", func(name string) error {
		s.tokenFile = name
		if name == "" {
			return errors.New("name a file")
		}
		return nil
	})
	f.Func("allow",
		"Look providers up on the registry `HOST` too, beside the two public ones. Repeatable.",
		func(name string) error {
			host, err := provider.ParseHost(name)
			s.handler.Hosts = append(s.handler.Hosts, host)
			return err
		})
	f.DurationVar(&s.handler.TTL, "ttl", 5*time.Minute,
		"Use a version list for `DURATION` before asking again. The default is 5m.")
	f.IntVar(&s.handler.MaxFetches, "max-fetches", 8,
		"Run at most `N` downloads at once for each registry. The default is 8.")
	f.BoolVar(&a.options.Offline, "offline", false, "Serve what is in DIR, and make no request.")
	a.policyFlag(f)

	return func(ctx context.Context, args []string) error {
		switch {
		case len(args) > 1:
			return usageError{"serve", errors.New("name at most one folder")}
		case (s.cert == "") != (s.key == ""):
			return usageError{"serve", errors.New("give both -tls-cert and -tls-key, or neither")}
		case s.handler.TTL <= 0 || s.handler.MaxFetches <= 0:
			return usageError{"serve", errors.New("-ttl and -max-fetches must be above zero, such as -ttl=1s")}
		case len(args) == 1:
			s.handler.Dir = a.path(args[0])
		}
		return s.run(ctx, a)
	}
}

func (s *server) run(ctx context.Context, a *app) error {
	logger := a.serverLogger()
	web, err := s.prepare(a, logger)
	if err != nil {
		return err
	}
	a.options.Dir, a.options.Logger = a.chdir, logger
	client, err := a.client()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with -listen", err)
	}
	defer listener.Close()
	address, _ := listener.Addr().(*net.TCPAddr)
	s.handler.Loopback = address != nil && address.IP.IsLoopback()
	handler, err := client.MirrorHandler(ctx, s.handler)
	if err != nil {
		return err
	}
	defer handler.Close()
	web.Handler = dropStalled(handler)

	url, serve := "http://"+listener.Addr().String()+"/", web.Serve
	if web.TLSConfig != nil {
		url = "https://" + listener.Addr().String() + "/"
		serve = func(l net.Listener) error { return web.ServeTLS(l, "", "") }
	}
	started := struct {
		URL string `json:"url"`
	}{url}
	err = show(a, started, nil, func(w io.Writer) { fmt.Fprintf(w, "Serving the network mirror at %s\n", url) })
	if err != nil {
		return err
	}
	failed := make(chan error, 1)
	go func() { failed <- serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	logger.Info("shutting down")
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	if web.Shutdown(grace) != nil {
		return web.Close()
	}
	return nil
}

// prepare reads the token and the certificate, and makes the HTTP server.
func (s *server) prepare(a *app, logger *slog.Logger) (*http.Server, error) {
	token, set := os.LookupEnv("TFDEPS_SERVE_TOKEN")
	s.handler.Token = strings.TrimSpace(token)
	if set && s.handler.Token == "" && s.tokenFile == "" {
		return nil, errors.New("TFDEPS_SERVE_TOKEN is set but empty; " +
			"put a long random token in it, or unset it to serve without one")
	}
	if s.tokenFile != "" {
		data, err := limits.ReadNamed(a.path(s.tokenFile), limits.Settings)
		if err != nil {
			return nil, fmt.Errorf("reading the token: %w", err)
		}
		s.handler.Token = strings.Trim(text.TrimBOM(string(data)), " \t\r\n")
		if s.handler.Token == "" {
			return nil, fmt.Errorf("%s is empty; put a long random token in it", s.tokenFile)
		}
	}
	web := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
		Protocols:         new(http.Protocols),
	}
	// Go's HTTP/2 takes three times the CPU to send a large file.
	web.Protocols.SetHTTP1(true)
	if s.cert != "" {
		cert, err := tls.LoadX509KeyPair(a.path(s.cert), a.path(s.key))
		if err != nil {
			return nil, fmt.Errorf("reading -tls-cert and -tls-key: %w", err)
		}
		web.TLSConfig = &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}
	}
	return web, nil
}

// replyTimeout bounds one whole request. It must cover fetching the largest
// archive from the source and sending it over a slow link.
const replyTimeout = time.Hour

// dropStalled keeps a client that has stopped sending or reading from holding a connection for ever.
func dropStalled(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.SetWriteDeadline(time.Now().Add(replyTimeout))
		if r.ContentLength != 0 { // no route takes a body
			_ = control.SetReadDeadline(time.Now().Add(10 * time.Second))
		}
		next.ServeHTTP(w, r)
	})
}

func (a *app) serverLogger() *slog.Logger {
	opts := &slog.HandlerOptions{Level: slog.LevelInfo}
	if a.verbose {
		opts.Level = slog.LevelDebug
	}
	if a.json {
		return slog.New(slog.NewJSONHandler(a.stderr, opts))
	}
	return slog.New(slog.NewTextHandler(a.stderr, opts))
}
