package main

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"time"

	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const (
	fileServerRole = "file-server"

	serveStore = "store-serve"
	serveDir   = "served"
)

// serveFiles is the server that tfdeps serve is compared with.
func serveFiles(ctx context.Context, dir, cert, key string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println("listening on", listener.Addr())
	server := &http.Server{Handler: http.FileServer(http.Dir(dir)), Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)                       // as tfdeps serve does, since it is faster
	context.AfterFunc(ctx, func() { _ = server.Close() }) // The process is ending.
	if err := server.ServeTLS(listener, cert, key); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// serveCold has each client install one package, so that all packages are asked
// for at once and each by many.
func (t *tool) serveCold(ctx context.Context) (measurement, error) {
	for _, name := range []string{serveStore, serveDir} {
		if _, err := t.empty(name); err != nil {
			return measurement{}, err
		}
	}
	var elapsed time.Duration
	m, err := t.serving(ctx, func(l *load) error {
		start := time.Now()
		defer func() { elapsed = time.Since(start) }()
		return l.install(ctx)
	})
	m.Time, m.packages = elapsed, len(t.packages())
	return m, err
}

// serveWarm gives time and CPU for each gigabyte that the clients received.
func (t *tool) serveWarm(ctx context.Context) (measurement, error) {
	period := 5 * time.Second
	if t.opts.small {
		period = time.Second
	}
	var received int64
	m, err := t.serving(ctx, func(l *load) (err error) {
		received, err = l.saturate(ctx, period)
		return err
	})
	if err != nil {
		return m, err
	}
	gigabytes := float64(received) / (1000 * megabyte)
	m.Time, m.CPU = time.Duration(float64(period)/gigabytes), time.Duration(float64(m.CPU)/gigabytes)
	return m, nil
}

func (b *bench) packages() (all []registrytest.Package) {
	for _, p := range b.published {
		for _, platform := range slices.Sorted(maps.Keys(p.Packages)) {
			all = append(all, p.Packages[platform])
		}
	}
	return all
}

// serving runs the tool as a server for as long as use takes.
func (t *tool) serving(ctx context.Context, use func(*load) error) (measurement, error) {
	if err := writeCertificate(t.home); err != nil {
		return measurement{}, err
	}
	dir := t.path(serveDir)
	cert := t.path("cert.pem")
	key := t.path("key.pem")
	args := []string{"serve", "-listen=127.0.0.1:0", "-tls-cert=" + cert, "-tls-key=" + key, "-allow=" + host, dir}
	if t.name == fileServer {
		args = []string{fileServerRole, dir, cert, key}
	}
	p, err := t.start(ctx, t.home, serveStore, args...)
	if err != nil {
		return measurement{}, err
	}
	address, err := t.awaitAddress(p)
	if err == nil {
		l := newLoad("https://"+address, t.registry.CertPEM(), t.packages())
		err = use(l)
		l.close()
	}
	p.interrupt()
	m, exitErr := t.finish(p)
	return m, errors.Join(err, exitErr)
}

var loopbackAddress = regexp.MustCompile(`(127\.0\.0\.1:[1-9]\d{3,4})\D`)

// awaitAddress finds where a server listens in what it prints.
func (t *tool) awaitAddress(p *process) (string, error) {
	for deadline := time.After(30 * time.Second); ; {
		for _, m := range loopbackAddress.FindAllSubmatch(p.output(), -1) {
			if address := string(m[1]); address != string(t.registry.Host()) {
				return address, nil
			}
		}
		select {
		case <-p.done:
			return "", errors.New("the server ended before it listened")
		case <-deadline:
			return "", commandError(p.argv, errors.New("it printed no address"), p.output())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// writeCertificate saves httptest's certificate, which the origin has too.
func writeCertificate(dir string) error {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	pair := server.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		return err
	}
	return files{
		"cert.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})),
		"key.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}.write(dir)
}
