package modaddr

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
)

// A Checksum is the argument of that name in an archive's address. The zero
// value accepts any file.
type Checksum struct{ algorithm, digest string }

func newHash(algorithm string) hash.Hash {
	switch algorithm {
	case "md5":
		return md5.New()
	case "sha1":
		return sha1.New()
	case "sha256":
		return sha256.New()
	}
	return sha512.New()
}

// parseChecksum parses "ALGORITHM:HEX", or HEX alone, whose length tells the algorithm.
func parseChecksum(s string) (Checksum, error) {
	for _, algorithm := range []string{"md5", "sha1", "sha256", "sha512"} {
		digest, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(s), algorithm+":"))
		if err == nil && len(digest) == newHash(algorithm).Size() {
			return Checksum{algorithm, hex.EncodeToString(digest)}, nil
		}
	}
	return Checksum{}, fmt.Errorf(`invalid checksum %q: write "sha256:" and 64 hex digits, `+
		`or the like for md5, sha1 or sha512`, scrubAddress(s))
}

func (c Checksum) String() string { return c.algorithm + ":" + c.digest }

// strong reports whether nobody can make two archives with this checksum.
func (c Checksum) strong() bool { return c.algorithm == "sha256" || c.algorithm == "sha512" }

// Verify fails with [provider.ErrUntrusted] if the file has another checksum.
func (c Checksum) Verify(file string) error {
	if c == (Checksum{}) {
		return nil
	}
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	h := newHash(c.algorithm)
	if _, err := io.Copy(h, f); err != nil {
		return err
	}
	found := Checksum{c.algorithm, hex.EncodeToString(h.Sum(nil))}
	if found != c {
		return fmt.Errorf("%w: the archive's checksum is %s, but its address says %s. "+
			"Find out from its publisher why it changed", provider.ErrUntrusted, found, c)
	}
	return nil
}
