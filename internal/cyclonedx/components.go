package cyclonedx

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/provider"
)

func providerComponent(p tfdeps.ListedProvider) component {
	c := component{Type: "library", Ref: p.ID, Name: p.Addr.String()}
	c.note("kind", "provider")
	if p.Version.IsZero() {
		c.note("constraints", p.Constraints.String())
	} else {
		c.setVersion(p.Version.String())
	}
	c.PURL = packageURL(p.Addr.Host, p.Addr.Namespace+"/"+p.Addr.Type, c.Version, "")
	c.References = []reference{{"distribution", "https://" + escapeURL(p.Addr.String())}}
	c.addHashes(p.Hashes)
	for _, s := range p.Signers {
		c.note("signer", s.String())
		c.note("signer_tier", string(s.Tier))
		c.note("signer_fingerprint", s.Fingerprint)
	}
	return c
}

func moduleComponent(m tfdeps.ListedModule) component {
	name, _, _ := strings.Cut(m.Source, "?")
	c := component{Type: "library", Ref: m.ID, Name: name}
	c.note("kind", "module")
	c.note("source", m.Source)
	c.note("constraints", m.Constraint)
	c.note("commit", m.Commit)
	c.setVersion(cmp.Or(m.Version, m.Ref, m.Commit))
	c.addHashes(m.Hashes)

	// A source in normal form names its registry, so the dialect plays no part.
	source, err := modaddr.Parse(m.Source, provider.Terraform)
	if err != nil {
		return c
	}
	if source.Kind == modaddr.Registry {
		addr := source.Module
		c.PURL = packageURL(addr.Host, addr.Namespace+"/"+addr.Name+"/"+addr.System, c.Version, source.Subdir)
		c.References = []reference{{"distribution", "https://" + escapeURL(source.Addr)}}
	} else if target, err := modaddr.ParseTarget(source.Addr); err == nil {
		c.References = []reference{packageReference(target)}
	}
	return c
}

func packageReference(target modaddr.Target) reference {
	u := target.URL()
	u.RawQuery, u.Fragment = "", ""
	if target.Getter == "git" || target.Getter == "hg" {
		return reference{"vcs", u.String()}
	}
	return reference{"distribution", u.String()}
}

// setVersion makes a property of a version that is too long for the format.
func (c *component) setVersion(version string) {
	const longest = 1024
	if len(version) > longest {
		c.note("version", version)
		return
	}
	c.Version = version
}

// addHashes gives a zh as the SHA-256 of an archive, which it is. The format has no name for any other scheme.
func (c *component) addHashes(set hashes.Set) {
	for _, h := range set {
		sum, err := hex.DecodeString(h.Digest())
		if h.Scheme() == hashes.ZH && err == nil && len(sum) == sha256.Size {
			c.Hashes = append(c.Hashes, hash{"SHA-256", h.Digest()})
		} else {
			c.note("hash", string(h))
		}
	}
}

// packageURL returns a purl. No type is registered for Terraform, so it follows the draft of one. A module's
// path ends in its system, as Dependabot writes it, which keeps it apart from a provider of the same name.
func packageURL(host provider.Host, path, version, subdir string) string {
	purl := "pkg:terraform/" + escapePath(path)
	if version != "" {
		purl += "@" + escape(version)
	}
	if host != provider.Terraform.DefaultHost() {
		purl += "?repository_url=" + escapeURL(string(host))
	}
	if subdir != "" {
		purl += "#" + escapePath(subdir)
	}
	return purl
}

// escape percent-encodes all but letters, digits and "-._~".
func escape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

func escapePath(path string) string {
	return strings.Join(lists.Map(strings.Split(path, "/"), escape), "/")
}

// escapeURL is escapePath for a path that starts with a host, which may have a port.
func escapeURL(address string) string { return strings.ReplaceAll(escapePath(address), "%3A", ":") }
