package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const clientCount = 200

// A load is a crowd of network mirror clients, each with one package to get.
type load struct {
	clients []*client
}

// A client has its own connection and offers HTTP/2, as the real tools do.
type client struct {
	http   *http.Client
	mirror string
	pkg    registrytest.Package
}

func newLoad(mirror string, certPEM []byte, packages []registrytest.Package) *load {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	l := &load{}
	for i := range clientCount {
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
		l.clients = append(l.clients, &client{&http.Client{Transport: transport}, mirror, packages[i%len(packages)]})
	}
	return l
}

func (l *load) close() {
	for _, c := range l.clients {
		c.http.CloseIdleConnections()
	}
}

// each runs all clients at once, and stops at the first error.
func (l *load) each(ctx context.Context, work func(context.Context, *client) error) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	for _, c := range l.clients {
		group.Go(func() error {
			if err := work(ctx, c); err != nil {
				return fmt.Errorf("a client of %s: %w", c.pkg.Ref, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// install has each client download its package once, and hash it.
func (l *load) install(ctx context.Context) error {
	return l.each(ctx, func(ctx context.Context, c *client) error {
		archive, err := c.locate(ctx)
		if err != nil {
			return err
		}
		sum := sha256.New()
		if _, err := c.request(ctx, http.MethodGet, archive, sum); err != nil {
			return err
		}
		if zh := hashes.FromSHA256([sha256.Size]byte(sum.Sum(nil))); zh != c.pkg.ZH {
			return fmt.Errorf("got %s, want %s", zh, c.pkg.ZH)
		}
		return nil
	})
}

// saturate has the clients repeat their requests for a time, and returns the
// bytes of archives that came. It checks sizes only, so that the clients' hashing
// does not hide the server's speed.
func (l *load) saturate(ctx context.Context, period time.Duration) (int64, error) {
	// Before the clock starts, connections are made and each archive is asked for:
	// tfdeps serve hashes a file when it first serves it.
	err := l.each(ctx, func(ctx context.Context, c *client) error {
		archive, err := c.locate(ctx)
		if err == nil {
			_, err = c.request(ctx, http.MethodHead, archive, io.Discard)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	var received atomic.Int64
	timed, cancel := context.WithTimeout(ctx, period)
	defer cancel()
	err = l.each(timed, func(ctx context.Context, c *client) error {
		for {
			n, err := c.drain(ctx)
			received.Add(n)
			if timed.Err() != nil {
				return nil
			} else if err != nil {
				return err
			}
		}
	})
	if err == nil && received.Load() == 0 {
		err = errors.New("no archive bytes came in time")
	}
	return received.Load(), errors.Join(err, ctx.Err())
}

func (c *client) drain(ctx context.Context) (int64, error) {
	archive, err := c.locate(ctx)
	if err != nil {
		return 0, err
	}
	n, err := c.request(ctx, http.MethodGet, archive, io.Discard)
	if err == nil && n != c.pkg.Size {
		err = fmt.Errorf("got %d bytes, want %d", n, c.pkg.Size)
	}
	return n, err
}

// locate reads the mirror's two documents, and returns the archive's URL.
func (c *client) locate(ctx context.Context) (string, error) {
	ref := c.pkg.Ref
	base, err := url.Parse(c.mirror + "/" + ref.Addr.String() + "/")
	if err != nil {
		return "", err
	}
	var documents struct {
		Versions map[string]struct{}
		Archives map[string]struct {
			URL    string
			Hashes hashes.Set
		}
	}
	for _, name := range []string{"index.json", ref.Version.String() + ".json"} {
		var body bytes.Buffer
		if _, err := c.request(ctx, http.MethodGet, base.String()+name, &body); err != nil {
			return "", err
		}
		if err := json.Unmarshal(body.Bytes(), &documents); err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
	}
	entry := documents.Archives[ref.Platform.String()]
	if _, listed := documents.Versions[ref.Version.String()]; !listed || !entry.Hashes.ContainsAny(c.pkg.H1, c.pkg.ZH) {
		return "", errors.New("the mirror does not list the package with one of its hashes")
	}
	archive, err := base.Parse(entry.URL)
	if err != nil || archive.Host != base.Host {
		return "", errors.Join(errors.New("the archive's URL is not on the mirror"), err)
	}
	return archive.String(), nil
}

func (c *client) request(ctx context.Context, method, url string, body io.Writer) (int64, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return 0, err
	}
	reply, err := c.http.Do(req)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s: %s", req.URL.Path, reply.Status)
	}
	return io.Copy(body, reply.Body)
}
