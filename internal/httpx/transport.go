package httpx

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/turns"
	"github.com/tfdeps/tfdeps/provider"
)

// NewHTTPClient returns a client that follows the proxy variables, SSL_CERT_FILE
// and SSL_CERT_DIR in environ. It reads no certificate until the first request.
//
// It speaks HTTP/1.1 only. Each download then has a connection of its own, which
// is faster than sharing one, and a retry never lands on the one that stalled.
func NewHTTPClient(environ []string) (*http.Client, error) {
	vars := env.List(environ)
	proxy, err := proxyFunc(vars)
	if err != nil {
		return nil, err
	}
	t := &transport{vars: vars, base: &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		TLSHandshakeTimeout: 30 * time.Second,
		MaxIdleConns:        turns.WithinFileLimit(4 * maxInFlight),
		MaxIdleConnsPerHost: turns.WithinFileLimit(maxInFlight),
		IdleConnTimeout:     90 * time.Second,
		Protocols:           new(http.Protocols),
	}}
	t.base.Protocols.SetHTTP1(true)
	return &http.Client{Transport: t}, nil
}

// OfflineClient returns a client whose every request fails at once with
// [provider.ErrOffline].
func OfflineClient() *http.Client {
	return &http.Client{Transport: refusal{provider.ErrOffline}}
}

type refusal struct{ err error }

func (r refusal) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		_ = req.Body.Close()
	}
	return nil, r.err
}

// proxyFunc refuses a malformed proxy, which net/http would silently go around.
func proxyFunc(vars env.List) (func(*url.URL) (*url.URL, error), error) {
	get := func(name string) string {
		return strings.TrimSpace(cmp.Or(vars.Get(name), vars.Get(strings.ToLower(name))))
	}
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY"} {
		value := get(name)
		if !strings.Contains(value, "://") {
			value = "http://" + value
		}
		if _, err := url.Parse(value); err != nil {
			return nil, fmt.Errorf("%s is not a URL: write it as http://host:port, "+
				"and percent-encode any user and password", name)
		}
	}
	config := httpproxy.Config{HTTPSProxy: get("HTTPS_PROXY"), HTTPProxy: get("HTTP_PROXY"), NoProxy: get("NO_PROXY")}
	return config.ProxyFunc(), nil
}

// A transport puts off loading root certificates, which takes longer than a whole
// install from a warm store.
type transport struct {
	vars env.List
	base *http.Transport
	// pacer is here so that all clients with this transport slow down together.
	pacer pacer

	once     sync.Once
	rootsErr error
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	t.once.Do(func() { t.base.TLSClientConfig.RootCAs, t.rootsErr = loadRoots(t.vars) })
	resp, err := t.base.RoundTrip(req)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok && t.rootsErr != nil {
		err = fmt.Errorf("%w (%w)", err, t.rootsErr)
	}
	return resp, err
}

// CloseIdleConnections serves the method of [http.Client] with that name.
func (t *transport) CloseIdleConnections() { t.base.CloseIdleConnections() }

// loadRoots returns the certificates to trust, or nil to trust only the system's.
// As in Go on Linux, the system's stay trusted unless both variables are set. An
// unreadable file stops nothing: its error is shown only if a certificate is refused.
func loadRoots(vars env.List) (*x509.CertPool, error) {
	file, dirs := vars.Get("SSL_CERT_FILE"), vars.Get("SSL_CERT_DIR")
	if file == "" && dirs == "" {
		return nil, nil
	}
	pool := x509.NewCertPool()
	if file == "" || dirs == "" {
		if system, err := x509.SystemCertPool(); err == nil {
			pool = system
		}
	}
	for _, dir := range filepath.SplitList(dirs) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			_ = addRoots(pool, filepath.Join(dir, entry.Name())) // Such folders hold other files too.
		}
	}
	if file != "" {
		if err := addRoots(pool, file); err != nil {
			return pool, fmt.Errorf("SSL_CERT_FILE was not used: %w", err)
		}
	}
	return pool, nil
}

func addRoots(pool *x509.CertPool, path string) error {
	data, err := limits.ReadNamed(path, limits.ConfigFile)
	if err == nil && !pool.AppendCertsFromPEM(text.TrimBOM(data)) {
		return fmt.Errorf("%s holds no PEM certificate", path)
	}
	return err
}
