package registry_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func dayInMay(day int) time.Time { return time.Date(2026, 5, day, 10, 0, 0, 0, time.UTC) }

// datedRegistry has 1.0.0 to 1.5.0 of a provider and a module, behind a host block and a token. 1.0.0 has no date.
func datedRegistry(t *testing.T, style registrytest.DateStyle, host provider.Host) (*registrytest.Registry, *registry.Client) {
	r := registrytest.Start(t, registrytest.Options{Dates: style, Token: "secret"})
	for minor := range 6 {
		version, date := fmt.Sprintf("1.%d.0", minor), time.Time{}
		if minor > 0 {
			date = dayInMay(minor)
		}
		r.MustPublish(registrytest.Release{Addr: string(host) + "/acme/net", Version: version, Date: date})
		r.MustPublishModule(registrytest.Module{Addr: string(host) + "/acme/net/aws", Version: "v" + version, Date: date})
	}
	token := func(context.Context, provider.Host) (string, error) { return "secret", nil }
	return r, registry.New(registry.Options{HTTPClient: r.Client(), Hosts: r.Hosts(host), Credentials: token, Retries: -1})
}

func bothDates(t *testing.T, c *registry.Client, host provider.Host, minor uint64) (ofProvider, ofModule time.Time) {
	v, _ := provider.ParseVersion(fmt.Sprintf("1.%d.0", minor))
	ofProvider, err := c.ReleaseDate(t.Context(), provider.Addr{Host: host, Namespace: "acme", Type: "net"}, v)
	module := registry.ModuleAddr{Host: host, Namespace: "acme", Name: "net", System: "aws"}
	ofModule, moduleErr := c.ModuleDate(t.Context(), module, v.String())
	if ofProvider.IsZero() != (err != nil) || ofModule.IsZero() != (moduleErr != nil) {
		t.Errorf("want either a date or an error: %v, %v; %v, %v", ofProvider, err, ofModule, moduleErr)
	}
	return ofProvider, ofModule
}

func TestDatesOfEachKindOfRegistry(t *testing.T) {
	for _, row := range []struct {
		style              registrytest.DateStyle
		host               provider.Host
		providers, modules bool
		mostRequests       int
	}{
		{registrytest.DatesPublic, "registry.terraform.io", true, true, 2},
		{registrytest.DatesPublic, "registry.opentofu.org", true, true, 0},
		{registrytest.DatesPublic, "example.com", true, true, 10},
		{registrytest.DatesHCP, "example.com", true, true, 8},
		{registrytest.DatesGitLab, "example.com", false, true, 7},
		{registrytest.DatesNone, "registry.terraform.io", false, false, 8},
		{registrytest.DatesNone, "registry.opentofu.org", false, false, 6},
	} {
		t.Run(fmt.Sprint(row.style, row.host), func(t *testing.T) {
			t.Parallel()
			r, c := datedRegistry(t, row.style, row.host)
			for minor := range uint64(5) {
				want := dayInMay(int(minor + 1))
				ofProvider, ofModule := bothDates(t, c, row.host, minor+1)
				if ofProvider.Equal(want) != row.providers || ofModule.Equal(want) != row.modules {
					t.Errorf("1.%d.0 has the dates %v and %v", minor+1, ofProvider, ofModule)
				}
			}
			if n := r.Requests().Count(registrytest.KindDates); n > row.mostRequests {
				t.Errorf("%d requests for dates", n)
			}
			if ofProvider, ofModule := bothDates(t, c, row.host, 0); !ofProvider.IsZero() || !ofModule.IsZero() {
				t.Errorf("the undated release has the dates %v and %v", ofProvider, ofModule)
			}
			for _, req := range r.Requests() {
				if req.Host != string(r.Host()) {
					t.Errorf("a moved registry was asked for at %s%s", req.Host, req.Path)
				}
			}
		})
	}
}

func TestASurprisingDateIsUnknown(t *testing.T) {
	const host = "registry.terraform.io"
	r, _ := datedRegistry(t, registrytest.DatesPublic, host)
	for body, known := range map[string]bool{
		`{"version":"1.5.0","published_at":"2026-05-04T10:00:00.123456Z"}`: true,
		`{"version":"1.4.0","published_at":"2026-05-04T10:00:00Z"}`:        false,
		`{"version":"1.5.0","published_at":"0001-01-01T00:00:00Z"}`:        false,
		`{"version":"1.5.0","published_at":"1970-01-01T00:00:00Z"}`:        false,
		`{"version":"1.5.0","published_at":"last week"}`:                   false,
		`{"version":"1.5.0","published_at":1777888800}`:                    false,
		`{"included":7}`: false, `<html>`: false, ``: false,
	} {
		remove := r.Use(func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if strings.HasSuffix(req.URL.Path, "/versions") {
					next.ServeHTTP(w, req)
					return
				}
				fmt.Fprint(w, body)
			})
		})
		token := func(context.Context, provider.Host) (string, error) { return "secret", nil }
		c := registry.New(registry.Options{HTTPClient: r.Client(), Hosts: r.Hosts(), Credentials: token})
		if ofProvider, ofModule := bothDates(t, c, host, 5); ofProvider.IsZero() == known || ofModule.IsZero() == known {
			t.Errorf("%s gives %v and %v", body, ofProvider, ofModule)
		}
		remove()
	}
}
