package wiring

import (
	"context"

	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
)

// ModuleRequirements is [registry.Client.ModuleRequirements] with a root's registry client.
func (p *Pool) ModuleRequirements(
	ctx context.Context, s root.Settings, module registry.ModuleAddr, on provider.Addr,
) (map[string]provider.Constraints, error) {
	client, err := p.registry(ctx, s)
	if err != nil {
		return nil, err
	}
	return client.ModuleRequirements(ctx, module, on)
}
