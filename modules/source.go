package modules

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
)

// A SourceKind says how a [Source] is installed.
type SourceKind string

// The kinds of source.
const (
	// LocalSource is a path that starts with ./ or ../, and is used in place.
	LocalSource SourceKind = "local"
	// RegistrySource is a module in a registry. Only it has versions.
	RegistrySource SourceKind = "registry"
	// PackageSource is a URL or an absolute path, with an optional getter.
	PackageSource SourceKind = "package"
)

// A Source is the address in a module call, in normal form. Sources can be
// compared with ==.
type Source struct {
	kind   SourceKind
	addr   string // the normal form without the subdirectory
	subdir string
	module registry.ModuleAddr
}

// ParseSource parses an address. The dialect supplies the default registry.
// Errors repeat no password or query.
func ParseSource(s string, dialect provider.Dialect) (Source, error) {
	src, err := parseSource(s, dialect)
	if err != nil {
		return Source{}, fmt.Errorf("invalid module source %q: %w", scrubAddress(s), err)
	}
	return src, nil
}

func parseSource(s string, dialect provider.Dialect) (Source, error) {
	if !utf8.ValidString(s) || strings.ContainsFunc(s, text.Unsafe) {
		return Source{}, errors.New("it has a control character or is not UTF-8")
	}
	if slashed := strings.ReplaceAll(s, `\`, "/"); strings.HasPrefix(slashed, "./") || strings.HasPrefix(slashed, "../") {
		clean := path.Clean(slashed)
		if !strings.HasPrefix(clean, "../") {
			clean = "./" + clean
		}
		return Source{kind: LocalSource, addr: clean}, nil
	}
	addr, subdir := splitSubdir(s)
	if module, ok := parseModuleAddr(addr, dialect); ok {
		addr = strings.Join([]string{string(module.Host), module.Namespace, module.Name, module.System}, "/")
		subdir, err := cleanSubdir(subdir)
		return Source{RegistrySource, addr, subdir, module}, err
	}
	return parsePackage(s)
}

// parsePackage parses an address that is neither local nor in a registry.
func parsePackage(s string) (Source, error) {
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
	src := Source{kind: PackageSource, addr: addr, subdir: subdir}
	if reread, _ := splitSubdir(src.String()); reread != addr {
		return Source{}, errors.New(`it is not clear which "//" starts the subdirectory; write the address as a URL`)
	}
	getter, u, err := splitGetter(addr)
	if err == nil && getter == "git" {
		_, err = parseGitURL(u)
	}
	if err == nil && u.Opaque != "" && !strings.Contains(u.Opaque, "://") {
		err = errors.New(`write a URL with "://" after its scheme; a registry's host needs a dot, and ssh's short form the user "git"`)
	}
	return src, err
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
	if escapes(strings.TrimLeft(subdir, "/")) {
		return "", errors.New("the subdirectory after \"//\" leads out of the package")
	}
	return path.Clean(subdir), nil
}

// escapes reports whether a relative name climbs out of its folder on any system.
func escapes(name string) bool {
	climbs := func(name string) bool { return strings.HasPrefix(path.Clean(name)+"/", "../") }
	return climbs(name) || climbs(strings.ReplaceAll(name, `\`, "/"))
}

const moduleName = `([0-9A-Za-z](?:[0-9A-Za-z_-]{0,62}[0-9A-Za-z])?)`

var moduleSyntax = regexp.MustCompile(`^(?:([^/]+)/)?` + moduleName + `/` + moduleName + `/([0-9a-z]{1,64})$`)

func parseModuleAddr(s string, dialect provider.Dialect) (registry.ModuleAddr, bool) {
	m := moduleSyntax.FindStringSubmatch(s)
	if m == nil {
		return registry.ModuleAddr{}, false
	}
	host := dialect.DefaultHost()
	if m[1] != "" {
		var err error
		host, err = provider.ParseHost(m[1])
		if err != nil || !strings.Contains(string(host), ".") || host == "github.com" || host == "bitbucket.org" {
			return registry.ModuleAddr{}, false
		}
	}
	return registry.ModuleAddr{Host: host, Namespace: m[2], Name: m[3], System: m[4]}, true
}

var getterPrefix = regexp.MustCompile(`^[0-9A-Za-z]+::`)

// splitGetter takes apart a package's normal address. The URL is the caller's own.
func splitGetter(addr string) (getter string, u *url.URL, err error) {
	prefix := getterPrefix.FindString(addr)
	rest := addr[len(prefix):]
	if u, err = url.Parse(rest); err != nil {
		name, isFile := strings.CutPrefix(rest, "file:///")
		if !isFile { // The parser's message could quote a password.
			return "", nil, errors.New("it is not a valid URL; a port must be a number, and special characters in a password must be percent-encoded")
		}
		name, query := cutQuery(name)
		u = &url.URL{Scheme: "file", Path: "/" + name, RawQuery: strings.TrimPrefix(query, "?")}
	}
	if prefix == "" {
		return u.Scheme, u, nil
	}
	return strings.TrimSuffix(prefix, "::"), u, nil
}

// Kind returns the kind of address, or "" for the zero Source.
func (s Source) Kind() SourceKind { return s.kind }

// String returns the normal form, as modules.json records it. It holds whatever
// secrets were written in the address, so show [Source.Redacted] instead.
func (s Source) String() string {
	if s.subdir == "" {
		return s.addr
	}
	head, query := cutQuery(s.addr)
	return head + "//" + s.subdir + query
}

// Redacted returns the normal form without a password, a user other than ssh's,
// or any query argument but those that say which package is meant, such as ref.
// The module lock records this form.
func (s Source) Redacted() string {
	if s.kind == PackageSource {
		s.addr = redact(s.addr)
	}
	return s.String()
}
