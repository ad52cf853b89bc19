package registry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A ModuleAddr is the address of a module in a registry.
type ModuleAddr struct {
	Host                    provider.Host
	Namespace, Name, System string
}

// String returns "host/namespace/name/system".
func (a ModuleAddr) String() string {
	return strings.Join([]string{string(a.Host), a.Namespace, a.Name, a.System}, "/")
}

// A ModuleLocation says where one version of a module is.
type ModuleLocation struct {
	// Source is a remote module address, made absolute if the registry gave a
	// relative one. It is not validated, and its query may hold a secret.
	Source string
	// Direct says that Source is the plain URL of an archive, to be fetched with
	// one GET, whatever its name ends in.
	Direct bool
	// UseCredentials says that this GET needs the registry's token.
	UseCredentials bool
}

// ModuleVersions lists a module's versions as the registry writes and orders them.
// Some may not parse. The error wraps [provider.ErrNotFound] if there is no such module.
func (c *Client) ModuleVersions(ctx context.Context, addr ModuleAddr) ([]string, error) {
	versions, err := c.moduleVersions(ctx, addr)
	if err != nil {
		return nil, fmt.Errorf("module %s: %w", text.Line(addr.String()), err)
	}
	return versions, nil
}

func (c *Client) moduleVersions(ctx context.Context, addr ModuleAddr) ([]string, error) {
	reply, _, err := c.askModule(ctx, addr, "versions")
	if errors.Is(err, provider.ErrNotFound) {
		return nil, fmt.Errorf("module not found (%w); check its source address", err)
	}
	if err != nil {
		return nil, err
	}
	var body struct {
		Modules []struct {
			Versions []struct {
				Version listedVersion `json:"version"`
			} `json:"versions"`
		} `json:"modules"`
	}
	if err := reply.Decode(&body); err != nil {
		return nil, err
	}
	if len(body.Modules) == 0 {
		return nil, fmt.Errorf("the reply from %s lists no module; tell whoever runs the registry", text.URL(reply.URL))
	}
	versions := make([]string, len(body.Modules[0].Versions))
	for i, entry := range body.Modules[0].Versions {
		versions[i] = string(entry.Version)
	}
	return versions, nil
}

// ModuleLocation asks where a version of a module is. It accepts every form of
// reply that either tool does. The error wraps [provider.ErrNotFound] if there is
// no such version.
func (c *Client) ModuleLocation(ctx context.Context, addr ModuleAddr, version string) (ModuleLocation, error) {
	reply, asked, err := c.askModule(ctx, addr, version, "download")
	var location ModuleLocation
	if err == nil {
		location, err = c.readLocation(reply)
	}
	if err == nil {
		location.Source, err = location.absolute(asked)
	}
	if err != nil {
		return ModuleLocation{}, fmt.Errorf("module %s: %w", text.Line(addr.String()+" "+version), err)
	}
	return location, nil
}

// askModule makes a request about a module, and also returns the URL that it asked.
// Like the real tools, it goes on without a token if getting one fails. If the
// registry then refuses, the error also says why there was no token.
func (c *Client) askModule(
	ctx context.Context, addr ModuleAddr, more ...string,
) (reply *httpx.Reply, asked *url.URL, err error) {
	token, tokenErr := c.http.Token(ctx, addr.Host)
	segments := append([]string{addr.Namespace, addr.Name, addr.System}, more...)
	e, err := c.endpoint(ctx, addr.Host, modulesService, token)
	if err == nil {
		asked, err = e.url(segments...)
	}
	if err == nil {
		reply, err = c.ask(ctx, e, segments...)
	}
	refused := errors.Is(err, provider.ErrUnauthorized) || errors.Is(err, provider.ErrNotFound)
	if refused && tokenErr != nil {
		err = fmt.Errorf("%w (%w)", err, tokenErr)
	}
	return reply, asked, err
}

func (c *Client) readLocation(reply *httpx.Reply) (ModuleLocation, error) {
	header := reply.Header.Get("X-Terraform-Get")
	var body struct {
		Location       string `json:"location"`
		UseCredentials *bool  `json:"use_registry_credentials"`
	}
	var err error
	if len(bytes.TrimSpace(reply.Body)) > 0 {
		err = reply.Decode(&body)
	}
	inBody := err == nil && body.Location != ""
	preferBody := c.tofu || header == ""
	switch {
	case inBody && preferBody:
		direct := body.UseCredentials != nil
		return ModuleLocation{
			Source:         body.Location,
			Direct:         direct,
			UseCredentials: direct && *body.UseCredentials,
		}, nil
	case header != "":
		return ModuleLocation{Source: header}, nil
	case err != nil:
		return ModuleLocation{}, err
	}
	return ModuleLocation{}, fmt.Errorf("the reply from %s has neither an X-Terraform-Get header nor a location; "+
		"tell whoever runs the registry", text.URL(reply.URL))
}

// absolute resolves a relative Source against the URL that was asked, before redirects.
func (l ModuleLocation) absolute(asked *url.URL) (string, error) {
	relative := strings.HasPrefix(l.Source, "/") ||
		strings.HasPrefix(l.Source, "./") || strings.HasPrefix(l.Source, "../")
	if !l.Direct && !relative {
		return l.Source, nil
	}
	u, err := httpx.Resolve(asked, l.Source)
	if err != nil {
		return "", fmt.Errorf("the location from %s is invalid: %w; tell whoever runs the registry",
			text.URL(asked), err)
	}
	return u.String(), nil
}
