// Package modaddr reads the addresses in module calls. It makes no request.
//
// Start with [Parse], which gives a [Source]: a local path, a module in a
// registry, or a package. A package is whatever is fetched in one piece, such as
// a repository or an archive, and the module may be a subdirectory of it.
// [ParseTarget] takes a package's address apart for fetching. Its getter is the
// word that says how to fetch it: the prefix in "git::https://...", or else the
// URL's scheme. [ParseConstraint] reads a call's version argument.
//
// An address may hold secrets. Show [Source.Redacted], and pass the errors of code
// that was given a URL through [ScrubError].
package modaddr

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A Kind says how a [Source] is installed.
type Kind string

// The kinds of source.
const (
	Local    Kind = "local"
	Registry Kind = "registry"
	Package  Kind = "package"
)

// A Source is the address in a module call, in normal form. Sources can be
// compared with ==.
type Source struct {
	Kind Kind
	// Addr is the normal form without the subdirectory.
	Addr   string
	Subdir string
	// Module is set if Kind is Registry.
	Module Module
}

// A Module names a module in a registry. It converts to a registry.ModuleAddr,
// which is not used here because its package brings in net/http.
type Module struct {
	Host                    provider.Host
	Namespace, Name, System string
}

// Parse parses an address. The dialect supplies the default registry. Errors
// repeat no password or query.
func Parse(s string, dialect provider.Dialect) (Source, error) {
	src, err := parseSource(s, dialect)
	if err != nil {
		return Source{}, WithSuggestion(fmt.Errorf("invalid module source %q: %w", scrubAddress(s), err), s)
	}
	return src, nil
}

func parseSource(s string, dialect provider.Dialect) (Source, error) {
	if !utf8.ValidString(s) || strings.ContainsFunc(s, text.Unsafe) {
		return Source{}, errors.New("it has a control character or is not UTF-8")
	}
	slashed := strings.ReplaceAll(s, `\`, "/")
	if strings.HasPrefix(slashed, "./") || strings.HasPrefix(slashed, "../") {
		clean := path.Clean(slashed)
		if !strings.HasPrefix(clean, "../") {
			clean = "./" + clean
		}
		return Source{Kind: Local, Addr: clean}, nil
	}
	addr, subdir := splitSubdir(s)
	if module, ok := parseModule(addr, dialect); ok {
		addr = strings.Join([]string{string(module.Host), module.Namespace, module.Name, module.System}, "/")
		subdir, err := cleanSubdir(subdir)
		return Source{Kind: Registry, Addr: addr, Subdir: subdir, Module: module}, err
	}
	return parsePackage(s)
}

// parsePackage parses an address that is neither local nor in a registry.
func parsePackage(s string) (Source, error) {
	if HasSecretKey(s) && misplacedKey.MatchString(s) { // It would be shown as part of a path or a version.
		return Source{}, errors.New(`its AWS key is not an argument; ` +
			`put "?" before the first argument, and "&" before others`)
	}
	addr, subdir := splitSubdir(s)
	addr, inner, err := expandShorthand(addr)
	if err != nil {
		return Source{}, err
	}
	if inner != "" {
		subdir = inner + "/" + subdir
	}
	if subdir, err = cleanSubdir(subdir); err != nil {
		return Source{}, err
	}
	src := Source{Kind: Package, Addr: addr, Subdir: subdir}
	if reread, _ := splitSubdir(src.String()); reread != addr {
		return Source{}, errors.New(`it is not clear which "//" starts the subdirectory; write the address as a URL`)
	}
	getter, u, err := splitGetter(addr)
	if err == nil && getter == "git" {
		_, err = ParseGitURL(u)
	}
	if err == nil && u.Opaque != "" && !strings.Contains(u.Opaque, "://") && !isHostAndPath(addr, u) {
		err = errors.New(`write a URL with "://" after its scheme; ` +
			`a registry's host needs a dot, and ssh's short form "git@" or "git::" before it`)
	}
	if err != nil {
		return Source{}, err
	}
	return src, nil
}

// isHostAndPath reports whether an address is "git::HOST:PATH", ssh's short form with
// no user. It parses as a URL whose scheme is the host, and goes to git as that.
func isHostAndPath(addr string, u *url.URL) bool {
	namesHelper := strings.HasPrefix(u.Opaque, ":")
	mayBePassword := strings.Contains(u.Opaque, "@")
	return strings.HasPrefix(addr, "git::") && !namesHelper && !mayBePassword
}

// splitSubdir cuts out what follows the first "//" after the scheme and before the query.
func splitSubdir(s string) (addr, subdir string) {
	head, query := cutQuery(s)
	start := 0
	if i := strings.Index(head, "://"); i >= 0 {
		start = i + len("://")
	}
	rest, subdir, _ := strings.Cut(head[start:], "//")
	return head[:start] + rest + query, subdir
}

// cutQuery returns the query with its question mark.
func cutQuery(s string) (head, query string) {
	if i := strings.Index(s, "?"); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

func cleanSubdir(subdir string) (string, error) {
	if subdir == "" {
		return "", nil
	}
	if Escapes(strings.TrimLeft(subdir, "/")) {
		return "", errors.New("the subdirectory after \"//\" leads out of the package")
	}
	return path.Clean(subdir), nil
}

// Escapes reports whether a relative name climbs out of its folder on any system.
func Escapes(name string) bool {
	climbs := func(name string) bool { return strings.HasPrefix(path.Clean(name)+"/", "../") }
	return climbs(name) || climbs(strings.ReplaceAll(name, `\`, "/"))
}

const moduleName = `([0-9A-Za-z](?:[0-9A-Za-z_-]{0,62}[0-9A-Za-z])?)`

var moduleSyntax = lazyregexp.New(`^(?:([^/]+)/)?` + moduleName + `/` + moduleName + `/([0-9a-z]{1,64})$`)

func parseModule(s string, dialect provider.Dialect) (Module, bool) {
	m := moduleSyntax.FindStringSubmatch(s)
	if m == nil {
		return Module{}, false
	}
	host := dialect.DefaultHost()
	if m[1] != "" {
		var err error
		host, err = provider.ParseHost(m[1])
		isGitShorthand := host == "github.com" || host == "bitbucket.org"
		if err != nil || !strings.Contains(string(host), ".") || isGitShorthand {
			return Module{}, false
		}
	}
	return Module{Host: host, Namespace: m[2], Name: m[3], System: m[4]}, true
}

var getterPrefix = lazyregexp.New(`^[0-9A-Za-z]+::`)

// splitGetter takes apart a package's normal address. The URL is the caller's own.
func splitGetter(addr string) (getter string, u *url.URL, err error) {
	prefix := getterPrefix.FindString(addr)
	rest := addr[len(prefix):]
	if u, err = url.Parse(rest); err != nil {
		name, isFile := strings.CutPrefix(rest, "file:///")
		if !isFile { // The parser's message could quote a password.
			return "", nil, errors.New("it is not a valid URL; " +
				"a port must be a number, and special characters in a password must be percent-encoded")
		}
		name, query := cutQuery(name)
		u = &url.URL{Scheme: "file", Path: "/" + name, RawQuery: strings.TrimPrefix(query, "?")}
	}
	if prefix == "" {
		return u.Scheme, u, nil
	}
	return strings.TrimSuffix(prefix, "::"), u, nil
}

// String returns the normal form, as modules.json records it. It holds whatever
// secrets were written in the address, so show [Source.Redacted] instead.
func (s Source) String() string {
	if s.Subdir == "" {
		return s.Addr
	}
	head, query := cutQuery(s.Addr)
	return head + "//" + s.Subdir + query
}

// Redacted returns the normal form without a password, a user other than ssh's,
// or any query argument but those that say which package is meant, such as ref.
// The module lock records this form.
func (s Source) Redacted() string {
	if s.Kind == Package {
		s.Addr = redact(s.Addr)
	}
	return s.String()
}
