package verify

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
)

func TestPacketsDoNotDecideAllocation(t *testing.T) {
	counted := func(prefix string, body []byte) []byte {
		return append(binary.BigEndian.AppendUint32([]byte(prefix), uint32(len(body))), body...)
	}
	var nested []byte
	for range 2000 {
		nested = counted("\x06\x18\x01\x08", counted("\xff", append([]byte{32}, nested...)))
	}
	huge := append([]byte{0xff, 0xff}, bytes.Repeat([]byte{0xff}, 8192)...)
	const rsa = "\x00\x08\xff\x00\x02\x03"
	for name, data := range map[string][]byte{
		"nested signatures": counted("\xc2\xff", nested),
		"long packet":       []byte("\xc2\xff\xff\xff\xff\xff\x04"),
		"long subpackets":   counted("\xc2\xff", []byte("\x06\x00\x01\x08\xff\xff\xff\xff")),
		"long secret":       counted("\xc5\xff", []byte("\x05\x00\x00\x00\x00\x01\x00\x00\x00\x06"+rsa+"\x00\x00\xff\xff\xff\xf0")),
		"huge DSA key":      counted("\xc6\xff", slices.Concat([]byte("\x04\x00\x00\x00\x00\x11"), huge, huge, huge, huge)),
	} {
		var armored bytes.Buffer
		w, _ := armor.Encode(&armored, "PGP PUBLIC KEY BLOCK", nil)
		_, _ = w.Write(data)
		_ = w.Close()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := new(OpenPGP).keyring(t.Context(), armored.String(), nil)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > 8<<20 {
			t.Errorf("%s: allocated %d bytes, and got %v", name, used, err)
		}
		if (name == "nested signatures" || name == "huge DSA key") && checkPackets(data) == nil {
			t.Errorf("%s: passed the check", name)
		}
	}
}
