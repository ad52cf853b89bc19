package verify

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/google/go-cmp/cmp"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

const (
	linuxZip  = "terraform-provider-widget_1.2.0_linux_amd64.zip"
	darwinZip = "terraform-provider-widget_1.2.0_darwin_arm64.zip"
	manifest  = "terraform-provider-widget_1.2.0_manifest.json"

	enforceExpiration = "OPENTOFU_ENFORCE_GPG_EXPIRATION=true"
	enforceValidation = "OPENTOFU_ENFORCE_GPG_VALIDATION=true"
)

var (
	linux  = provider.Platform{OS: "linux", Arch: "amd64"}
	darwin = provider.Platform{OS: "darwin", Arch: "arm64"}
	widget = provider.Ref{
		Addr:    provider.Addr{Host: "registry.opentofu.org", Namespace: "acme", Type: "widget"},
		Version: provider.Version{Major: 1, Minor: 2}, Platform: linux,
	}
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A testKey and its signatures date from 2020, so any lifetime is over.
type testKey struct{ *openpgp.Entity }

func config(keyLife, signatureLife uint32) *packet.Config {
	return &packet.Config{
		Algorithm: packet.PubKeyAlgoEdDSA, KeyLifetimeSecs: keyLife, SigLifetimeSecs: signatureLife,
		Time: func() time.Time { return time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC) },
	}
}

func newKey(life uint32) testKey {
	return testKey{must(openpgp.NewEntity("Test", "", "test@example.com", config(life, 0)))}
}

func (k testKey) packets() []byte {
	var b bytes.Buffer
	check(k.Serialize(&b))
	return b.Bytes()
}

func armored(kind string, data []byte) string {
	var b strings.Builder
	w := must(armor.Encode(&b, kind, nil))
	must(w.Write(data))
	check(w.Close())
	return b.String()
}

func (k testKey) listed() provider.Key {
	return provider.Key{Armor: armored(openpgp.PublicKeyType, k.packets())}
}

func (k testKey) sign(data []byte, life uint32) []byte {
	var b bytes.Buffer
	check(openpgp.DetachSign(&b, k.Entity, bytes.NewReader(data), config(0, life)))
	return b.Bytes()
}

func hashOf(name string) hashes.Hash { return hashes.FromSHA256(sha256.Sum256([]byte(name))) }

func sumsOf(names ...string) (sums string) {
	for _, name := range names {
		sums += hashOf(name).Digest() + "  " + name + "\n"
	}
	return sums
}

func (k testKey) evidence(filename, sums string) provider.Evidence {
	return provider.Evidence{
		Authoritative: true, Filename: filename, Checksum: hashOf(filename),
		Sums: []byte(sums), Signature: k.sign([]byte(sums), 0), Keys: []provider.Key{k.listed()},
	}
}

func (k testKey) release() provider.Evidence {
	return k.evidence(linuxZip, sumsOf(darwinZip, linuxZip, manifest))
}

func accept(t *testing.T, v provider.Verifier, ref provider.Ref, e provider.Evidence) *provider.Verdict {
	t.Helper()
	verdict, err := v.Verify(t.Context(), ref, e)
	if err != nil {
		t.Fatal(err)
	}
	return verdict
}

func refuse(t *testing.T, v provider.Verifier, ref provider.Ref, e provider.Evidence, check Check, parts ...string) {
	t.Helper()
	_, err := v.Verify(t.Context(), ref, e)
	got, ok := errors.AsType[*EvidenceError](err)
	if !ok || got.Check != check || got.Ref != ref || !errors.Is(err, provider.ErrUntrusted) ||
		strings.ContainsFunc(err.Error(), text.Unsafe) {
		t.Fatalf("got %v, want a refusal by the %s check", err, check)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q is not in: %v", part, err)
		}
	}
}

func wantWarning(t *testing.T, verdict *provider.Verdict, part string) {
	t.Helper()
	if len(verdict.Warnings) != 1 || !strings.Contains(verdict.Warnings[0], part) {
		t.Errorf("got the warnings %q, want one with %q", verdict.Warnings, part)
	}
}

func tofu(env ...string) *OpenPGP { return New(Options{Dialect: provider.Tofu, Env: env}) }

func TestVerdict(t *testing.T) {
	key := newKey(0)
	fingerprint := fmt.Sprintf("%X", key.PrimaryKey.Fingerprint)
	want := &provider.Verdict{
		Signer:  provider.Signer{Tier: provider.TierSelfSigned, Fingerprint: fingerprint, KeyID: fingerprint[24:]},
		Archive: hashOf(linuxZip),
		Files: []provider.ReleaseFile{
			{Name: darwinZip, Hash: hashOf(darwinZip), Platform: darwin},
			{Name: linuxZip, Hash: hashOf(linuxZip), Platform: linux},
			{Name: manifest, Hash: hashOf(manifest)},
		},
	}
	clean := sumsOf(darwinZip, linuxZip, manifest)
	untidy := bom + strings.TrimSpace(strings.ReplaceAll(clean, "\n", "\r\n \r\n\n"))
	check(key.AddSigningSubkey(config(0, 0)))
	for _, sums := range []string{clean, untidy} {
		e := key.evidence(linuxZip, sums)
		e.Keys = []provider.Key{newKey(0).listed(), {Armor: bom + strings.ReplaceAll(key.listed().Armor, "\n", "\r\n")}}
		if diff := cmp.Diff(want, accept(t, New(Options{}), widget, e)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestRefusals(t *testing.T) {
	key, v := newKey(0), New(Options{})
	accept(t, v, widget, key.release()) // a remembered success must help none of these
	for name, tc := range map[string]struct {
		spoil func(*provider.Evidence)
		check Check
		says  string
	}{
		"edited sums":  {func(e *provider.Evidence) { e.Sums[0] ^= 1 }, CheckSignature, "does not verify"},
		"no sums":      {func(e *provider.Evidence) { e.Sums = nil }, CheckSignature, "does not verify"},
		"no signature": {func(e *provider.Evidence) { e.Signature = nil }, CheckSignature, "empty"},
		"wrong key": {func(e *provider.Evidence) {
			e.Keys[0] = newKey(0).listed()
		}, CheckSignature, key.PrimaryKey.KeyIdString()},
		"unreadable key": {func(e *provider.Evidence) {
			e.Keys = []provider.Key{{Armor: "junk"}, e.Keys[0]}
		}, CheckSignature, "key 1 of 2"},
		"armoured": {func(e *provider.Evidence) {
			e.Signature = []byte(armored(openpgp.SignatureType, e.Signature))
		}, CheckSignature, "binary"},
		"unlisted file": {func(e *provider.Evidence) { e.Filename = "\x1b.zip" }, CheckSums, "no line"},
		"binary marker": {func(e *provider.Evidence) {
			*e = key.evidence(linuxZip, sumsOf("*"+linuxZip))
		}, CheckSums, "binary mode"},
		"replaced assets": {func(e *provider.Evidence) {
			e.Checksum = hashOf("old")
		}, CheckSums, fmt.Sprintf("reply gives %s, but the signed SHA256SUMS gives %s", hashOf("old"), hashOf(linuxZip))},
		"other platform": {func(e *provider.Evidence) {
			e.Filename, e.Checksum = darwinZip, hashOf(darwinZip)
		}, CheckName, "another platform, darwin_arm64"},
		"manifest": {func(e *provider.Evidence) {
			e.Filename, e.Checksum = manifest, hashOf(manifest)
		}, CheckName, "manifest"},
		"large sums": {func(e *provider.Evidence) { e.Sums = make([]byte, limits.Sums+1) }, CheckLimits, "1 MiB"},
		"many keys": {func(e *provider.Evidence) {
			e.Keys = make([]provider.Key, limits.Keys+1)
		}, CheckLimits, "signing keys"},
	} {
		t.Run(name, func(t *testing.T) {
			e := key.release()
			tc.spoil(&e)
			refuse(t, v, widget, e, tc.check, tc.says)
		})
	}
}

func TestSignedNames(t *testing.T) {
	key, v := newKey(0), New(Options{})
	for name, other := range map[string]string{
		"terraform-provider-widget_v1.2.0_linux_amd64.zip":    "",
		"dist/Terraform-Provider-Widget_1.2_Linux_x86_64.zip": "",
		"terraform-provider-widget_1.2.0_linux_all.zip":       "",
		"terraform-provider-widget-1.2.0-linux-amd64.zip":     "",
		"terraform-provider-windows.zip":                      "",
		"package.zip":                                         "",
		"terraform-provider-widget_1.1.0_linux_amd64.zip":     "version, 1.1.0",
		"terraform-provider-widget_1.2.0-rc1_linux_amd64.zip": "version, 1.2.0-rc1",
		"terraform-provider-widget_1.2.0+b_linux_amd64.zip":   "version, 1.2.0+b",
		"terraform-provider-widget_0.0.0_linux_amd64.zip":     "version, 0.0.0",
		"terraform-provider-widget-v1.1.0-linux-amd64.zip":    "version, 1.1.0",
		"terraform-provider-widget_1.2.0_linux_armv6.zip":     "platform, linux_arm",
		"terraform-provider-widget_1.2.0_newos_newarch.zip":   "platform, newos_newarch",
		"terraform-provider-widget_1.2.0_darwin_all.zip":      "platform, darwin",
		"terraform-provider-widget_1.2.0_linux_arm64_v8.zip":  "platform, linux_arm64",
		"windows-amd64.zip":                                   "platform, windows_amd64",
	} {
		t.Run(name, func(t *testing.T) {
			if e := key.evidence(name, sumsOf(name)); other != "" {
				refuse(t, v, widget, e, CheckName, other)
			} else if verdict := accept(t, v, widget, e); verdict.Files[0].Platform != linux || verdict.Warnings != nil {
				t.Errorf("%+v", verdict)
			}
		})
	}
	renamed := "terraform-provider-gadget_1.2.0_linux_amd64.zip"
	wantWarning(t, accept(t, v, widget, key.evidence(renamed, sumsOf(renamed))), `"gadget"`)
	for name, tier := range map[string]provider.Tier{
		renamed: provider.TierUnsigned, "gadget_1.2.0_linux_amd64.zip": provider.TierUnsigned,
		"widget_1.2.0_linux_amd64.zip": provider.TierSelfSigned, "package.zip": provider.TierSelfSigned,
	} {
		carried := key.evidence(name, sumsOf(name))
		carried.Authoritative = false
		if got := accept(t, v, widget, carried).Signer; got.Tier != tier {
			t.Errorf("%s from a mirror is %s", name, got)
		}
	}
}

func TestOnlyPackagesOfTheReleaseHavePlatforms(t *testing.T) {
	sums := sumsOf(darwinZip+".sbom", "terraform-provider-widget_1.1.0_darwin_arm64.zip", "tool_1.2.0_darwin_arm64.zip",
		"terraform-provider-widget_1.2.0_docs.zip", linuxZip, darwinZip, darwinZip)
	var got []string
	for _, f := range accept(t, New(Options{}), widget, newKey(0).evidence(linuxZip, sums)).Files {
		got = append(got, f.Platform.String())
	}
	if want := []string{"", "", "", "", "linux_amd64", "darwin_arm64", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCommentDropsOtherHashes(t *testing.T) {
	verdict := accept(t, New(Options{}), widget, newKey(0).evidence(linuxZip, sumsOf(darwinZip, linuxZip)+"# a comment\n"))
	wantWarning(t, verdict, "line 3")
	want := []provider.ReleaseFile{{Name: linuxZip, Hash: hashOf(linuxZip), Platform: linux}}
	if !slices.Equal(verdict.Files, want) {
		t.Errorf("%+v", verdict.Files)
	}
}

func TestExpiry(t *testing.T) {
	key := newKey(60)
	e := key.release()
	for _, v := range []*OpenPGP{
		New(Options{Env: []string{enforceExpiration}}), tofu(), tofu("OPENTOFU_ENFORCE_GPG_EXPIRATION=1"),
	} {
		wantWarning(t, accept(t, v, widget, e), "signing key "+key.PrimaryKey.KeyIdString()+" has expired")
		forged := e
		forged.Sums = []byte(sumsOf(linuxZip))
		refuse(t, v, widget, forged, CheckSignature, "does not verify")
	}
	refuse(t, tofu(enforceExpiration), widget, e, CheckSignature, "OPENTOFU_ENFORCE_GPG_EXPIRATION")

	identity := key.PrimaryIdentity()
	identity.SelfSignature.KeyLifetimeSecs = nil
	check(identity.SelfSignature.SignUserId(identity.Name, key.PrimaryKey, key.PrivateKey, config(0, 0)))
	e.Keys = append(e.Keys, key.listed())
	if verdict := accept(t, tofu(enforceExpiration), widget, e); verdict.Warnings != nil {
		t.Errorf("a renewed copy is listed, yet: %q", verdict.Warnings)
	}

	e = key.release()
	e.Signature = key.sign(e.Sums, 60)
	refuse(t, New(Options{}), widget, e, CheckSignature, "sign the release again")
	refuse(t, tofu(enforceExpiration), widget, e, CheckSignature, "expired")
	wantWarning(t, accept(t, tofu(), widget, e), "the signature by key")
}

func TestRevokedKey(t *testing.T) {
	for _, life := range []uint32{0, 60} {
		key := newKey(life)
		e := key.release()
		check(key.RevokeKey(packet.KeyCompromised, "", config(0, 0)))
		e.Keys[0] = key.listed()
		refuse(t, New(Options{}), widget, e, CheckSignature, "revoked")
		refuse(t, tofu(), widget, e, CheckSignature, "revoked")
	}
}

func TestSubkeys(t *testing.T) {
	key, v := newKey(0), New(Options{})
	byPrimary := key.release()
	check(key.AddSigningSubkey(config(0, 0)))
	bySubkey := key.release()
	byPrimary.Keys = bySubkey.Keys
	if a, b := accept(t, v, widget, byPrimary).Signer, accept(t, v, widget, bySubkey).Signer; a != b {
		t.Errorf("%+v and %+v", a, b)
	}

	check(key.RevokeSubkey(&key.Subkeys[1], packet.KeyCompromised, "", config(0, 0)))
	bySubkey.Keys[0] = key.listed()
	accept(t, v, widget, byPrimary)
	refuse(t, v, widget, bySubkey, CheckSignature, "revoked")

	// A revocation that was appended to the key is not one of a subkey's signatures.
	packets := bytes.NewBuffer(key.packets())
	check(key.RevokeKey(packet.KeyCompromised, "", config(0, 0)))
	check(key.Revocations[0].Serialize(packets))
	byPrimary.Keys[0].Armor = armored(openpgp.PublicKeyType, packets.Bytes())
	refuse(t, v, widget, byPrimary, CheckSignature)
}

func TestPartner(t *testing.T) {
	hashicorp, key := newKey(0), newKey(0)
	e := key.release()
	e.Keys[0].TrustSignature = armored(openpgp.SignatureType, hashicorp.sign(key.packets(), 0))
	borrowed := newKey(0).release()
	borrowed.Keys[0].TrustSignature = e.Keys[0].TrustSignature

	refuse(t, New(Options{}), widget, e, CheckSignature, "trust signature")
	terraform, opentofu := New(Options{}), tofu()
	for _, v := range []*OpenPGP{terraform, opentofu} {
		v.partnerKey = hashicorp.listed().Armor
		got := accept(t, v, widget, e).Signer
		if got.Tier != provider.TierPartner || got.KeyID != key.PrimaryKey.KeyIdString() {
			t.Errorf("%+v", got)
		}
	}
	refuse(t, terraform, widget, borrowed, CheckSignature, "trust signature")
	verdict := accept(t, opentofu, widget, borrowed)
	if wantWarning(t, verdict, "counts as self-signed"); verdict.Signer.Tier != provider.TierSelfSigned {
		t.Errorf("%+v", verdict.Signer)
	}
}

func TestBuiltInPartnerKey(t *testing.T) {
	v := New(Options{})
	ring := must(v.keyring(t.Context(), v.partnerKey, nil))
	got := identify(ring.entities[0]).Fingerprint
	if len(ring.entities) != 1 || got != "51890657C5ACDB4B823086567D72D4268E4660FC" {
		t.Errorf("%d keys, the first %s", len(ring.entities), got)
	}
}

func TestNoKeys(t *testing.T) {
	e := newKey(0).release()
	e.Keys, e.Signature = nil, nil
	got := accept(t, tofu(), widget, e)
	if got.Signer != (provider.Signer{Tier: provider.TierUnsigned}) || got.Archive != hashOf(linuxZip) ||
		len(got.Files) != 3 {
		t.Errorf("%+v", got)
	}
	elsewhere := widget
	elsewhere.Addr.Host = "example.com"
	refuse(t, tofu(), elsewhere, e, CheckSignature, "no signing key")
	refuse(t, New(Options{}), widget, e, CheckSignature, "no signing key")
	refuse(t, tofu(enforceValidation), widget, e, CheckSignature, "OPENTOFU_ENFORCE_GPG_VALIDATION")
	e.Checksum = hashOf("other")
	refuse(t, tofu(), widget, e, CheckSums, "but SHA256SUMS gives")
}

func TestMirrors(t *testing.T) {
	v := New(Options{})
	bare := accept(t, v, widget, provider.Evidence{Listed: hashes.Set{"h1:a"}})
	if diff := cmp.Diff(&provider.Verdict{Signer: provider.Signer{Tier: provider.TierUnsigned}}, bare); diff != "" {
		t.Error(diff)
	}
	e := newKey(0).release()
	carried := provider.Evidence{Sums: e.Sums, Signature: e.Signature, Keys: e.Keys}
	if got := accept(t, v, widget, carried); !got.Signer.Carried || got.Archive != hashOf(linuxZip) {
		t.Errorf("%+v", got)
	}
	if accept(t, v, widget, e).Signer.Carried {
		t.Error("the registry's own key counts as carried")
	}
	carried.Sums = []byte(sumsOf(linuxZip))
	refuse(t, v, widget, carried, CheckSignature)
}

func TestExtra(t *testing.T) {
	e := newKey(0).release()
	e.Reported = map[provider.Platform]hashes.Set{linux: {"h1:b", "zh:1"}, darwin: {"h1:a"}}
	if got := accept(t, tofu(), widget, e).Extra; !slices.Equal(got, hashes.Set{"h1:a", "h1:b", "zh:1"}) {
		t.Errorf("%q", got)
	}
	elsewhere, mirrored := widget, e
	elsewhere.Addr.Host, mirrored.Authoritative = "example.com", false
	for i, verdict := range []*provider.Verdict{
		accept(t, New(Options{}), widget, e), accept(t, tofu(enforceValidation), widget, e),
		accept(t, tofu(), elsewhere, e), accept(t, tofu(), widget, mirrored),
	} {
		if verdict.Extra != nil {
			t.Errorf("case %d: %q", i, verdict.Extra)
		}
	}
}

func TestReleaseIsVerifiedOnce(t *testing.T) {
	key, v := newKey(0), New(Options{})
	e, mac := key.release(), widget
	accept(t, v, widget, e)
	mac.Platform, e.Filename, e.Checksum = darwin, darwinZip, hashOf(darwinZip)
	accept(t, v, mac, e)
	accept(t, v, widget, key.evidence(linuxZip, sumsOf(linuxZip)))
	if v.signatures.count != 2 || v.keys.count != 1 {
		t.Errorf("checked %d signatures and parsed %d keys for two releases", v.signatures.count, v.keys.count)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	var m memory[int]
	for i := range memorySize + 1 {
		must(m.get(t.Context(), digest{byte(i), byte(i >> 8)}, func() (int, error) { return 1, nil }))
	}
	if must(m.get(t.Context(), digest{}, func() (int, error) { return 2, nil })) != 2 {
		t.Error("the oldest result is still held")
	}
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := New(Options{}).Verify(ctx, widget, newKey(0).release())
	if !errors.Is(err, context.Canceled) || errors.Is(err, provider.ErrUntrusted) {
		t.Error(err)
	}
}

func FuzzSums(f *testing.F) {
	f.Add(sumsOf(darwinZip, linuxZip, manifest), linuxZip)
	f.Add(bom+"# x\r\n\n"+sumsOf("a-1.2.0-linux.zip"), "a-1.2.0-linux.zip")
	f.Fuzz(func(t *testing.T, sums, filename string) {
		verdict, err := tofu().Verify(t.Context(), widget, provider.Evidence{
			Authoritative: true, Sums: []byte(sums), Filename: filename,
		})
		if err != nil {
			if !errors.Is(err, provider.ErrUntrusted) || strings.ContainsFunc(err.Error(), text.Unsafe) {
				t.Fatalf("%q", err)
			}
			return
		}
		own := slices.DeleteFunc(verdict.Files, func(f provider.ReleaseFile) bool { return f.Platform != linux })
		if len(own) != 1 || own[0].Hash != verdict.Archive ||
			!strings.Contains(strings.ToLower(sums), verdict.Archive.Digest()) {
			t.Errorf("archive %s, files for the platform %+v", verdict.Archive, own)
		}
	})
}

func FuzzSignature(f *testing.F) {
	key := newKey(0)
	e := key.release()
	f.Add(key.packets(), e.Signature)
	e.Sums = []byte(sumsOf(linuxZip)) // which nobody signed
	f.Fuzz(func(t *testing.T, packets, signature []byte) {
		e.Keys, e.Signature = []provider.Key{{Armor: armored(openpgp.PublicKeyType, packets)}}, signature
		if _, err := New(Options{}).Verify(t.Context(), widget, e); !errors.Is(err, provider.ErrUntrusted) {
			t.Errorf("got %v", err)
		}
	})
}

const bom = "\ufeff"
