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
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/provider"
)

// A Checksum is the argument of that name in an archive's address. The zero
// value accepts any file.
type Checksum struct {
	algorithm, digest string
	// list is the URL of a file of checksums, which is given in place of a digest.
	list string
}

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
// It also takes "file:URL", for a list of checksums on a web server.
func parseChecksum(s string) (Checksum, error) {
	if list, isList := strings.CutPrefix(s, "file:"); isList {
		if u, err := url.Parse(list); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
			return Checksum{list: u.String()}, nil
		}
	}
	for _, algorithm := range []string{"md5", "sha1", "sha256", "sha512"} {
		digest, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(s), algorithm+":"))
		if err == nil && len(digest) == newHash(algorithm).Size() {
			return Checksum{algorithm: algorithm, digest: hex.EncodeToString(digest)}, nil
		}
	}
	return Checksum{}, fmt.Errorf(`invalid checksum %q: write "sha256:" and 64 hex digits, `+
		`or the like for md5, sha1 or sha512, or "file:" and the http(s) URL of a list`, scrubAddress(s))
}

func (c Checksum) String() string { return c.algorithm + ":" + c.digest }

// List returns the file of checksums that c names, if it names one.
func (c Checksum) List() (Target, bool) {
	scheme, _, _ := strings.Cut(c.list, ":")
	return Target{Getter: scheme, RawURL: c.list}, c.list != ""
}

// bsdLine matches a checksum as the programs of BSD write it: "SHA256 (NAME) = HEX".
var bsdLine = lazyregexp.New(`^\w+ \((.*)\) = (\w+)$`)

// ChecksumIn finds the checksum of the archive t in a list, whose lines are as sha256sum or
// BSD writes them. A line with no name is for any file.
func (t Target) ChecksumIn(list string) (Checksum, error) {
	archive := path.Join("/", t.URL().Path)
	for line := range strings.Lines(strings.TrimPrefix(list, "\ufeff")) {
		line = bsdLine.ReplaceAllString(strings.TrimSpace(line), "$2 $1")
		digest, name, _ := strings.Cut(strings.ReplaceAll(line, "\t", " "), " ")
		name = strings.TrimLeft(name, " *")
		c, err := parseChecksum(digest)
		if err == nil && c.list == "" && (name == "" || strings.HasSuffix(archive, path.Join("/", name))) {
			return c, nil
		}
	}
	return Checksum{}, fmt.Errorf("the list of checksums has none for %q; correct the argument \"checksum\"",
		path.Base(archive))
}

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
	found := Checksum{algorithm: c.algorithm, digest: hex.EncodeToString(h.Sum(nil))}
	if found != c {
		return fmt.Errorf("%w: the archive's checksum is %s, but its address says %s. "+
			"Find out from its publisher why it changed", provider.ErrUntrusted, found, c)
	}
	return nil
}
