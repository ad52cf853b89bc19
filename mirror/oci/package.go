package oci

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/provider"
)

// pushPackage puts a job's zip and manifest in the repository. Unless ix lists
// that zip already, it leaves an entry in the job.
func (p *publisher) pushPackage(ctx context.Context, r *repository, ix *index, j *job) error {
	parsed, err := provider.ParsePlatform(j.Ref.Platform.String())
	if err != nil || parsed != j.Ref.Platform {
		return errors.New("its platform is not valid")
	}
	dir, err := os.MkdirTemp(p.scratch, "")
	if err != nil {
		return err
	}
	defer func() { _ = fsx.RemoveAll(dir) }()

	layer, archive, err := p.obtain(ctx, r, j, dir)
	if err != nil {
		return err
	}
	old, err := r.layer(ctx, ix, j.Ref.Platform)
	listed := err == nil && old.Digest == layer.Digest && old.Size == layer.Size
	if !listed && !errors.Is(err, errNoPlatform) {
		if err := j.mayReplace(old, err); err != nil {
			return err
		}
	}
	if archive != "" {
		j.Uploaded, err = r.pushFile(ctx, layer, archive)
		if err != nil {
			return err
		}
	}
	if listed {
		return nil
	}
	j.entry, err = r.pushTarget(ctx, j.Ref, layer)
	j.Listed = true
	return err
}

// mayReplace decides whether to replace a platform that the index lists with another
// zip, or in a form that cannot be read. Others may have locked what is there, so
// it is replaced only if a lock file vouches for the new zip.
func (j *job) mayReplace(old ocispec.Descriptor, unreadable error) error {
	vouched := len(j.locks) > 0 && !j.Unverified
	replacing := fmt.Sprintf("replacing the entry for %s in %s", j.Ref.Platform, j.Reference)
	switch {
	case vouched && unreadable != nil:
		j.Warnings = append(j.Warnings, replacing+", which could not be read")
	case vouched:
		j.Warnings = append(j.Warnings, replacing+", which had "+string(zhOf(old)))
	case unreadable != nil:
		return fmt.Errorf("%w (to replace the entry, publish with a lock file that has the package's hash)", unreadable)
	default:
		return fmt.Errorf("%w: %s has it with %s, but %s offers %s; "+
			"find out why, and to replace it publish with a lock file that has the new hash",
			provider.ErrUntrusted, j.Reference, zhOf(old), j.Origin, j.Digests.ZH)
	}
	return nil
}

// obtain checks a job's package against its locks and describes it as a layer.
// It saves the archive below dir only if the repository may lack it.
func (p *publisher) obtain(
	ctx context.Context, r *repository, j *job, dir string,
) (layer ocispec.Descriptor, archive string, err error) {
	pkg, err := p.installer.Describe(ctx, j.Ref)
	if err != nil {
		return layer, "", err
	}
	j.Origin = pkg.Origin
	j.Signer = pkg.Verdict.Signer
	j.Digests = pkg.Digests
	j.Warnings = append(j.Warnings, pkg.Verdict.Warnings...)
	if zh := announced(pkg); zh != "" {
		j.Digests.ZH = zh
		layer.Size, err = r.stat(ctx, digestOf(zh))
		if err != nil {
			return layer, "", err
		}
	}
	locks := j.locks
	inRepository := layer.Size > 0
	if !inRepository {
		archive = filepath.Join(dir, "package.zip")
		opts := install.FetchOptions{Archive: archive}
		if len(locks) > 0 {
			// The download itself checks the first lock.
			opts.Locked = locks[0]
			locks = locks[1:]
		}
		layer.Size, err = p.download(ctx, j, opts)
		if err != nil {
			return layer, "", err
		}
	}
	for _, lock := range locks {
		if !lock.ContainsAny(j.Digests.Set()...) {
			if err := p.fetch(ctx, j, install.FetchOptions{Locked: lock, Archive: archive}); err != nil {
				return layer, "", err
			}
		}
	}
	layer.MediaType = zipLayer
	layer.Digest = digestOf(j.Digests.ZH)
	layer.Annotations = map[string]string{ocispec.AnnotationTitle: j.Ref.Filename()}
	return layer, archive, nil
}

// announced returns the zh hash of the archive on offer, by which it can be looked
// for in the repository. It returns "" if only a download can tell.
func announced(pkg *install.Package) hashes.Hash {
	claims := trust.ClaimsOf(pkg.Evidence, pkg.Verdict)
	known := pkg.Digests
	known.ZH = claims.SoleZH(known.ZH)
	if digestOf(known.ZH).Validate() != nil {
		return "" // A missing or malformed hash must not go into a URL.
	}
	if !claims.Admits(known) {
		return "" // The source also lists an h1 hash, which only the archive's content can meet.
	}
	return known.ZH
}

func (p *publisher) download(ctx context.Context, j *job, opts install.FetchOptions) (size int64, err error) {
	j.Digests = provider.Digests{} // Forget what was announced, and use the hashes of the bytes that arrive.
	if err := p.fetch(ctx, j, opts); err != nil {
		return 0, err
	}
	info, err := os.Stat(opts.Archive)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (p *publisher) fetch(ctx context.Context, j *job, opts install.FetchOptions) error {
	pkg, err := p.installer.Fetch(ctx, j.Ref, opts)
	if err != nil {
		return err
	}
	if zh := j.Digests.ZH; zh != "" && zh != pkg.Digests.ZH {
		return &provider.ChecksumError{
			Ref: j.Ref, Origin: pkg.Origin, Cause: provider.MismatchSource,
			Found: pkg.Digests.Set(), Expected: hashes.NewSet(zh),
		}
	}
	j.Digests = pkg.Digests
	j.Downloaded = j.Downloaded || pkg.Downloaded
	j.Unverified = j.Unverified || pkg.Unverified
	return nil
}

func (r *repository) pushFile(ctx context.Context, layer ocispec.Descriptor, path string) (uploaded bool, err error) {
	f, err := limits.Open(path)
	if err != nil {
		return false, err
	}
	defer f.Close()
	return r.pushBlob(ctx, layer, f)
}

// pushTarget pushes the manifest of one platform, whose layer is in the repository.
func (r *repository) pushTarget(ctx context.Context, ref provider.Ref, layer ocispec.Descriptor) (*entry, error) {
	r.configuring.Lock()
	_, err := r.pushBlob(ctx, ocispec.DescriptorEmptyJSON, bytes.NewReader(ocispec.DescriptorEmptyJSON.Data))
	r.configuring.Unlock()
	if err != nil {
		return nil, err
	}
	e, data, err := newTarget(ref.Platform, layer)
	if err != nil {
		return nil, err
	}
	return e, r.pushManifest(ctx, e.Descriptor, data, e.Digest.String())
}
