package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/cache"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func downloads(reg *registrytest.Registry) int { return reg.Requests().Count(registrytest.KindArchive) }

func names(t testing.TB, dir string) (found []string) {
	t.Helper()
	for _, file := range must(os.ReadDir(dir)) {
		found = append(found, file.Name())
	}
	return found
}

func listed(t testing.TB, dir, version string) map[string]listing {
	t.Helper()
	return listings(t, must(os.ReadFile(filepath.Join(dir, widget, version+".json"))))
}

func TestWriteMergesRuns(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), filepath.Join(t.TempDir(), "new", "mí mirror")
	one, two := publish(reg, "1.0.0").Packages, publish(reg, "1.1.0").Packages
	first := write(t, dir, sourceOf(reg, nil), one[linux].Ref).Packages[0]
	if !first.Downloaded || first.Signer.KeyID != reg.Key().ID() ||
		first.Digests.H1 != one[linux].H1 || first.Path != filepath.Join(dir, place(first.Ref)) {
		t.Errorf("result = %+v", first)
	}
	write(t, dir, sourceOf(reg, nil), one[darwin].Ref, two[linux].Ref)

	equal(t, "files", names(t, filepath.Join(dir, widget)), []string{
		".tfdeps-digests", "1.0.0.evidence", "1.0.0.json", "1.1.0.evidence", "1.1.0.json", "index.json",
		one[darwin].Ref.Filename(), one[linux].Ref.Filename(), two[linux].Ref.Filename(),
	})
	equal(t, "index", tree(t, dir)[widget+"/index.json"],
		"{\n  \"versions\": {\n    \"1.0.0\": {},\n    \"1.1.0\": {}\n  }\n}")
	equal(t, "document", listed(t, dir, "1.0.0"), map[string]listing{
		darwin: {hashes.Set{one[darwin].H1}, one[darwin].Ref.Filename()},
		linux:  {hashes.Set{one[linux].H1}, one[linux].Ref.Filename()},
	})
	for name := range tree(t, dir) {
		if mode := must(os.Stat(filepath.Join(dir, name))).Mode(); mode&0o044 != 0o044 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v, which a web server could not read", name, mode)
		}
	}

	other := t.TempDir()
	write(t, other, sourceOf(reg, nil), two[linux].Ref, one[darwin].Ref, one[linux].Ref)
	equal(t, "the same packages in another order",
		tree(t, other, ".json", ".evidence"), tree(t, dir, ".json", ".evidence"))
}

// unusedCache notes that the installer has learnt a fact, which it does by inflating.
type unusedCache struct{ t *testing.T }

func (unusedCache) Get(context.Context, provider.CacheQuery) (*provider.CacheEntry, error) {
	return nil, provider.ErrNotFound
}

func (unusedCache) Reserve(context.Context, provider.CacheKey) (string, func(), error) {
	return "", nil, errors.ErrUnsupported
}

func (c unusedCache) Put(_ context.Context, e provider.CacheEntry) (string, error) {
	c.t.Errorf("%s was inflated again", e.Key.Ref)
	return "", nil
}

func TestWriteReportsAnArchiveFromTheStoreAsNew(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	pkg := publish(reg, "1.0.0").Packages[linux]
	store := cache.Open(t.TempDir())
	isNewIn := func(dir string) bool {
		in := must(install.New(install.Options{Source: sourceOf(reg, nil), Verifier: signatures, Cache: store}))
		defer in.Close()
		return must(mirror.Write(t.Context(), dir, in, wantsOf(pkg.Ref))).Packages[0].Downloaded
	}

	equal(t, "new in the first mirror", isNewIn(t.TempDir()), true)
	equal(t, "new in the second mirror", isNewIn(dir), true)
	equal(t, "new when it is there", isNewIn(dir), false)
	rewrite(t, filepath.Join(dir, place(pkg.Ref)), make([]byte, len(pkg.Zip)))
	equal(t, "new when it is repaired", isNewIn(dir), true)
	equal(t, "downloads", downloads(reg), 1)
}

func TestWriteAgainRepairsOnlyWhatIsDamaged(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	published := publish(reg, "1.0.0")
	a, b := published.Packages[linux], published.Packages[darwin]
	write(t, dir, sourceOf(reg, nil), a.Ref, b.Ref)
	before := tree(t, dir)

	in := must(install.New(install.Options{Source: sourceOf(reg, nil), Verifier: signatures, Cache: unusedCache{t}}))
	defer in.Close()
	lockedWants := []mirror.Want{{Ref: a.Ref}, {Ref: b.Ref, Locked: published.ZH}}
	again := must(mirror.Write(t.Context(), dir, in, lockedWants)).Packages
	if again[0].Downloaded || again[0].Digests.H1 != a.H1 || again[1].Signer.KeyID != reg.Key().ID() {
		t.Errorf("results = %+v", again)
	}
	equal(t, "files", tree(t, dir), before)
	equal(t, "downloads", downloads(reg), 2)

	rewrite(t, filepath.Join(dir, place(a.Ref)), make([]byte, len(a.Zip)))
	for _, name := range []string{"index.json", "1.0.0.json", "1.0.0.evidence", ".tfdeps-digests"} {
		put(t, dir, widget+"/"+name, []byte("{"))
	}
	write(t, dir, sourceOf(reg, nil), a.Ref, b.Ref)
	delete(before, widget+"/.tfdeps-digests")
	equal(t, "repaired files", tree(t, dir, ".json", ".zip", ".evidence"), before)
	equal(t, "downloads", downloads(reg), 3)
}

func TestIndexesFollowTheZips(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	source, ours := sourceOf(reg, nil), publish(reg, "1.0.0").Packages[linux].Ref
	theirs := put(t, dir, place(refOf(widget, "2.0.0", linux)), zipOf("aaaa"))
	const remote = `{"archives":{"linux_amd64":{"url":"https://files.example/a.zip"}}}`
	put(t, dir, "example.com/acme/remote/1.0.0.json", []byte(remote))
	put(t, dir, "example.com/acme/remote/index.json", []byte(`{"versions":{"1.0.0":{}}}`))
	write(t, dir, source, ours)
	equal(t, "h1", listed(t, dir, "2.0.0")[linux].Hashes[0], must(hashes.Zip(t.Context(), theirs)))

	if runtime.GOOS != "windows" {
		rewrite(t, theirs, zipOf("bbbb"))
		write(t, dir, source)
		changedH1 := must(hashes.Zip(t.Context(), theirs))
		equal(t, "h1 after a change that keeps size and time", listed(t, dir, "2.0.0")[linux].Hashes[0], changedH1)
	}

	put(t, dir, place(ours), zipOf("swapped"))
	warnings := write(t, dir, source).Warnings
	wantError(t, fmt.Errorf("%q", warnings), ours.Filename()+" is not the archive that was checked")

	put(t, dir, place(ours), []byte("no zip"))
	_, err := mirror.Write(t.Context(), dir, installerOf(t, source), nil)
	wantError(t, err, "left out of the index", ours.Filename())
	equal(t, "index", tree(t, dir)[widget+"/index.json"], "{\n  \"versions\": {\n    \"2.0.0\": {}\n  }\n}")

	check(t, errors.Join(os.Remove(theirs), os.Remove(filepath.Join(dir, place(ours)))))
	write(t, dir, source)
	equal(t, "indexes once the zips are gone", slices.Sorted(maps.Keys(tree(t, dir, ".json"))),
		[]string{"example.com/acme/remote/1.0.0.json", "example.com/acme/remote/index.json"})
}

func TestWriteGoesOnPastFailures(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	good := publish(reg, "1.0.0")
	swapped := reg.MustPublish(registrytest.Release{
		Addr: "bad.example/acme/swapped", Version: "1.0.0", Tamper: registrytest.SwappedArchive,
	})
	ref, escaping := good.Packages[linux].Ref, good.Packages[linux].Ref
	escaping.Addr.Namespace = "../.."
	write(t, dir, sourceOf(reg, nil), ref)
	before := tree(t, dir)

	written, err := mirror.Write(t.Context(), dir, installerOf(t, sourceOf(reg, nil)), []mirror.Want{
		{Ref: swapped.Packages[linux].Ref},
		{Ref: refOf(widget, "1.0.0", "plan9_arm")},
		{Ref: ref, Locked: publish(reg, "0.9.0").ZH},
		{Ref: ref, Locked: good.ZH},
		{Ref: ref, Locked: good.ZH},
		{Ref: escaping},
	})
	for i, want := range []error{provider.ErrUntrusted, provider.ErrNotFound, provider.ErrUntrusted, nil, nil} {
		p := written.Packages[i]
		if !errors.Is(p.Err, want) || (p.Error == "") != (want == nil) || want != nil && !errors.Is(err, want) {
			t.Errorf("package %d: %v, want %v; all: %v", i, p.Err, want, err)
		}
	}
	wantError(t, written.Packages[5].Err, "cannot be put in a mirror")
	equal(t, "files", tree(t, dir), before)
	equal(t, "hosts", names(t, dir), []string{"example.com"})
}

func TestRunsShareAFolder(t *testing.T) {
	t.Parallel()
	reg, dir := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	var refs []provider.Ref
	for _, version := range []string{"1.0.0", "1.1.0", "1.2.0"} {
		packages := publish(reg, version).Packages
		refs = append(refs, packages[linux].Ref, packages[darwin].Ref)
	}
	var wg sync.WaitGroup
	for i := range refs {
		in := installerOf(t, sourceOf(reg, nil))
		wg.Go(func() {
			if _, err := mirror.Write(t.Context(), dir, in, wantsOf(refs[i], refs[(i+1)%len(refs)])); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	equal(t, "downloads", downloads(reg), len(refs))
	alone := t.TempDir()
	write(t, alone, sourceOf(reg, nil), refs...)
	equal(t, "names", names(t, filepath.Join(dir, widget)), names(t, filepath.Join(alone, widget)))
	equal(t, "files", tree(t, dir, ".json", ".evidence"), tree(t, alone, ".json", ".evidence"))
}

func TestWriteKeepsEvidence(t *testing.T) {
	t.Parallel()
	reg, dir, copied := registrytest.Start(t, registrytest.Options{}), t.TempDir(), t.TempDir()
	ref := publish(reg, "1.0.0").Packages[linux].Ref
	write(t, dir, sourceOf(reg, nil), ref)
	write(t, copied, mirror.NewFilesystem(dir), ref)
	equal(t, "a mirror of a mirror", tree(t, copied, ".evidence"), tree(t, dir, ".evidence"))
	write(t, copied, networkOf(static(t, dir), mirror.NetworkOptions{}), ref)
	equal(t, "after a source with no signature", tree(t, copied, ".evidence"), tree(t, dir, ".evidence"))

	const newer = `{"format":2}`
	put(t, dir, widget+"/1.0.0.evidence", []byte(newer))
	_, err := mirror.Write(t.Context(), dir, installerOf(t, sourceOf(reg, nil)), wantsOf(ref))
	wantError(t, err, "newer release")
	equal(t, "newer evidence", tree(t, dir)[widget+"/1.0.0.evidence"], newer)
}

func TestPrune(t *testing.T) {
	t.Parallel()
	reg, dir, elsewhere := registrytest.Start(t, registrytest.Options{Token: "secret"}), t.TempDir(), t.TempDir()
	source := sourceOf(reg, token("secret"))
	kept, old := publish(reg, "1.1.0").Packages[linux], publish(reg, "1.0.0").Packages[linux]
	unused := reg.MustPublish(registrytest.Release{Addr: "other.example/acme/unused", Version: "1.0.0"}).Packages[linux]
	write(t, dir, source, kept.Ref, old.Ref, unused.Ref)
	put(t, dir, widget+"/1.0.0/darwin_arm64/terraform-provider-widget", []byte("12345"))
	put(t, dir, widget+"/README", nil)
	put(t, elsewhere, "terraform-provider-widget", nil)
	symlink(t, elsewhere, filepath.Join(dir, widget, "1.0.0/linux_arm"))
	before := tree(t, dir)

	_, err := mirror.Prune(t.Context(), dir, mirror.PruneOptions{})
	wantError(t, err, "no release to keep")
	opts := mirror.PruneOptions{Keep: []mirror.Release{{Addr: kept.Ref.Addr, Version: kept.Ref.Version}}, DryRun: true}
	want := []mirror.Pruned{
		{
			mirror.Release{Addr: old.Ref.Addr, Version: old.Ref.Version},
			[]provider.Platform{{OS: "darwin", Arch: "arm64"}, old.Ref.Platform, {OS: "linux", Arch: "arm"}},
			old.Size + 5,
		},
		{
			mirror.Release{Addr: unused.Ref.Addr, Version: unused.Ref.Version},
			[]provider.Platform{unused.Ref.Platform},
			unused.Size,
		},
	}
	equal(t, "dry run", must(mirror.Prune(t.Context(), dir, opts)), want)
	equal(t, "files after a dry run", tree(t, dir), before)

	opts.DryRun = false
	equal(t, "pruned", must(mirror.Prune(t.Context(), dir, opts)), want)
	fresh := t.TempDir()
	put(t, fresh, widget+"/README", nil)
	write(t, fresh, source, kept.Ref)
	equal(t, "hosts", names(t, dir), names(t, fresh))
	equal(t, "names", names(t, filepath.Join(dir, widget)), names(t, filepath.Join(fresh, widget)))
	equal(t, "indexes", tree(t, dir, ".json"), tree(t, fresh, ".json"))
	equal(t, "what a link led to", names(t, elsewhere), []string{"terraform-provider-widget"})
}

func TestASwappedArchiveDoesNotGetIntoTheIndex(t *testing.T) {
	reg, dir, ref := registrytest.Start(t, registrytest.Options{}), t.TempDir(), refOf(widget, "1.0.0", linux)
	publish(reg, "1.0.0")
	write(t, dir, sourceOf(reg, nil), ref)
	before := tree(t, dir, "1.0.0.json")
	put(t, dir, place(ref), zipOf("swapped"))
	if written := write(t, dir, sourceOf(reg, nil)); len(written.Warnings) != 1 {
		t.Errorf("got the warnings %q", written.Warnings)
	}
	equal(t, "the document", tree(t, dir, "1.0.0.json"), before)

	_, err := mirror.Write(t.Context(), dir, nil, wantsOf(ref))
	wantError(t, err, "needs an installer")
}
