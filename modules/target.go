package modules

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A target is a package's address, taken apart for fetching.
type target struct {
	getter string
	url    string // without the arguments that the fields below came from
	format string // of an archive, or ""
	sum    checksum
	// commit is the one to fetch, from the address or from the lock.
	commit string
	// tokenHost is the registry that wants its token sent for this archive.
	tokenHost provider.Host
}

var (
	gitCommitSyntax = regexp.MustCompile(`^(?:[0-9a-f]{40}|[0-9a-f]{64})$`)
	commitSyntax    = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z:._+=-]*$`)
)

func parseTarget(addr string) (t target, err error) {
	getter, u, err := splitGetter(addr)
	if err != nil {
		return target{}, err
	}
	t.getter = getter
	query := u.Query()
	ours := []string{"archive", "checksum"}
	switch getter {
	case "git":
		ours = append(ours, "depth") // It says how to fetch, not what.
		if ref := query.Get("ref"); gitCommitSyntax.MatchString(ref) {
			t.commit = ref
		}
	case "hg":
		if rev := query.Get("rev"); gitCommitSyntax.MatchString(rev) {
			t.commit = rev
		}
	case "oci":
		t.commit = query.Get("digest")
	default:
		if t.format, err = archiveFormat(u.Path, query.Get("archive")); err != nil {
			return target{}, err
		}
	}
	if s := query.Get("checksum"); s != "" {
		if t.format == "" {
			return target{}, errors.New("a checksum can be given only for an archive; remove it, and let the module lock check the content")
		}
		if t.sum, err = parseChecksum(s); err != nil {
			return target{}, err
		}
	}
	u.RawQuery = filterQuery(u.RawQuery, func(name string) bool { return !slices.Contains(ours, name) })
	t.url = u.String()
	return t, nil
}

// parsed returns a URL that is the caller's own. It is empty if t.url is not one.
func (t target) parsed() *url.URL {
	u, err := url.Parse(t.url)
	if err != nil {
		return &url.URL{}
	}
	return u
}

// at returns t held to a locked commit, if there is one.
func (t target) at(commit string) target {
	t.commit = cmp.Or(commit, t.commit)
	return t
}

// pinned reports whether the address alone fixes the content.
func (t target) pinned() bool { return t.commit != "" || t.sum.strong() }

// name returns the store's name for the content of t, if it is pinned. If not, a
// package of that name only shows that the store has had something from there.
func (t target) name(scope string) modstore.Name {
	place := t.url
	if t.getter == "git" { // A commit is the same by whatever ref it was reached.
		head, query := cutQuery(place)
		place = head + "?" + filterQuery(strings.TrimPrefix(query, "?"), func(name string) bool { return name != "ref" })
	}
	return modstore.NewName(scope, "fetched", t.getter, place, t.format, t.sum.String(), t.commit)
}

// String returns the address without secrets.
func (t target) String() string {
	shown := text.Line(redact(t.url))
	if scheme := t.parsed().Scheme; t.getter == scheme || t.format == sniffFormat {
		return shown
	}
	return t.getter + "::" + shown
}
