package registrytest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
)

// describe ends the context of the call before it returns: an installer may
// keep a Package and open it later, under another context.
func (s *suite) describe(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pkg, err := s.source.Package(ctx, ref)
	if err != nil || pkg == nil {
		return nil, errors.Join(errors.New("got nothing from Package"), err)
	}
	return pkg, nil
}

func (s *suite) eachPackage(ctx context.Context, check func(got *provider.Package, want Package) error) error {
	var errs []error
	for _, want := range s.packages {
		got, err := s.describe(ctx, want.Ref)
		if err == nil {
			err = check(got, want.Package)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", want.Ref, err))
		}
	}
	return errors.Join(errs...)
}

func (s *suite) content(ctx context.Context) error {
	return s.eachPackage(ctx, func(got *provider.Package, want Package) error {
		switch {
		case got.Ref != want.Ref:
			return fmt.Errorf("the package's Ref is %s", got.Ref)
		case countTrue(got.Open != nil, got.File != "", got.Dir != "") != 1:
			return errors.New("exactly one of Open, File and Dir must be set")
		case got.File != "":
			return checkPath(ctx, hashes.Archive, got.File, want.ZH)
		case got.Dir != "" && !filepath.IsAbs(got.Dir):
			return fmt.Errorf("the package's Dir, %s, is not absolute", got.Dir)
		case got.Dir != "":
			return checkPath(ctx, hashes.Dir, got.Dir, want.H1)
		}
		for _, attempt := range []string{"first", "second"} {
			data, err := download(ctx, got)
			if err != nil {
				return fmt.Errorf("the %s Open: %w", attempt, err)
			}
			if !bytes.Equal(data, want.Zip) {
				return fmt.Errorf(
					"the %s Open gave %d bytes with %s, want %d with %s",
					attempt,
					len(data),
					newBlob(data).zh,
					want.Size,
					want.ZH,
				)
			}
		}
		return nil
	})
}

func checkPath(
	ctx context.Context,
	hash func(context.Context, string) (hashes.Hash, error),
	path string,
	want hashes.Hash,
) error {
	got, err := hash(ctx, path)
	if err == nil && got != want {
		return fmt.Errorf("%s has %s, want %s", path, got, want)
	}
	return err
}

func download(ctx context.Context, pkg *provider.Package) ([]byte, error) {
	const limit = 1 << 20 // This is far more than any fixture holds, and it stops an endless reader.
	archive, size, err := pkg.Open(ctx)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(archive, limit))
	err = errors.Join(err, archive.Close())
	if err == nil && size != -1 && size != int64(len(data)) {
		err = fmt.Errorf("the size was given as %d, and %d bytes came", size, len(data))
	}
	return data, err
}

func (s *suite) evidence(ctx context.Context) error {
	return s.eachPackage(ctx, func(got *provider.Package, want Package) error {
		e := got.Evidence
		switch {
		case e.Checksum != "" && e.Checksum != want.ZH:
			return fmt.Errorf("the evidence has the Checksum %s, want %s", e.Checksum, want.ZH)
		case len(e.Listed) > 0 && !e.Listed.ContainsAny(want.H1, want.ZH):
			return fmt.Errorf("the Listed hashes %v have neither %s nor %s", e.Listed, want.H1, want.ZH)
		case e.Authoritative && (len(e.Sums) == 0 || len(e.Keys) == 0):
			return errors.New("evidence that is Authoritative needs Sums and Keys")
		}
		return errors.Join(s.checkReported(e, want.Ref), checkSums(e, want), checkSignature(e))
	})
}

func (s *suite) checkReported(e provider.Evidence, ref provider.Ref) error {
	for platform, reported := range e.Reported {
		ref.Platform = platform
		i := slices.IndexFunc(s.packages, func(p FixturePackage) bool { return p.Ref == ref })
		if i < 0 || len(reported.Only(hashes.H1, hashes.ZH).Without(s.packages[i].H1, s.packages[i].ZH)) > 0 {
			return fmt.Errorf("the Reported hashes %v are not those of %s", reported, platform)
		}
	}
	return nil
}

func checkSums(e provider.Evidence, want Package) error {
	for line := range strings.Lines(string(e.Sums)) {
		if slices.Equal(strings.Fields(line), []string{want.ZH.Digest(), e.Filename}) {
			return nil
		}
	}
	if len(e.Sums) == 0 {
		return nil
	}
	return fmt.Errorf("the Sums have no line with the Filename %q and the archive's digest", e.Filename)
}

func checkSignature(e provider.Evidence) error {
	if len(e.Keys) == 0 {
		return nil
	}
	var ring openpgp.EntityList
	for _, key := range e.Keys {
		entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(key.Armor))
		if err != nil {
			return fmt.Errorf("one of the Keys cannot be read: %w", err)
		}
		ring = append(ring, entities...)
	}
	_, err := openpgp.CheckDetachedSignature(ring, bytes.NewReader(e.Sums), bytes.NewReader(e.Signature), nil)
	if err != nil && !errors.Is(err, pgperrors.ErrKeyExpired) {
		return fmt.Errorf("the Signature is not one of the Sums by one of the Keys: %w", err)
	}
	return nil
}

func checkOrigin(before, now string) error {
	if u, err := url.Parse(now); err == nil && u.Host != "" {
		if _, password := u.User.Password(); password || u.RawQuery != "" {
			return errors.New("the Origin is a URL with a password or a query, which may be secret")
		}
	}
	switch {
	case now == "":
		return errors.New("the Origin is empty")
	case now != before:
		return fmt.Errorf("the Origin changed from %q to %q", before, now)
	}
	return nil
}

func countTrue(values ...bool) (n int) {
	for _, v := range values {
		if v {
			n++
		}
	}
	return n
}
