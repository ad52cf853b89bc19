package registrytest

import (
	"bytes"
	"fmt"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// KeyOptions configure a [Key].
type KeyOptions struct {
	// Expired gives a key that ran out a year ago. Its signatures are dated to
	// when it was still valid.
	Expired bool
}

// A Key is a publisher's OpenPGP key pair. It is safe for concurrent use.
type Key struct {
	entity *openpgp.Entity
	config *packet.Config
	armor  string
}

// NewKey generates an Ed25519 key, which takes about a millisecond.
func NewKey(opts KeyOptions) (*Key, error) {
	const year = 365 * 24 * time.Hour
	made := time.Now().Add(-2 * year)
	config := &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, Time: func() time.Time { return made }}
	if opts.Expired {
		config.KeyLifetimeSecs = uint32(year.Seconds())
	}
	entity, err := openpgp.NewEntity("registrytest", "", "", config)
	if err != nil {
		return nil, fmt.Errorf("generating a signing key: %w", err)
	}
	public, err := armorPublic(entity)
	if err != nil {
		return nil, fmt.Errorf("encoding a signing key: %w", err)
	}
	return &Key{entity: entity, config: config, armor: public}, nil
}

func armorPublic(entity *openpgp.Entity) (string, error) {
	var b bytes.Buffer
	w, err := armor.Encode(&b, openpgp.PublicKeyType, nil)
	if err != nil {
		return "", err
	}
	if err := entity.Serialize(w); err != nil {
		return "", err
	}
	err = w.Close()
	return b.String() + "\n", err
}

// Armor returns the public key as a registry lists it.
func (k *Key) Armor() string { return k.armor }

// Fingerprint returns the primary key's fingerprint in upper-case hex.
func (k *Key) Fingerprint() string { return fmt.Sprintf("%X", k.entity.PrimaryKey.Fingerprint) }

// ID returns the key ID that the real tools show.
func (k *Key) ID() string { return k.entity.PrimaryKey.KeyIdString() }

// Sign returns a binary detached signature of data.
func (k *Key) Sign(data []byte) ([]byte, error) {
	var b bytes.Buffer
	if err := openpgp.DetachSign(&b, k.entity, bytes.NewReader(data), k.config); err != nil {
		return nil, fmt.Errorf("signing with key %s: %w", k.ID(), err)
	}
	return b.Bytes(), nil
}
