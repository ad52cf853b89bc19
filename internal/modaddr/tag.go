package modaddr

import (
	"cmp"
	"strings"

	goversion "github.com/hashicorp/go-version"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
)

const (
	tagPrefix = `^((?:.*?[^0-9.])??)`
	tagSuffix = `(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?`
)

var (
	longTag  = lazyregexp.New(tagPrefix + `(\d+\.\d+\.\d+` + tagSuffix + `)$`)
	shortTag = lazyregexp.New(tagPrefix + `(\d+\.\d+` + tagSuffix + `)$`)
)

// SplitTag takes apart a git tag that ends in a version of two or three numbers:
// "net/v1.2.0" has the prefix "net/v". The version is nil for any other name, such as
// "main" or "v1", which by custom moves from one release to the next.
func SplitTag(tag string) (prefix string, version *goversion.Version) {
	m := longTag.FindStringSubmatch(tag)
	if m == nil {
		m = shortTag.FindStringSubmatch(tag)
	}
	if m == nil {
		return "", nil
	}
	version, err := goversion.NewVersion(m[2])
	if err != nil {
		return "", nil
	}
	return m[1], version
}

// GitRef returns the ref of a git address, which is "" for the default branch.
func (s Source) GitRef() (ref string, isGit bool) {
	getter, u, err := splitGetter(s.Addr)
	if s.Kind != Package || err != nil || getter != "git" {
		return "", false
	}
	return u.Query().Get("ref"), true
}

var refArguments = map[string][]string{"git": {"ref"}, "hg": {"rev"}, "oci": {"tag", "digest"}}

// RefArguments returns the arguments by which a getter's addresses name a ref. A later one wins.
func RefArguments(getter string) []string { return refArguments[getter] }

// Ref returns the tag, branch or commit of a repository, or the tag or digest of an OCI artifact.
// It is empty if the address names none.
func (s Source) Ref() string {
	getter, u, err := splitGetter(s.Addr)
	if s.Kind != Package || err != nil {
		return ""
	}
	var ref string
	for _, name := range refArguments[getter] {
		ref = cmp.Or(u.Query().Get(name), ref)
	}
	return ref
}

var commitSyntax = lazyregexp.New(`^[0-9a-fA-F]{7,64}$`)

// MayBeCommit reports whether a ref looks like the ID of a commit, whole or abbreviated.
func MayBeCommit(ref string) bool { return commitSyntax.MatchString(ref) }

// NamesCommit reports whether a ref is this commit's ID, whole or abbreviated.
func NamesCommit(ref, commit string) bool {
	return MayBeCommit(ref) && strings.HasPrefix(commit, strings.ToLower(ref))
}

// Home names where a module is published, however its address is spelled. It leaves out
// the subdirectory, the query with its ref, the scheme, the user and a final ".git".
func (s Source) Home() string {
	_, u, err := splitGetter(s.Addr)
	switch {
	case s.Kind == Registry:
		return strings.ToLower(s.Addr)
	case s.Kind == Local || err != nil:
		return s.Addr
	case u.Opaque != "":
		return "//" + strings.ToLower(u.Scheme) + "/" + strings.TrimSuffix(u.Opaque, ".git")
	}
	return "//" + strings.ToLower(u.Host) + strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), ".git")
}
