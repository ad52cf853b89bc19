package registry

import (
	"context"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
)

// ModuleRequirements returns, by version, the constraints that a module's top folder
// puts on a provider, as the registry's list of versions tells them. The protocol does
// not ask for this, so many registries tell nothing. It is a hint, and may be incomplete.
func (c *Client) ModuleRequirements(
	ctx context.Context, addr ModuleAddr, on provider.Addr,
) (map[string]provider.Constraints, error) {
	reply, _, err := c.askModule(ctx, addr, "versions")
	if err != nil {
		return nil, err
	}
	var body struct {
		Modules []struct {
			Versions []struct {
				Version listedVersion
				Root    struct {
					Providers []struct{ Name, Namespace, Source, Version string }
				}
			}
		}
	}
	if err := reply.Decode(&body); err != nil || len(body.Modules) == 0 {
		return nil, err
	}
	told := map[string]provider.Constraints{}
	for _, release := range body.Modules[0].Versions {
		version := strings.TrimPrefix(string(release.Version), "v")
		for _, p := range release.Root.Providers {
			source := p.Source
			if source == "" {
				source = strings.TrimPrefix(p.Namespace+"/"+p.Name, "/")
			}
			named, addrErr := provider.ParseAddr(source, provider.Terraform)
			constraints, err := provider.ParseConstraints(p.Version)
			if addrErr == nil && err == nil && named.Namespace == on.Namespace && named.Type == on.Type {
				told[version] = told[version].And(constraints)
			}
		}
	}
	return told, nil
}
