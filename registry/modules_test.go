package registry_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

var network = registry.ModuleAddr{Host: "example.com", Namespace: "Acme", Name: "network", System: "aws"}

// canned returns a client whose services, at /v1/p/ and /v1/m, are all answered by h.
func canned(dialect provider.Dialect, h http.HandlerFunc) *registry.Client {
	return registry.New(registry.Options{
		Dialect: dialect, HTTPClient: &http.Client{Transport: inProcess(h)},
		Hosts: map[provider.Host]map[string]string{"example.com": {"providers.v1": "/v1/p/", "modules.v1": "/v1/m"}},
	})
}

func TestModuleVersions(t *testing.T) {
	f := public(t)
	if _, err := f.client.ModuleVersions(t.Context(), network); !errors.Is(err, provider.ErrNotFound) {
		t.Error(err)
	}
	f.answer(
		registrytest.KindModuleVersions,
		"text/plain",
		`{"modules":[{"versions":[{"version":"v1.2.0"},{"version":"junk"}]},{"versions":[{"version":"9.0.0"}]}]}`,
	)
	got, err := f.client.ModuleVersions(t.Context(), network)
	if err != nil || !slices.Equal(got, []string{"v1.2.0", "junk"}) {
		t.Errorf("%q, %v", got, err)
	}
	_, err = canned(
		"",
		func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"modules":[]}`) },
	).ModuleVersions(
		t.Context(),
		network,
	)
	wantError(t, err, "lists no module")
}

func TestModuleLocations(t *testing.T) {
	const base = "https://example.com/v1/m/Acme/network/aws/"
	type location = registry.ModuleLocation
	for _, tc := range []struct {
		header, body string
		want, tofu   location // tofu is zero if it is the same
		fails        string
	}{
		{header: "git::ssh://h/r", want: location{Source: "git::ssh://h/r"}},
		{header: "github.com/o/r", body: "OK", want: location{Source: "github.com/o/r"}},
		{header: "/a.zip//sub?x=1", body: "{}", want: location{Source: "https://example.com/a.zip//sub?x=1"}},
		{header: "../a.zip", want: location{Source: base + "a.zip"}},
		{body: `{"location":"./a.zip"}`, want: location{Source: base + "1.0.0/a.zip"}},
		{header: "h", body: `{"location":"b"}`, want: location{Source: "h"}, tofu: location{Source: "b"}},
		{
			body: `{"location":"blob","use_registry_credentials":true}`,
			want: location{Source: base + "1.0.0/blob", Direct: true, UseCredentials: true},
		},
		{
			body: `{"location":"https://h/b","use_registry_credentials":false}`,
			want: location{Source: "https://h/b", Direct: true},
		},
		{body: `{"location":"file:///b?SECRET","use_registry_credentials":true}`, fails: "must start with"},
		{body: "<html>", fails: "JSON"},
		{fails: "neither"},
	} {
		for _, dialect := range []provider.Dialect{provider.Terraform, provider.Tofu} {
			got, err := canned(dialect, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/moved" {
					http.Redirect(w, r, "/moved", http.StatusFound)
					return
				}
				w.Header().Set("X-Terraform-Get", tc.header)
				fmt.Fprint(w, tc.body)
			}).ModuleLocation(t.Context(), network, "1.0.0")
			want := tc.want
			if dialect == provider.Tofu && tc.tofu.Source != "" {
				want = tc.tofu
			}
			if tc.fails != "" {
				wantError(t, err, tc.fails)
			} else if err != nil || got != want {
				t.Errorf("%s, %+v: %+v, %v", dialect, tc, got, err)
			}
		}
	}
}

func TestNamesStayOneSegment(t *testing.T) {
	var asked []string
	client := canned("", func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, r.URL.String())
		w.Header().Set("X-Terraform-Get", "x")
		w.WriteHeader(http.StatusNoContent)
	})
	addr := registry.ModuleAddr{Host: "example.com", Namespace: "a:b", Name: "../é", System: "c?d#"}
	if _, err := client.ModuleLocation(t.Context(), addr, "1.0.0+x"); err != nil {
		t.Error(err)
	}
	_, err := client.ModuleLocation(t.Context(), network, "..")
	wantError(t, err, "cannot be part")
	if want := []string{
		"https://example.com/v1/m/a:b/..%2F%C3%A9/c%3Fd%23/1.0.0+x/download",
	}; !slices.Equal(
		asked,
		want,
	) {
		t.Errorf("asked for %q", asked)
	}
}
