package install_test

import (
	"context"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// mute answers with neither a value nor an error.
type mute struct{ provider.Source }

func (mute) Versions(context.Context, provider.Addr) (*provider.VersionList, error) { return nil, nil }

func (mute) Verify(context.Context, provider.Ref, provider.Evidence) (*provider.Verdict, error) {
	return nil, nil
}

func TestAnEmbeddersSlipIsAnError(t *testing.T) {
	w := newWorld(t)
	for want, slip := range map[string]func(*install.Options, *install.Request){
		"neither a list nor an error": func(o *install.Options, _ *install.Request) { o.Source = mute{o.Source} },
		"no installation method":      func(o *install.Options, _ *install.Request) { o.Source = provider.Methods{{}} },
		"gave no verdict": func(o *install.Options, _ *install.Request) {
			o.Verifier = verify.Policy{}.Wrap(mute{})
		},
		"no verifier to wrap": func(o *install.Options, _ *install.Request) {
			o.Verifier = verify.Policy{}.Wrap(nil)
		},
		"unknown dialect": func(o *install.Options, _ *install.Request) { o.Dialect = "opentofu" },
		"os_arch": func(_ *install.Options, r *install.Request) {
			r.Platforms = []provider.Platform{{}}
		},
		"read-only lock": func(_ *install.Options, r *install.Request) {
			r.Platforms = []provider.Platform{{OS: "plan9", Arch: "arm"}}
		},
	} {
		opts, req := w.opts, request()
		opts.Source = w.registry()
		slip(&opts, &req)
		in, err := install.New(opts)
		if err == nil {
			_, err = in.Install(t.Context(), t.TempDir(), req)
			w.check(in.Close())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// unreleasing reserves a folder that needs no release.
type unreleasing struct {
	provider.Cache
	dir string
}

func (c unreleasing) Reserve(context.Context, provider.CacheKey) (string, func(), error) {
	return c.dir, nil, nil
}

func TestACacheNeedNotRelease(t *testing.T) {
	w := newWorld(t)
	w.opts.Cache = unreleasing{w.opts.Cache, t.TempDir()}
	_, got := w.install(request())
	w.wantHashes(got, w.full())
}

// archiveless lists a release's files, and does not say which of them the archive is.
type archiveless struct{ provider.Verifier }

func (v archiveless) Verify(ctx context.Context, ref provider.Ref, e provider.Evidence) (*provider.Verdict, error) {
	verdict, err := v.Verifier.Verify(ctx, ref, e)
	if err == nil {
		verdict.Archive = ""
	}
	return verdict, err
}

func TestAVerdictWithoutTheArchiveAddsNothingToALock(t *testing.T) {
	w := newWorld(t)
	w.opts.Verifier = archiveless{w.opts.Verifier}
	_, err := w.job().Lock(w.Context(), request(w.h1(darwin)))
	w.wantMismatch(err, provider.MismatchPlatform)
}
