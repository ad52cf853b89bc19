package registrytest_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestStatusFault(t *testing.T) {
	reg, _ := startWith(t, registrytest.Options{}, registrytest.Release{})
	reg.Inject(
		registrytest.Fault{Kind: registrytest.KindPackage, Path: "darwin", Times: 2, Status: 429, RetryAfter: "7"},
	)
	for i, step := range []struct {
		path   string
		status int
	}{{"linux/amd64", 200}, {"darwin/arm64", 429}, {"darwin/arm64", 429}, {"darwin/arm64", 200}} {
		r := get(t, reg, widgetURL+"1.0.0/download/"+step.path)
		if r.status != step.status || (r.header.Get("Retry-After") == "7") != (step.status == 429) {
			t.Errorf("request %d: %d %v, want %d", i, r.status, r.header, step.status)
		}
	}
}

func TestBrokenBodyAndRanges(t *testing.T) {
	reg, p := startWith(t, registrytest.Options{}, registrytest.Release{})
	url, zip := describe(t, reg).Archive, p.Packages["linux_amd64"].Zip
	reg.Inject(registrytest.Fault{Times: 1, Break: true, After: 40})
	if r := get(t, reg, url); !errors.Is(r.err, io.ErrUnexpectedEOF) || !bytes.Equal(r.body, zip[:40]) {
		t.Errorf("got %d bytes and %v", len(r.body), r.err)
	}
	remove := reg.Inject(registrytest.Fault{NoRanges: true})
	if r := get(t, reg, url, "Range", "bytes=40-"); !bytes.Equal(r.body, zip) || r.header.Get("Accept-Ranges") != "" {
		t.Errorf("with no ranges: %d %v", r.status, r.header)
	}
	remove()
	if r := get(t, reg, url, "Range", "bytes=40-"); !bytes.Equal(r.body, zip[40:]) {
		t.Errorf("with ranges: %d %v", r.status, r.header)
	}
}

func TestCloseEndsAStall(t *testing.T) {
	reg, _ := startWith(t, registrytest.Options{}, registrytest.Release{})
	reg.Inject(registrytest.Fault{Kind: registrytest.KindArchive, Stall: true, After: 10})
	resp, err := reg.Client().Get(describe(t, reg).Archive)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if _, err := io.ReadFull(resp.Body, make([]byte, 10)); err != nil {
		t.Fatal(err)
	}
	reg.Close()
	if rest, err := io.ReadAll(resp.Body); err == nil || len(rest) > 0 {
		t.Errorf("after the stall came %d bytes and %v", len(rest), err)
	}
}

func TestMiddlewareOrder(t *testing.T) {
	reg := registrytest.Start(t, registrytest.Options{})
	var removers []func()
	for _, name := range []string{"a", "b", "c"} {
		removers = append(removers, reg.Use(func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				w.Header().Set("Seen", w.Header().Get("Seen")+name)
				next.ServeHTTP(w, req)
			})
		}))
	}
	removers[1]()
	if got := get(t, reg, reg.URL()).header.Get("Seen"); got != "ac" {
		t.Errorf("seen by %q, want ac", got)
	}
}
