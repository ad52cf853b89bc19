package modmirror

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/modaddr"
)

// A Key says which package a call means, however its address is spelled. It holds no secret.
type Key struct {
	// Source is where the module is published, such as "registry.terraform.io/acme/net/aws"
	// or "git::example.com/acme/net". Each source has one index.
	Source string
	Selector
}

// A Selector tells the packages of one source apart. It is zero for a repository's default branch.
type Selector struct {
	// Version is that of a registry module, in normal form.
	Version string `json:"version,omitempty"`
	// Ref is a repository's tag, branch or commit, or the tag or digest of an OCI artifact.
	Ref string `json:"ref,omitempty"`
	// Query stands for the other arguments of the address that may choose a package.
	Query string `json:"query,omitempty"`
	// Checksum is the one that the address gives, which the origin's archive had.
	Checksum string `json:"checksum,omitempty"`
}

// RegistryKey returns the key of a release. With an empty version, it serves to find the index.
func RegistryKey(m modaddr.Module, version string) Key {
	source := strings.Join([]string{string(m.Host), m.Namespace, m.Name, m.System}, "/")
	return Key{Source: strings.ToLower(source), Selector: Selector{Version: version}}
}

// KeyOf returns the key of a remote source. The version is set for a registry module.
func KeyOf(source modaddr.Source, version string) (Key, error) {
	if source.Kind == modaddr.Registry {
		return RegistryKey(source.Module, version), nil
	}
	t, err := modaddr.ParseTarget(source.Addr)
	if err != nil {
		return Key{}, err
	}
	return TargetKey(t), nil
}

// TargetKey returns the key of a package that is not in a registry.
func TargetKey(t modaddr.Target) Key {
	u := t.URL()
	key := Key{Source: t.Getter + "::" + placeOf(t.Getter, u)}
	query := u.Query()
	for _, name := range modaddr.RefArguments(t.Getter) {
		if ref := query.Get(name); ref != "" {
			key.Ref = ref
		}
		query.Del(name)
	}
	if t.Getter == "oci" && key.Ref == "" {
		key.Ref = "latest"
	}
	if t.Getter == "git" && key.Ref == "HEAD" {
		key.Ref = ""
	}
	key.Query = digestOfArguments(key.Source, query, u.Fragment)
	_, isListed := t.Checksum.List() // The address of a list may hold secrets.
	if !isListed && t.Checksum != (modaddr.Checksum{}) {
		key.Checksum = t.Checksum.String()
	}
	return key
}

var defaultPorts = map[string]string{"https": ":443", "http": ":80", "ssh": ":22", "git": ":9418"}

// placeOf returns a URL's host and path. A repository is the same with and without a final ".git".
func placeOf(getter string, u *url.URL) string {
	place := strings.TrimSuffix(strings.ToLower(u.Host), defaultPorts[u.Scheme]) + u.Path
	if u.Opaque != "" { // This is ssh's short form, or one getter inside another.
		place = u.Scheme + "/" + u.Opaque[strings.LastIndex(u.Opaque, "@")+1:]
	}
	if getter == "git" || getter == "hg" {
		place = strings.TrimSuffix(strings.TrimSuffix(place, "/"), ".git")
	}
	return place
}

// credential matches the names of arguments that give access to a package, and do not choose
// one. The short ones are those of Azure's signed URLs.
var credential = lazyregexp.New(`(?i)token|secret|passw|signature|credential|(ssh|api|access)[-_]?key|` +
	`^(x-amz-|x-goog-|aws_)|^(auth|authorization|jwt|pass|passphrase|pw|pwd)$|` +
	`^(expires|googleaccessid|key-pair-id|policy|sig|s[eiprstv]|sip|spr|srt|sk[estv]|sk[ot]id)$`)

// digestOfArguments returns "" if no argument may choose a package. One of an unknown name
// may do so, and may also be a secret. So only a digest is kept. It is too short to single out a
// random key, though it would confirm the guess of a weak one. A shorter one would mix packages up.
func digestOfArguments(source string, query url.Values, fragment string) string {
	for name := range query {
		if credential.MatchString(name) || name == "region" {
			query.Del(name)
		}
	}
	if len(query) == 0 && fragment == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(source + "?" + query.Encode() + "#" + fragment))
	return fmt.Sprintf("%x", sum[:5])
}

// String describes the key for a message. It may hold control characters.
func (k Key) String() string {
	return strings.TrimSpace(k.Source + " " + k.Version + k.Ref)
}
