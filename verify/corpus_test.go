package verify

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
)

func signedSet(t testing.TB, name string) (provider.Ref, provider.Evidence) {
	read := func(file string) []byte {
		return must(os.ReadFile(realtools.Shared(t, "corpus", "signed", name, file)))
	}
	e := provider.Evidence{
		Authoritative: true,
		Sums:          read("SHA256SUMS"),
		Signature:     read("SHA256SUMS.sig"),
		Keys:          []provider.Key{{Armor: string(read("key.asc"))}},
	}
	files, _ := parseSums(e.Sums)
	e.Filename, e.Checksum = files[0].Name, files[0].Hash
	first := parseName(e.Filename)
	return provider.Ref{Addr: widget.Addr, Version: first.version, Platform: first.platform}, e
}

func TestCorpusSignedSets(t *testing.T) {
	for name, want := range map[string]struct {
		tier      provider.Tier
		platforms int
	}{
		"terraform-1.6.6":  {provider.TierOfficial, 14},
		"terraform-1.12.2": {provider.TierOfficial, 14}, "terraform-1.14.9": {provider.TierOfficial, 14},
		"provider-crd-0.0.5": {provider.TierSelfSigned, 4}, "provider-resty-0.0.7": {provider.TierSelfSigned, 4},
		"provider-containerregistry-0.8.0": {provider.TierSelfSigned, 1},
	} {
		t.Run(name, func(t *testing.T) {
			ref, e := signedSet(t, name)
			for _, v := range []*OpenPGP{New(Options{}), tofu()} {
				verdict, platforms := accept(t, v, ref, e), 0
				for _, f := range verdict.Files {
					if f.Platform != (provider.Platform{}) {
						platforms++
					}
				}
				if verdict.Signer.Tier != want.tier || platforms != want.platforms {
					t.Errorf("%s with %d platforms", verdict.Signer, platforms)
				}
			}
			e.Sums[len(e.Sums)-2] ^= 1
			refuse(t, New(Options{}), ref, e, CheckSignature, "does not verify")
		})
	}
}

func TestCorpusKeysArePassedOver(t *testing.T) {
	e := newKey(0).release()
	paths := must(filepath.Glob(filepath.Join(realtools.Shared(t, "corpus", "keys"), "*.asc")))
	for _, path := range paths {
		e.Keys = append([]provider.Key{{Armor: string(must(os.ReadFile(path)))}}, e.Keys...)
	}
	if got := accept(t, New(Options{}), widget, e).Signer; len(paths) == 0 || got.Tier != provider.TierSelfSigned {
		t.Errorf("%s after %d keys", got, len(paths))
	}
}

func TestOfficialTierCannotBeBorrowed(t *testing.T) {
	official := must(dearmor(string(must(os.ReadFile(realtools.Shared(t, "keys", "hashicorp.asc"))))))
	key := newKey(0)
	e := key.release()
	e.Keys[0].Armor = armored(openpgp.PublicKeyType, append(official, key.packets()...))
	if got := accept(t, New(Options{}), widget, e).Signer; got.Tier != provider.TierSelfSigned {
		t.Errorf("listing HashiCorp's key beside one's own gives: %s", got)
	}
}

func BenchmarkVerify(b *testing.B) {
	ref, e := signedSet(b, "terraform-1.14.9")
	shared := New(Options{})
	for name, verifier := range map[string]func() *OpenPGP{
		"first": func() *OpenPGP { return New(Options{}) }, "again": func() *OpenPGP { return shared },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(verifier().Verify(b.Context(), ref, e))
			}
		})
	}
}
