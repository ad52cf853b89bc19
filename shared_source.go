package tfdeps

import (
	"context"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/provider"
)

type sourceKey struct {
	dialect         provider.Dialect
	kind            cliconfig.MethodKind
	location        string
	downloadRetries int
	evidence        bool
}

// sharedSource returns the job's source for a method. Roots that cannot share an
// installer, such as those with policies of their own, still share its requests.
func (r *root) sharedSource(ctx context.Context, m cliconfig.Method, evidence bool) (provider.Source, error) {
	key := sourceKey{r.dialect, m.Kind, m.Location, m.DownloadRetries, evidence && m.Kind == cliconfig.NetworkMirror}
	return r.sources.Do(ctx, key, func() (provider.Source, error) {
		source, err := r.methodSource(ctx, m, evidence)
		return &askedOnce{Source: source}, err
	})
}

// askedOnce remembers a source's answers.
type askedOnce struct {
	provider.Source
	versions memo.Map[provider.Addr, *provider.VersionList]
	packages memo.Map[provider.Ref, *provider.Package]
}

func (s *askedOnce) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	return s.versions.Do(ctx, addr, func() (*provider.VersionList, error) { return s.Source.Versions(ctx, addr) })
}

func (s *askedOnce) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	return s.packages.Do(ctx, ref, func() (*provider.Package, error) { return s.Source.Package(ctx, ref) })
}
