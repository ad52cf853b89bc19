package audit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/verify"
)

// A release is one entry's own copy of a survey, which grows by downloads.
type release struct {
	survey
	policies []verify.Policy
	// gone is the registry's answer if it lacks the release, and unreached its
	// error if it gave none.
	gone, unreached error
}

// find returns the best evidence for a release: the registry's, or else the mirrors'.
func (a *Auditor) find(ctx context.Context, t Trust, addr provider.Addr, version provider.Version) *release {
	r := &release{policies: t.Policies}
	r.err = errors.New("no installation method covers it")
	if a.opts.Registry != nil && !slices.Contains(t.MirrorOnly, addr) {
		r.survey = *a.survey(ctx, releaseKey{a.opts.Registry, addr, version})
		if r.absent {
			r.gone = r.err
		} else {
			r.unreached = r.err
		}
	}
	// Offline, the registry's evidence is what the store has, which may be a part.
	if a.opts.Mirrors != nil && (r.err != nil || r.failure(isOffline) != nil) && r.failure(isRefusal) == nil {
		s := a.survey(ctx, releaseKey{a.opts.Mirrors, addr, version})
		if r.in == nil || r.err != nil && !s.absent || r.proven(s) > len(r.packages) {
			r.survey = *s
		}
	}
	r.packages = maps.Clone(r.packages)
	r.failures = maps.Clone(r.failures)
	return r
}

// fetch works out the digests of those platforms that are on offer and lack them.
func (r *release) fetch(ctx context.Context, platforms ...provider.Platform) {
	platforms = slices.DeleteFunc(slices.Clone(platforms), func(p provider.Platform) bool {
		return r.packages[p] == nil || r.h1(p) != "" || r.failures[p] != nil
	})
	attempts := lists.MapAtOnce(platforms, entriesAtOnce, func(p provider.Platform) attempt {
		pkg, err := r.in.Fetch(ctx, r.ref(p), install.FetchOptions{})
		return attempt{pkg, err}
	})
	for i, got := range attempts {
		if got.err != nil {
			r.failures[platforms[i]] = got.err
		} else {
			r.packages[platforms[i]] = got.pkg
		}
	}
}

// h1 returns a platform's h1, or "" if it is not known.
func (r *release) h1(p provider.Platform) hashes.Hash {
	if pkg := r.packages[p]; pkg != nil {
		return pkg.Digests.H1
	}
	return ""
}

// signer is a package's signer, with Pinned as the policies set it.
func (r *release) signer(pkg *install.Package) provider.Signer {
	s := pkg.Verdict.Signer
	for _, p := range r.policies {
		verdict, err := applyPolicy(verify.Policy{Pins: p.Pins}, pkg)
		s.Pinned = s.Pinned || err == nil && verdict.Signer.Pinned
	}
	return s
}

func (r *release) signers() []provider.Signer {
	signers := []provider.Signer{}
	for _, p := range platformsOf(r.packages) {
		if s := r.signer(r.packages[p]); !slices.Contains(signers, s) {
			signers = append(signers, s)
		}
	}
	return signers
}

// proves reports whether a package's verdict is the publisher's word, given the root's pins.
func (r *release) proves(pkg *install.Package) bool {
	verdict := pkg.Verdict
	verdict.Signer = r.signer(pkg)
	return trust.PublishersWord(pkg.Evidence, verdict)
}

// proven counts a survey's packages that prove something.
func (r *release) proven(s *survey) (n int) {
	for _, pkg := range s.packages {
		if r.proves(pkg) {
			n++
		}
	}
	return n
}

// A judged is a verifier whose verdict is in already.
type judged provider.Verdict

func (j judged) Verify(context.Context, provider.Ref, provider.Evidence) (*provider.Verdict, error) {
	return (*provider.Verdict)(&j), nil
}

func applyPolicy(p verify.Policy, pkg *install.Package) (*provider.Verdict, error) {
	return p.Wrap(judged(pkg.Verdict)).Verify(context.Background(), pkg.Ref, pkg.Evidence)
}

// known returns every hash that the release is known to have.
func (r *release) known() map[hashes.Hash]Hash {
	known := map[hashes.Hash]Hash{}
	for _, p := range platformsOf(r.packages) {
		pkg := r.packages[p]
		status := StatusUnproven
		if r.proves(pkg) {
			status = StatusVerified
		}
		add := func(h hashes.Hash, platform provider.Platform, file string) {
			old, seen := known[h]
			mayGainPlatform := old.Status == status && old.Platform == provider.Platform{}
			gainsProof := old.Status != status && status == StatusVerified
			if h != "" && (!seen || mayGainPlatform || gainsProof) {
				known[h] = Hash{h, status, platform, file}
			}
		}
		for _, f := range slices.Concat(pkg.Verdict.Files, otherLines(pkg)) {
			add(f.Hash, f.Platform, f.Name)
		}
		for _, h := range pkg.Digests.Set().With(pkg.Verdict.Archive) {
			add(h, p, "")
		}
	}
	return known
}

// otherLines returns the lines of sums whose verdict covers one archive alone,
// as it does if they have a comment. They are signed all the same.
func otherLines(pkg *install.Package) (files []provider.ReleaseFile) {
	if len(pkg.Verdict.Files) != 1 {
		return nil
	}
	for line := range strings.Lines(string(pkg.Evidence.Sums)) {
		fields := strings.Fields(line)
		startsWithSum := len(fields) > 1 && len(fields[0]) == 64 && strings.Trim(fields[0], "0123456789abcdef") == ""
		if startsWithSum {
			files = append(files, provider.ReleaseFile{Name: fields[1], Hash: hashes.Hash("zh:" + fields[0])})
		}
	}
	return files
}

// published returns the platforms that the publisher is known to have released,
// and whether that is surely all of them.
func (r *release) published() (platforms []provider.Platform, all bool) {
	var authoritative bool
	for _, pkg := range r.packages {
		if !r.proves(pkg) {
			continue
		}
		signed := []provider.Platform{pkg.Ref.Platform}
		for _, f := range pkg.Verdict.Files {
			if f.Platform != (provider.Platform{}) {
				signed = append(signed, f.Platform)
			}
		}
		// Sums for one platform may be one of several, unless the registry lists no other.
		all = all || len(sortedPlatforms(signed)) > 1
		authoritative = authoritative || pkg.Evidence.Authoritative
		platforms = sortedPlatforms(platforms, signed)
	}
	if authoritative && len(r.listed) > 0 {
		all = len(sortedPlatforms(platforms, r.listed)) == len(platforms)
	}
	return platforms, all
}

// unhashed returns those of the platforms whose signed archives have no known h1.
func (r *release) unhashed(platforms []provider.Platform) []provider.Platform {
	return slices.DeleteFunc(slices.Clone(platforms), func(p provider.Platform) bool {
		return r.h1(p) != "" && r.proves(r.packages[p])
	})
}
