package verify

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// officialFingerprint is that of HashiCorp's release key.
const officialFingerprint = "C874011F0AB405110D02105534365D9472D7468F"

// partnerKey is the public key with which HashiCorp signs its partners' keys,
// 51890657C5ACDB4B823086567D72D4268E4660FC.
//
//go:embed hashicorp-partners.asc
var partnerKey string

// A keyring is one parsed armoured block.
type keyring struct {
	entities openpgp.EntityList
	packets  []byte // what a trust signature covers
}

// keyring parses as much of a key as is needed to check signature, once for all
// the releases that it signed. Parsing checks the key's self-signatures, which
// costs several times as much as checking a release.
func (v *OpenPGP) keyring(ctx context.Context, armored string, signature []byte) (*keyring, error) {
	ids := issuers(signature)
	return v.keys.get(ctx, sha256.Sum256(fmt.Append(nil, ids, armored)), func() (*keyring, error) {
		packets, err := dearmor(armored)
		if err != nil {
			return nil, err
		}
		entities, err := openpgp.ReadKeyRing(bytes.NewReader(withoutOtherSubkeys(packets, ids)))
		return &keyring{entities, packets}, err
	})
}

// issuers returns the IDs of the keys that a detached signature claims to be from.
func issuers(signature []byte) (ids []uint64) {
	for r := packet.NewReader(bytes.NewReader(signature)); ; {
		p, err := r.Next()
		sig, ok := p.(*packet.Signature)
		if err != nil || !ok || sig.IssuerKeyId == nil {
			return ids
		}
		ids = append(ids, *sig.IssuerKeyId)
	}
}

// withoutOtherSubkeys drops the subkeys that are not among ids, with their own
// signatures. They are two thirds of the time for HashiCorp's key. Whatever it
// cannot parse stays, for go-crypto to judge.
func withoutOtherSubkeys(packets []byte, ids []uint64) (kept []byte) {
	dropping := false
	for r := bytes.NewReader(packets); r.Len() > 0; {
		rest := packets[len(packets)-r.Len():]
		p, err := packet.Read(r)
		if err != nil {
			return append(kept, rest...)
		}
		switch p := p.(type) {
		case *packet.PublicKey:
			dropping = p.IsSubkey && !slices.Contains(ids, p.KeyId)
		case *packet.Signature:
			dropping = dropping && (p.SigType == packet.SigTypeSubkeyBinding || p.SigType == packet.SigTypeSubkeyRevocation)
		case *packet.UserId, *packet.UserAttribute:
			dropping = false
		default:
			return append(kept, rest...)
		}
		if !dropping {
			kept = append(kept, rest[:len(rest)-r.Len()]...)
		}
	}
	return kept
}

func dearmor(armored string) ([]byte, error) {
	block, err := armor.Decode(strings.NewReader(text.TrimBOM(armored)))
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it is not ASCII-armoured")
	} else if err != nil {
		return nil, err
	}
	packets, err := io.ReadAll(block.Body)
	if err != nil {
		return nil, err
	}
	return packets, checkPackets(packets)
}

// identify describes the owner of a key whose signature has verified. A subkey
// counts only once its primary key has signed it, so the fingerprint cannot be borrowed.
func identify(e *openpgp.Entity) provider.Signer {
	signer := provider.Signer{
		Tier:        provider.TierSelfSigned,
		Fingerprint: fmt.Sprintf("%X", e.PrimaryKey.Fingerprint),
		KeyID:       e.PrimaryKey.KeyIdString(),
	}
	if signer.Fingerprint == officialFingerprint {
		signer.Tier = provider.TierOfficial
	}
	return signer
}

// checkPartner checks HashiCorp's signature of a partner's key.
func (v *OpenPGP) checkPartner(ctx context.Context, partner *keyring, trustSignature string) error {
	signature, err := dearmor(trustSignature)
	if err != nil {
		return err
	}
	hashicorp, err := v.keyring(ctx, v.partnerKey, signature)
	if err != nil {
		return err
	}
	_, err = openpgp.CheckDetachedSignature(hashicorp.entities, bytes.NewReader(partner.packets),
		bytes.NewReader(signature), nil)
	return err
}
