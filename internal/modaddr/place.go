package modaddr

import (
	"cmp"
	"errors"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
)

// A Place is where an address leads, in the form that a [Pattern] is compared with.
// It has no user, no query and no port that is the scheme's default.
type Place struct {
	// getter is empty for a module in a registry.
	getter, scheme, host, port string
	// names are the parts of the path, and subdir those of the subdirectory.
	names, subdir []string
}

var defaultPorts = map[string]string{"https": "443", "http": "80", "ssh": "22", "git": "9418", "oci": "443"}

// Place returns where a source that is not local leads. It fails if tfdeps, git and a
// server might not agree on that, since no rule could then be sure to hold.
func (s Source) Place() (Place, error) {
	subdir := splitPath(s.Subdir)
	if s.Kind == Registry {
		m := s.Module
		name, port, _ := strings.Cut(string(m.Host), ":")
		host, err := normalHost(name)
		names := splitPath(strings.ToLower(path.Join(m.Namespace, m.Name, m.System)))
		return Place{host: host, port: port, names: names, subdir: subdir}, err
	}
	getter, u, err := splitGetter(s.Addr)
	if err != nil {
		return Place{}, err
	}
	p, err := placeOfURL(strings.ToLower(getter), u)
	if p.getter == "file" { // A folder's subdirectory is a folder like any other.
		p.names = append(p.names, subdir...)
	} else {
		p.subdir = subdir
	}
	return p, err
}

func placeOfURL(getter string, u *url.URL) (Place, error) {
	if getter == "file" {
		return Place{getter: getter, scheme: u.Scheme, names: splitPath(filePath(u))}, nil
	}
	if u.Opaque != "" {
		if getter != "git" || strings.HasPrefix(u.Opaque, ":") || strings.Contains(u.Opaque, "://") {
			return Place{}, errors.New("it has one address inside another")
		}
		// This is ssh's short form with no user, whose host was read as a scheme.
		u = &url.URL{Scheme: "ssh", Host: u.Scheme, Path: "/" + u.Opaque, RawQuery: u.RawQuery, Fragment: u.Fragment}
	}
	if err := checkUnambiguous(getter, u); err != nil {
		return Place{}, err
	}

	p := Place{getter: getter, scheme: u.Scheme}
	if p.scheme == "git+ssh" || p.scheme == "ssh+git" {
		p.scheme = "ssh"
	}
	if p.getter == "http" || p.getter == "https" {
		p.getter = p.scheme
	}
	for _, escaped := range splitPath(u.EscapedPath()) {
		name, _ := url.PathUnescape(escaped) // EscapedPath is always valid.
		p.names = append(p.names, name)
	}
	if p.scheme == "file" { // Git takes no notice of a host here.
		return p.withoutAliases(), nil
	}
	if port, err := strconv.Atoi(u.Port()); err == nil && strconv.Itoa(port) != defaultPorts[p.scheme] {
		p.port = strconv.Itoa(port)
	}
	var err error
	p.host, err = normalHost(u.Hostname())
	return p.withoutAliases(), err
}

// filePath returns the clean path of a file URL, in which a "#" is part of a name.
func filePath(u *url.URL) string {
	name := u.Path
	if u.Fragment != "" {
		name += "#" + u.Fragment
	}
	if u.Host != "localhost" { // On Windows the host may be a drive.
		name = u.Host + name
	}
	return path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))
}

// checkUnambiguous refuses the URLs in which another reader could find another host or path.
func checkUnambiguous(getter string, u *url.URL) error {
	if slices.ContainsFunc(looseNames(u.Path), func(name string) bool { return name == ".." }) {
		return errors.New(`its path has a ".." in it`)
	}
	if getter != "git" && getter != "hg" {
		return nil
	}
	// Outside HTTP, git decodes a whole URL before it looks for the host, and knows no query.
	overHTTP := u.Scheme == "http" || u.Scheme == "https"
	query := decodeFully(withoutArguments(u.RawQuery, "ref", "rev", "depth", "sshkey"))
	user := decodeFully(u.User.String())
	switch {
	case getter == "git" && u.Fragment != "", strings.Contains(query, ".."), !overHTTP && query != "":
		return errors.New(`what follows its "?" or "#" could be taken for a part of its host or path`)
	case !overHTTP && (strings.ContainsAny(user, `/\[]`) || strings.Contains(u.Path, "@[")):
		return errors.New("a part of its user or path could be taken for its host")
	}
	return nil
}

// numericHost matches the other spellings of an IPv4 address, such as 0x7f.1.
var numericHost = lazyregexp.New(`(?:^|\.)(?:[0-9]+|0x[0-9a-f]*)$`)

// maxHost bounds a host in bytes, since the time to encode an international name grows with the
// square of its length. A name in the DNS has at most 253 characters, of up to four bytes each.
const maxHost = 1024

func normalHost(name string) (string, error) {
	if len(name) > maxHost {
		return "", errors.New("its host is longer than a host name can be")
	}
	if ascii, err := idna.Lookup.ToASCII(name); err == nil {
		name = ascii
	}
	name = strings.TrimRight(strings.ToLower(name), ".")
	if ip, err := netip.ParseAddr(name); err == nil {
		return ip.Unmap().WithZone("").String(), nil
	}
	isOdd := func(r rune) bool { return r > 'z' || r == '%' || r == '*' }
	if name == "" || numericHost.MatchString(name) || strings.ContainsFunc(name, isOdd) {
		return "", errors.New("its host is neither a plain name nor an IP address in the usual form")
	}
	return name, nil
}

const (
	s3Host  = "s3.amazonaws.com"
	gcsHost = "storage.googleapis.com"
)

var (
	s3Hosts = lazyregexp.New(`^(?:(.+)\.)?s3(?:-fips|-accelerate|-external-1|-website)?(?:\.dualstack)?` +
		`(?:[.-][a-z0-9-]+)?\.amazonaws\.com$`)
	s3Regions = lazyregexp.New(`^[^.]+\.amazonaws\.com$`)
)

// withoutAliases gives one form to the spellings that certainly mean the same package.
func (p Place) withoutAliases() Place {
	inBucket := func(host, bucket string, key []string) {
		p.host = host
		p.names = slices.Concat(splitPath(bucket), key)
	}
	s3 := s3Hosts.FindStringSubmatch(p.host)
	switch {
	case p.scheme == "s3" && !strings.HasSuffix(p.host, ".amazonaws.com"):
		p.scheme = "https"
		inBucket(s3Host, p.host, p.names)
	case s3 != nil:
		inBucket(s3Host, s3[1], p.names)
	case p.getter == "s3" && s3Regions.MatchString(p.host):
		p.host = s3Host
	case p.getter == "gcs" && strings.HasSuffix(p.host, ".googleapis.com"):
		// Only the decoded path names the bucket, after "storage" and a version.
		names := splitPath(strings.Join(p.names, "/"))
		inBucket(gcsHost, "", names[min(2, len(names)):])
	case strings.HasSuffix(p.host, "."+gcsHost):
		inBucket(gcsHost, strings.TrimSuffix(p.host, "."+gcsHost), p.names)
	}
	if last := len(p.names) - 1; p.getter == "git" && last >= 0 && p.names[last] == ".git" {
		p.names = p.names[:last] // This is the repository of the folder above.
	}
	if p.getter != "git" || len(p.names) == 0 {
		return p
	}
	if p.host == "github.com" || p.host == "bitbucket.org" { // These ignore letter case.
		for i, name := range p.names {
			p.names[i] = strings.ToLower(name)
		}
	}
	last := &p.names[len(p.names)-1]
	*last = cmp.Or(strings.TrimSuffix(*last, ".git"), *last)
	return p
}

// splitPath leaves out empty names and ".".
func splitPath(s string) []string {
	return slices.DeleteFunc(strings.Split(s, "/"), func(name string) bool { return name == "" || name == "." })
}

// looseNames reads a path as the most forgiving server would.
func looseNames(s string) []string {
	names := splitPath(strings.ToLower(strings.ReplaceAll(decodeFully(s), `\`, "/")))
	for i, name := range names {
		name, _, _ = strings.Cut(name, ";")
		names[i] = strings.TrimSuffix(strings.TrimSpace(name), ".git")
	}
	return splitPath(strings.Join(names, "/"))
}

// decodeFully undoes percent-encoding, however often it was applied, in one pass.
func decodeFully(s string) string {
	out := make([]byte, 0, len(s))
	for i := range len(s) {
		out = append(out, s[i])
		for n := len(out); n >= 3 && out[n-3] == '%'; n = len(out) {
			b, err := strconv.ParseUint(string(out[n-2:]), 16, 8)
			if err != nil {
				break
			}
			out = append(out[:n-3], byte(b))
		}
	}
	return string(out)
}
