package requirements

import (
	"cmp"
	"context"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements/internal/decode"
	"github.com/tfdeps/tfdeps/requirements/internal/eval"
	"github.com/tfdeps/tfdeps/requirements/internal/state"
)

// A Cloud is the service that a root module's cloud block or remote backend names.
// In the addresses of its modules and providers, the generic hosts localterraform.com
// and localtofu.com stand for Host.
type Cloud struct {
	Host provider.Host
	// Token is the block's own, if it has one.
	Token string `json:"-"`
}

// Aliases maps each generic host to c.Host. It is nil for the zero Cloud.
func (c Cloud) Aliases() map[provider.Host]provider.Host {
	if c.Host == "" {
		return nil
	}
	return map[provider.Host]provider.Host{"localterraform.com": c.Host, "localtofu.com": c.Host}
}

// FindCloud returns the Cloud of the root module in dir, and follows no call. It returns
// zero if there is none, or if its host cannot be told. Faults are left for [Load] to report.
func FindCloud(ctx context.Context, dir string, opts Options) Cloud {
	l, err := newLoader(dir, opts)
	if err != nil {
		return Cloud{}
	}
	scope := l.root.Scope()
	if scope.Open(ctx) != nil || !scope.Module.Backend.HasRegistry() {
		return Cloud{}
	}
	backend := scope.Module.Backend
	name, _, err := scope.Text(ctx, backend.Hostname, "the hostname")
	if err != nil || l.root.ReadOutside() && !backend.Hostname.IsLiteral() {
		return Cloud{}
	}
	if name == "" {
		name = impliedHostname(l.root, backend)
	}
	host, err := provider.ParseHost(name)
	if err != nil {
		return Cloud{}
	}
	cloud := Cloud{Host: host}
	// A computed token could be any file of the user's, sent to a host of the checkout's choice.
	if backend.Token != nil && backend.Token.IsLiteral() && !scope.LinksOut() {
		cloud.Token = backend.Token.Text
	}
	return cloud
}

// impliedHostname returns the host of a block that names none.
func impliedHostname(root *eval.Root, backend *decode.Backend) string {
	const public = "app.terraform.io"
	if backend.Kind == decode.RemoteBackend {
		return cmp.Or(state.RecordedHostname(root), public)
	}
	return cmp.Or(root.Env.Get("TF_CLOUD_HOSTNAME"), public)
}
