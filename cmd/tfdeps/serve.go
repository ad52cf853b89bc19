package main

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
)

func serveCommand() command {
	return command{
		name:    "serve",
		args:    "[DIR]",
		summary: "Run a verifying pull-through network mirror",
		help: `
Serves providers and registry modules to unmodified terraform and tofu, and prints
the CLI configuration for them. It fetches from the sources of its own CLI
configuration when a client first asks, verifies signature and policy, and keeps
archives in DIR, which is an ordinary mirror folder and by default inside the
store. The real clients need HTTPS: give a certificate, or put a proxy in front.

/healthz and /readyz are for health checks, and /metrics is for Prometheus. Logs
go to standard error. SIGHUP reloads the certificate, the token file, the policies
and the CLI configuration.

To require a bearer token, set TFDEPS_SERVE_TOKEN or give -token-file. Without
one, what may have been fetched with credentials is offered only on a loopback
address, so set one too if a proxy on this machine passes requests on. With one,
the clients' configuration holds a key, and only -print-config shows it.`,
		setup: setupServe,
	}
}

type server struct {
	handler           mirror.HandlerOptions
	listen, cert, key string
	tokenFile         string
	url               string
	printConfig       bool
	drain             time.Duration

	logger      *slog.Logger
	metrics     *serveMetrics
	certificate atomic.Pointer[tls.Certificate]
}

func setupServe(a *app, f *flag.FlagSet) action {
	s := &server{}
	s.handler.Hosts = []provider.Host{provider.Terraform.DefaultHost(), provider.Tofu.DefaultHost()}
	s.handler.Modules.Sources = map[provider.Host][]provider.Host{}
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
		"Look providers and modules up on the registry `HOST` too. Repeatable.",
		func(name string) error {
			host, err := provider.ParseHost(name)
			s.handler.Hosts = append(s.handler.Hosts, host)
			return err
		})
	f.Func("allow-source",
		"Let a registry's modules be fetched from another host, given as `REGISTRY=HOST`. Repeatable.", s.allowSource)
	f.StringVar(&s.url, "url", "", "Name `URL` in the clients' configuration, in place of the address of -listen.")
	f.BoolVar(&s.printConfig, "print-config", false, "Only print the CLI configuration for clients.")
	f.DurationVar(&s.handler.TTL, "ttl", 5*time.Minute,
		"Use a version list for `DURATION` before asking again. The default is 5m.")
	f.IntVar(&s.handler.MaxFetches, "max-fetches", 8,
		"Run at most `N` downloads at once for each registry. The default is 8.")
	f.Func("max-size", "Keep DIR within `SIZE`, such as 50GB, by removing what was used least recently.",
		func(size string) (err error) {
			s.handler.MaxSize, err = parseSize(size)
			if err == nil && s.handler.MaxSize == 0 {
				return errors.New("give a size above zero, or leave the flag out for no limit")
			}
			return err
		})
	f.DurationVar(&s.drain, "drain", 0,
		"After SIGTERM, fail /readyz but go on serving for `DURATION`. The default is 0s.")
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
		case s.drain < 0:
			return usageError{"serve", errors.New("-drain must not be negative")}
		case s.handler.MaxSize > 0 && a.options.Offline:
			return usageError{"serve", errors.New("-offline never changes the folder, so leave out -max-size")}
		case len(args) == 1:
			s.handler.Dir = a.path(args[0])
		}
		return s.run(ctx, a)
	}
}

func (s *server) allowSource(pair string) error {
	left, right, ok := strings.Cut(pair, "=")
	if !ok {
		return errors.New("give a registry and a host, as in registry.example.com=git.example.com")
	}
	registry, registryErr := provider.ParseHost(left)
	source, sourceErr := provider.ParseHost(right)
	s.handler.Modules.Sources[registry] = append(s.handler.Modules.Sources[registry], source)
	return errors.Join(registryErr, sourceErr)
}

func (s *server) run(ctx context.Context, a *app) error {
	// From here on SIGHUP does not end the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	s.logger, s.metrics = a.serverLogger(), newServeMetrics()
	s.handler.Observe, s.handler.Metrics = s.metrics.observe, s.metrics
	secrets, err := s.readSecrets(a)
	if err != nil {
		return err
	}
	s.handler.Token = secrets.token
	s.certificate.Store(secrets.certificate)
	a.options.Dir, a.options.Logger = a.chdir, s.logger
	client, err := a.client()
	if err != nil {
		return err
	}
	if s.printConfig {
		return s.printCLIConfig(ctx, a, client)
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
	if err := s.announce(ctx, a, client, listener.Addr().String()); err != nil {
		return err
	}

	web, failed := s.start(listener, handler)
	for {
		select {
		case err := <-failed:
			return err
		case <-hangups:
			s.reload(ctx, a, client, handler)
		case <-ctx.Done():
			return s.stop(context.WithoutCancel(ctx), web, handler)
		}
	}
}

// start serves requests in the background. The channel gets the error that ends that.
func (s *server) start(listener net.Listener, handler http.Handler) (*http.Server, <-chan error) {
	web := &http.Server{
		Handler:           dropStalled(handler),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
		Protocols:         new(http.Protocols),
	}
	// Go's HTTP/2 takes three times the CPU to send a large file.
	web.Protocols.SetHTTP1(true)
	failed := make(chan error, 1)
	if s.cert == "" {
		go func() { failed <- web.Serve(listener) }()
		return web, failed
	}
	web.TLSConfig = &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.Load(), nil },
		MinVersion:     tls.VersionTLS12,
	}
	go func() { failed <- web.ServeTLS(listener, "", "") }()
	return web, failed
}

// stop gives a load balancer time to notice, and then the replies in progress time to end.
func (s *server) stop(ctx context.Context, web *http.Server, handler *mirror.Handler) error {
	handler.Drain()
	s.logger.Info("shutting down")
	time.Sleep(s.drain)
	grace, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if web.Shutdown(grace) != nil {
		return web.Close()
	}
	return nil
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
