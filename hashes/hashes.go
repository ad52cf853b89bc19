// Package hashes computes and compares the package hashes of a lock file.
//
// An h1 hash covers the names and contents of a package's files, and is Go's
// module hash with no prefix. [Dir] computes it for a folder and [Zip] for an
// archive. A zh hash is the SHA-256 of the archive file itself; [Archive]
// computes it. A package is accepted when it has any one hash of a [Set].
//
// The h1 of a zip counts every entry as stored. It differs from the h1 of the
// unpacked folder when the zip has directory entries, "./" prefixes or repeated
// names. Lock files hold the folder's value and mirror indexes the zip's.
package hashes

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// A Hash is a scheme, a colon and a digest, as in "h1:6E3N…" or "zh:0a1b…".
type Hash string

// A Scheme names the way in which a [Hash] was computed.
type Scheme string

// The schemes that can be checked. Others may appear in a lock and are ignored.
const (
	H1 Scheme = "h1"
	ZH Scheme = "zh"
)

// Parse checks that s starts with a scheme and a colon. Like the real tools, it
// accepts any scheme and does not look at the digest.
func Parse(s string) (Hash, error) {
	if strings.Index(s, ":") < 1 {
		return "", fmt.Errorf("invalid hash %q: it must start with a scheme and a colon, such as \"h1:\"", s)
	}
	return Hash(s), nil
}

// FromSHA256 returns the zh hash of an archive whose SHA-256 is sum.
func FromSHA256(sum [sha256.Size]byte) Hash {
	return Hash("zh:" + hex.EncodeToString(sum[:]))
}

// Scheme returns the part before the first colon, or "" if there is none.
func (h Hash) Scheme() Scheme {
	scheme, _, ok := strings.Cut(string(h), ":")
	if !ok {
		return ""
	}
	return Scheme(scheme)
}

// Digest returns the part after the first colon.
func (h Hash) Digest() string {
	_, digest, _ := strings.Cut(string(h), ":")
	return digest
}
