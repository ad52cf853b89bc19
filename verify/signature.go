package verify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"

	"github.com/tfdeps/tfdeps/provider"
)

// A signing is what an accepted signature shows, for any platform of the release.
type signing struct {
	signer provider.Signer
	notes  []string
}

// A match is a listed key that made the signature.
type match struct {
	signer         provider.Signer
	ring           *keyring
	trustSignature string
	expiry         error // nil, or what go-crypto found to have expired
}

func (v *OpenPGP) checkSignature(ctx context.Context, evidence provider.Evidence) (signing, error) {
	m, err := v.findSigner(ctx, evidence)
	if err != nil {
		return signing{}, cmp.Or(ctx.Err(), err)
	}
	s := signing{signer: m.signer}
	if m.expiry != nil {
		note, err := v.judgeExpiry(m)
		if err != nil {
			return signing{}, err
		}
		s.notes = append(s.notes, note)
	}
	if s.signer.Tier == provider.TierOfficial || m.trustSignature == "" {
		return s, nil
	}
	switch err := v.checkPartner(ctx, m.ring, m.trustSignature); {
	case err == nil:
		s.signer.Tier = provider.TierPartner
	case ctx.Err() != nil:
		return signing{}, ctx.Err()
	case v.tofu: // tofu never reads a trust signature, so a bad one must not stop it
		s.notes = append(s.notes, fmt.Sprintf(
			"key %s is listed as a HashiCorp partner's, but HashiCorp has not signed it; it counts as self-signed",
			s.signer.KeyID))
	default:
		return signing{}, fail(CheckSignature, "key %s is listed as a HashiCorp partner's, "+
			"but its trust signature does not verify (%w); tell whoever runs the source", s.signer.KeyID, err)
	}
	return s, nil
}

// findSigner tries the keys in order, and prefers a copy that has not expired.
func (v *OpenPGP) findSigner(ctx context.Context, evidence provider.Evidence) (*match, error) {
	if bytes.Contains(evidence.Signature, []byte("-----BEGIN PGP")) {
		return nil, fail(CheckSignature,
			"the signature of SHA256SUMS is ASCII-armoured; the publisher must supply a binary one")
	}
	if err := checkPackets(evidence.Signature); err != nil {
		return nil, fail(CheckSignature, "the signature of SHA256SUMS cannot be read (%w); "+
			"tell the publisher or whoever runs the source", err)
	}
	var expired *match
	for i := range evidence.Keys {
		switch m, err := v.tryKey(ctx, evidence, i); {
		case err != nil && (expired == nil || errors.Is(err, pgperrors.ErrKeyRevoked)):
			return nil, err
		case m != nil && m.expiry == nil:
			return m, nil
		default:
			expired = cmp.Or(expired, m)
		}
	}
	if expired == nil {
		return nil, unknownIssuer(evidence.Signature)
	}
	return expired, nil
}

// tryKey returns nil and no error for a key that did not make the signature.
func (v *OpenPGP) tryKey(ctx context.Context, evidence provider.Evidence, i int) (*match, error) {
	key := evidence.Keys[i]
	ring, err := v.keyring(ctx, key.Armor, evidence.Signature)
	if err != nil {
		return nil, fail(CheckSignature, "signing key %d of %d cannot be read (%w); tell whoever runs the source",
			i+1, len(evidence.Keys), err)
	}
	// go-crypto reports expiry only when the signature is sound in every other way.
	entity, err := openpgp.CheckDetachedSignature(ring.entities, bytes.NewReader(evidence.Sums),
		bytes.NewReader(evidence.Signature), nil)
	switch {
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return nil, nil
	case entity != nil && errors.Is(err, pgperrors.ErrKeyRevoked):
		return nil, fail(CheckSignature, "SHA256SUMS is signed by key %s, which its owner has revoked (%w); "+
			"use a release signed with the publisher's current key", identify(entity).KeyID, err)
	case err == nil || errors.Is(err, pgperrors.ErrKeyExpired) || errors.Is(err, pgperrors.ErrSignatureExpired):
		return &match{signer: identify(entity), ring: ring, trustSignature: key.TrustSignature, expiry: err}, nil
	}
	return nil, fail(CheckSignature, "the signature of SHA256SUMS does not verify (%w): "+
		"one of the two was changed or damaged after signing; tell the publisher or whoever runs the source", err)
}

// judgeExpiry returns a warning or an error.
func (v *OpenPGP) judgeExpiry(m *match) (string, error) {
	keyExpired := errors.Is(m.expiry, pgperrors.ErrKeyExpired)
	what := fmt.Sprintf("the signature by key %s has expired", m.signer.KeyID)
	if keyExpired {
		what = fmt.Sprintf("the signing key %s has expired", m.signer.KeyID)
	}
	switch {
	case v.refuseExpired:
		return "", fail(CheckSignature,
			"%s, and OPENTOFU_ENFORCE_GPG_EXPIRATION refuses that; ask the publisher to renew it", what)
	case !keyExpired && !v.tofu:
		return "", fail(CheckSignature, "%s; ask the publisher to sign the release again", what)
	}
	return what + "; the signature is sound otherwise, and was accepted", nil
}

func unknownIssuer(signature []byte) error {
	if ids := issuers(signature); len(ids) > 0 {
		return fail(CheckSignature, "the signature of SHA256SUMS is from an unknown issuer: "+
			"key %016X is not among the listed signing keys; ask the publisher whether the key is theirs", ids[0])
	}
	return fail(CheckSignature, "the signature of SHA256SUMS is empty or not one that can be read; "+
		"tell the publisher or whoever runs the source")
}
