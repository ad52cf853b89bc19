package wiring

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
)

// A Route says where a job gets providers. The zero value is their own registries.
type Route struct {
	// Configured follows the CLI configuration, as init does.
	Configured bool
	// Only, if it has any methods, is used in place of all else.
	Only []cliconfig.Method
	// PluginCache uses and fills the real tools' plugin cache, if one is configured.
	PluginCache bool
	// Evidence asks network mirrors for signed sums, even if no policy needs them.
	Evidence bool
}

// FolderMirrors returns a filesystem mirror for each of the folders that is named.
func FolderMirrors(folders root.Folders, dirs ...string) []cliconfig.Method {
	var methods []cliconfig.Method
	for _, dir := range dirs {
		if dir != "" {
			methods = append(methods, cliconfig.Method{Kind: cliconfig.FilesystemMirror, Location: folders.Path(dir)})
		}
	}
	return methods
}

// NamedMirrors returns the mirrors that options name. Each of folder and
// address may be empty.
func NamedMirrors(r root.Root, folder, address string) []cliconfig.Method {
	methods := FolderMirrors(r.Folders, folder)
	if address == "" {
		return methods
	}
	u, err := url.Parse(address)
	lacksFinalSlash := err == nil && u.Host != "" && u.Path != "" && !strings.HasSuffix(u.EscapedPath(), "/")
	if lacksFinalSlash {
		r.Warnings.Addf("A final slash was added to %s. Without it, terraform and tofu drop the last part of the path.",
			text.URL(u))
	}
	return append(methods, cliconfig.Method{Kind: cliconfig.NetworkMirror, Location: address})
}

// OCIMirrors returns the mirror that a template names, unless that is empty. A command
// line may leave out the dollar sign of "${type}", which a shell would expand.
func OCIMirrors(template string) []cliconfig.Method {
	if template == "" {
		return nil
	}
	template = strings.NewReplacer("${", "${", "{", "${").Replace(template)
	return []cliconfig.Method{{Kind: cliconfig.OCIMirror, Location: template}}
}

// Methods returns the installation methods of a route, as data.
func (p *Pool) Methods(ctx context.Context, s root.Settings, via Route) ([]cliconfig.Method, error) {
	direct := cliconfig.Method{Kind: cliconfig.Direct}
	switch {
	case len(via.Only) > 0:
		return via.Only, nil
	case !via.Configured || p.opts.Source != nil:
		return []cliconfig.Method{direct}, nil
	case s.CLI.Explicit:
		return s.CLI.Methods, nil
	}
	// With no provider_installation block, the real tools look in some folders
	// unasked. A provider that is found there is not looked for in its registry.
	var methods []cliconfig.Method
	for _, dir := range slices.Concat(s.LocalMirrors, s.CLI.ImpliedMirrors) {
		found, err := p.MirrorContents(ctx, dir)
		if err != nil {
			return nil, err
		}
		methods = append(methods, cliconfig.Method{Kind: cliconfig.FilesystemMirror, Location: dir})
		for _, addr := range found {
			direct.Exclude = append(direct.Exclude, provider.Pattern(addr))
		}
	}
	return append(methods, direct), nil
}

// MirrorContents returns the providers that a filesystem mirror holds.
func (p *Pool) MirrorContents(ctx context.Context, dir string) ([]provider.Addr, error) {
	return p.mirrorContents.Do(ctx, dir, mirror.NewFilesystem(dir).Addrs)
}
