package mirror

import (
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// A Release is a provider at one version, for all its platforms.
type Release struct {
	Addr    provider.Addr    `json:"address"`
	Version provider.Version `json:"version"`
}

// String returns the address and version.
func (r Release) String() string { return layout.Release(r).String() }
