// Package registrytest runs a provider and module registry for tests, and checks
// implementations of [provider.Source].
//
// Start with [Start], or [New] outside a test, and [Registry.Publish]. The
// registry speaks the real protocols over HTTPS on loopback, signs its releases
// with OpenPGP, and answers for addresses on any host. There are two ways in:
//
//   - Go code uses [Registry.Client], which reaches the registry under any host
//     name, so that discovery works as it is.
//   - Programs such as terraform and tofu get [Registry.CLIConfig] as their CLI
//     configuration, and [Registry.CertPEM] as the file that SSL_CERT_FILE names.
//
// [Registry.Requests] tells what was asked for. [Release.Tamper] makes a release
// dishonest, and [Registry.Inject] makes the network unreliable.
//
// [TestSource] is the conformance suite for a Source.
package registrytest

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

// Options configure a [Registry]. The zero value gives a public one.
type Options struct {
	// Token, unless empty, must come as a bearer token with each request of the
	// provider and module protocols. Discovery and files stay open.
	Token string
	// TokenForFiles requires Token for archives, sums and signatures too. The
	// real tools cannot install from such a registry.
	TokenForFiles bool
	// FilesURL is what the URLs of files begin with, such as
	// "https://cdn.example", or "/" for relative ones. The default is the origin
	// that the request was sent to.
	FilesURL string
	// Dates says how the dates of releases are given.
	Dates DateStyle
}

// A Registry is a running registry. It is safe for concurrent use.
type Registry struct {
	opts      Options
	key       *Key
	server    *httptest.Server
	transport *http.Transport
	routes    http.Handler
	cancel    context.CancelFunc

	mu         sync.Mutex
	providers  map[string][]*release       // The key is the path, and the oldest publication is first.
	modules    map[string][]*moduleRelease // These are kept in the same way.
	middleware []*Middleware
	log        []*Request
}

// New starts an empty registry. The caller must close it.
func New(opts Options) (*Registry, error) {
	key, err := NewKey(KeyOptions{})
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting a test registry: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &Registry{
		opts:      opts,
		key:       key,
		cancel:    cancel,
		providers: map[string][]*release{},
		modules:   map[string][]*moduleRelease{},
	}
	r.routes = r.newRoutes()
	r.server = &httptest.Server{Listener: listener, Config: &http.Server{
		Handler:     http.HandlerFunc(r.serveAnyStyle),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}}
	r.server.StartTLS()
	r.transport = r.newTransport()
	return r, nil
}

// Start is [New] for a test: it fails the test on an error, and closes the
// registry when the test ends.
func Start(t testing.TB, opts Options) *Registry {
	t.Helper()
	r, err := New(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// Close stops the registry and breaks off any reply in progress. It may be
// called more than once.
func (r *Registry) Close() {
	r.cancel()
	r.server.CloseClientConnections()
	r.server.Close()
	r.transport.CloseIdleConnections()
}

// URL returns "https://127.0.0.1:PORT".
func (r *Registry) URL() string { return r.server.URL }

// Host returns "127.0.0.1:PORT". Any client finds addresses on this host by
// discovery, with no host block.
func (r *Registry) Host() provider.Host { return provider.Host(r.server.Listener.Addr().String()) }

// Key returns the key that signs releases by default.
func (r *Registry) Key() *Key { return r.key }

// CertPEM returns the registry's certificate. It is that of [httptest], so it is
// also good for every other Registry and for [httptest.NewTLSServer].
func (r *Registry) CertPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.server.Certificate().Raw})
}

// Client returns a client that trusts the registry and never leaves this
// machine. Requests for a loopback IP address go where they say; those for any
// other host come to the registry.
func (r *Registry) Client() *http.Client { return &http.Client{Transport: r.transport} }

func (r *Registry) newTransport() *http.Transport {
	trusting := r.server.Client().Transport.(*http.Transport)
	return &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: trusting.TLSClientConfig.RootCAs, ServerName: "127.0.0.1"},
		MaxIdleConnsPerHost: 32,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if host, _, _ := net.SplitHostPort(address); !net.ParseIP(host).IsLoopback() {
				address = string(r.Host())
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}
}

// Hosts returns the services that point the given hosts at the registry, as host
// blocks do. With no arguments it covers both public registries.
func (r *Registry) Hosts(hosts ...provider.Host) map[provider.Host]map[string]string {
	all := map[provider.Host]map[string]string{}
	for _, host := range orPublic(hosts) {
		all[host] = r.services(r.URL(), host.ASCII())
	}
	return all
}

// CLIConfig returns [Registry.Hosts] as the text of a CLI configuration. It
// holds no credentials.
func (r *Registry) CLIConfig(hosts ...provider.Host) string {
	var b strings.Builder
	for _, host := range orPublic(hosts) {
		s := r.services(r.URL(), host.ASCII())
		fmt.Fprintf(&b, "host %q {\n  services = {\n    \"providers.v1\" = %q\n    \"modules.v1\"   = %q\n  }\n}\n",
			host, s["providers.v1"], s["modules.v1"])
	}
	return b.String()
}

func orPublic(hosts []provider.Host) []provider.Host {
	if len(hosts) == 0 {
		return []provider.Host{"registry.terraform.io", "registry.opentofu.org"}
	}
	return hosts
}

func (r *Registry) services(origin, host string) map[string]string {
	providers, modules := r.opts.Dates.servicePaths(host)
	return map[string]string{"providers.v1": origin + providers, "modules.v1": origin + modules}
}
