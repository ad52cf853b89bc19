package verify

import (
	"bytes"
	"crypto/dsa" //nolint:staticcheck // Publishers still have such keys.
	"encoding/binary"
	"errors"

	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// The tags of OpenPGP packets.
const (
	signatureTag    = 2
	secretKeyTag    = 5
	publicKeyTag    = 6
	secretSubkeyTag = 7
	publicSubkeyTag = 14
)

// checkPackets refuses the packets on which go-crypto would spend far more than their
// size. It leaves other faults for go-crypto to find.
func checkPackets(data []byte) error {
	seen := 0
	for r := bytes.NewReader(data); r.Len() > 0; {
		raw, _ := packet.NewOpaqueReader(bytes.NewReader(data[len(data)-r.Len():])).Next()
		if raw == nil {
			return nil
		}
		seen += len(raw.Contents)
		if seen > 2*len(data) {
			return errors.New("its packets overlap")
		}
		var err error
		switch raw.Tag {
		case signatureTag:
			err = checkEmbedded(raw.Contents)
		case secretKeyTag, publicKeyTag, secretSubkeyTag, publicSubkeyTag:
			err = checkKeySize(raw.Contents)
		}
		if err != nil {
			return err
		}
		// Go on where go-crypto will, which may be inside this packet.
		_, _ = packet.Read(r)
	}
	return nil
}

// checkKeySize looks at the public part, with which a secret key begins too.
func checkKeySize(body []byte) error {
	const dsaExponentBits = 512 // The standard has at most 256.
	parsed, _ := (&packet.OpaquePacket{Tag: publicKeyTag, Contents: body}).Parse()
	key, ok := parsed.(*packet.PublicKey)
	if !ok {
		return nil
	}
	if bits, _ := key.BitLength(); bits > limits.KeyBits {
		return limits.TooMany("bits in a key", limits.KeyBits)
	}
	if key, ok := key.PublicKey.(*dsa.PublicKey); ok && key.Q.BitLen() > dsaExponentBits {
		return limits.TooMany("bits in the exponent of a DSA key", dsaExponentBits)
	}
	return nil
}

// checkEmbedded refuses a signature that embeds any but a subkey's cross-signature.
// So does go-crypto, but only after parsing it, with a copy of the rest for each level.
func checkEmbedded(body []byte) error {
	const embeddedSignature = 32
	if len(body) < 4 {
		return nil
	}
	width := 2 // of the length of a list of subpackets
	if body[0] == 6 {
		width = 4
	}
	rest := body[4:]
	for range 2 { // the hashed subpackets, and the others
		var list []byte
		list, rest = cutCounted(rest, width)
		for len(list) > 0 {
			var sub []byte
			sub, list = cutSubpacket(list)
			isEmbedded := len(sub) > 2 && sub[0]&0x7f == embeddedSignature
			if isEmbedded && packet.SignatureType(sub[2]) != packet.SigTypePrimaryKeyBinding {
				return errors.New("a signature holds another that is not a cross-signature")
			}
		}
	}
	return nil
}

// cutCounted splits off a field that follows its length, which has width bytes.
func cutCounted(data []byte, width int) (field, rest []byte) {
	if len(data) < width {
		return nil, nil
	}
	length := binary.BigEndian.Uint64(append(make([]byte, 8-width, 8), data[:width]...))
	data = data[width:]
	length = min(length, uint64(len(data)))
	return data[:length], data[length:]
}

// cutSubpacket splits off a subpacket, whose length takes one, two or five bytes.
func cutSubpacket(list []byte) (sub, rest []byte) {
	switch {
	case list[0] == 255:
		return cutCounted(list[1:], 4)
	case list[0] < 192 || len(list) < 2:
		return cutCounted(list, 1)
	}
	end := min(2+192+int(list[0]-192)<<8+int(list[1]), len(list))
	return list[2:end], list[end:]
}
