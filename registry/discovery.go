package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

const (
	providersService = "providers.v1"
	modulesService   = "modules.v1"
)

// services is a discovery document or a host block.
type services struct {
	from string   // This is what messages call the document or the block.
	base *url.URL // Relative URLs are resolved against this one.
	urls map[string]string
	// missing is the 404 of a host that has no document.
	missing error
}

func discoveryURL(host provider.Host) *url.URL {
	return &url.URL{Scheme: "https", Host: host.ASCII(), Path: "/.well-known/terraform.json"}
}

// hostBlock returns the services that [Options.Hosts] gives a host, or nil.
func (c *Client) hostBlock(host provider.Host) *services {
	urls, ok := c.hosts[host]
	if !ok {
		return nil
	}
	return &services{from: "the host block for " + string(host), base: discoveryURL(host), urls: urls}
}

// Origin returns the URL of addr's host, or the one that [Options.Hosts] puts in
// its place.
func (c *Client) Origin(addr provider.Addr) string {
	addr.Host = cmp.Or(c.aliases[addr.Host], addr.Host)
	block := c.hostBlock(addr.Host)
	if block == nil {
		return "https://" + string(addr.Host)
	}
	if u, err := block.find(providersService); err == nil {
		return text.URL(u)
	}
	return block.from
}

// Services returns the absolute URL of each service that a host offers, by names such as
// "modules.v1". They come from [Options.Hosts], or else from discovery. A service that is
// not given by an HTTP URL is left out.
func (c *Client) Services(ctx context.Context, host provider.Host) (map[string]string, error) {
	token, _ := c.http.Token(ctx, host) // Discovery seldom needs one, and says so if it does.
	s, err := c.servicesOf(ctx, cmp.Or(c.aliases[host], host), token)
	if err != nil {
		return nil, err
	}
	urls := map[string]string{}
	for name := range s.urls {
		if u, err := s.find(name); err == nil {
			urls[name] = u.String()
		}
	}
	return urls, nil
}

func (c *Client) servicesOf(ctx context.Context, host provider.Host, token string) (*services, error) {
	if block := c.hostBlock(host); block != nil {
		return block, nil
	}
	s, err := c.discovered.Do(ctx, discoveryKey{host, token}, func() (*services, error) {
		return c.discover(ctx, host, token)
	})
	if err != nil {
		return nil, fmt.Errorf("discovering the services of %s: %w", host, err)
	}
	return s, nil
}

func (c *Client) endpoint(ctx context.Context, host provider.Host, service, token string) (endpoint, error) {
	host = cmp.Or(c.aliases[host], host)
	s, err := c.servicesOf(ctx, host, token)
	if err != nil {
		return endpoint{}, err
	}
	base, err := s.find(service)
	return endpoint{host: host, base: base, token: token}, err
}

func (c *Client) discover(ctx context.Context, host provider.Host, token string) (*services, error) {
	u := discoveryURL(host)
	header := httpx.ProtocolHeader()
	header.Set("Accept", "application/json")
	req := httpx.Request{URL: u, Token: token, TokenOrigin: u, Header: header, Limit: limits.Discovery}
	reply, err := c.http.Get(ctx, req)
	if errors.Is(err, provider.ErrNotFound) {
		from := fmt.Sprintf("%s, which has no discovery document at %s,", host, text.URL(u))
		return &services{from: from, missing: err}, nil
	} else if err != nil {
		return nil, adviseLogin(err, host, token)
	}
	if err := reply.RequireJSON(); err != nil {
		return nil, err
	}
	var document map[string]any
	if err := reply.Decode(&document); err != nil {
		return nil, err
	}
	s := &services{from: text.URL(reply.URL), base: reply.URL, urls: map[string]string{}}
	for name, value := range document {
		s.urls[name], _ = value.(string) // Other services may hold any value.
	}
	return s, nil
}

// find returns a service's URL. As in the real tools, a missing final slash is added
// for modules only. For providers, the URL then loses its last segment when it is used.
func (s *services) find(service string) (*url.URL, error) {
	ref, ok := s.urls[service]
	if !ok {
		return nil, httpx.KeepStatus(s.lacks(service), s.missing)
	}
	u, err := httpx.Resolve(s.base, ref)
	if err == nil && u.User != nil {
		err = errors.New("the URL must not hold a user or password; use a token")
	}
	if err != nil {
		return nil, fmt.Errorf("%s has an invalid %s: %w", s.from, service, err)
	}
	if service == modulesService && !strings.HasSuffix(u.Path, "/") {
		u.RawPath = u.EscapedPath() + "/"
		u.Path += "/"
	}
	return u, nil
}

func (s *services) lacks(service string) error {
	family, _, _ := strings.Cut(service, ".")
	for _, name := range slices.Sorted(maps.Keys(s.urls)) {
		if strings.HasPrefix(name, family+".v") {
			return fmt.Errorf("%s offers %.50q, an unsupported version of the protocol; %s is needed",
				s.from, name, service)
		}
	}
	return fmt.Errorf("%s does not offer a registry of %s (%s); check the host in the address", s.from, family, service)
}
