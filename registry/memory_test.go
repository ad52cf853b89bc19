package registry_test

import (
	"errors"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
)

func TestLargeRepliesTakeLittleMemory(t *testing.T) {
	var body string
	client := &http.Client{Transport: inProcess(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, body)
	})}
	c := registry.New(registry.Options{HTTPClient: client, Hosts: map[provider.Host]map[string]string{
		"example.com": {"providers.v1": "/p/", "modules.v1": "/m/"},
	}})
	m, err := mirror.NewNetwork("https://example.com/", mirror.NetworkOptions{HTTPClient: client})
	if err != nil {
		t.Fatal(err)
	}
	ref := linuxRef("a", provider.Version{Major: 1})
	module := registry.ModuleAddr{Host: "example.com", Namespace: "a", Name: "b", System: "c"}
	versions := func() error { return errorOf(c.Versions(t.Context(), ref.Addr)) }
	modules := func() error { return errorOf(c.ModuleVersions(t.Context(), module)) }
	offer := func() error { return errorOf(c.Package(t.Context(), ref)) }
	index := func() error { return errorOf(m.Versions(t.Context(), ref.Addr)) }
	document := func() error { return errorOf(m.Package(t.Context(), ref)) }
	entry := `{"version":"1.0.0","platforms":[` + strings.Repeat("{},", 1000) + `{}]}`
	usual := `{"version":"1.0.0","platforms":[` + strings.Repeat(`{"os":"linux","arch":"amd64"},`, 14) + `{}]}`
	for _, c := range []struct {
		start, item, end string
		size             int
		ask              func() error
		want             error
	}{
		{`{"versions":[{"version":"1.0.0","platforms":[`, `{}`, `]}]}`, 30 << 20, versions, limits.ErrExceeded},
		{`{"versions":[`, entry, `]}`, 8 << 20, versions, limits.ErrExceeded},
		{`{"versions":[`, entry, `]}`, 5 << 20, versions, nil},
		{`{"versions":[`, usual, `]}`, 4 << 20, versions, nil},
		{`{"warnings":[`, `""`, `]}`, 4 << 20, versions, limits.ErrExceeded},
		{`{"modules":[{"versions":[`, `{}`, `]}]}`, 4 << 20, modules, limits.ErrExceeded},
		{`{"signing_keys":{"gpg_public_keys":[`, `{}`, `]}}`, 4 << 20, offer, limits.ErrExceeded},
		{`{"versions":{`, `"":{}`, `}}`, 4 << 20, index, limits.ErrExceeded},
		{`{"archives":{"a":{"hashes":[`, `""`, `]}}}`, 4 << 20, document, limits.ErrExceeded},
	} {
		body = c.start + strings.Repeat(c.item+",", c.size/(len(c.item)+1)) + c.item + c.end
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := c.ask()
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, c.want) || used > 250<<20 {
			t.Errorf("%.60s: allocated %d MiB, and got %v", body, used>>20, err)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }
