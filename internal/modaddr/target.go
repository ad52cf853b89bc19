package modaddr

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// A Target is a package's address, taken apart for fetching. Targets can be
// compared with ==.
type Target struct {
	Getter string
	// RawURL lacks the arguments that Format and Checksum came from.
	RawURL string
	// Format is that of an archive, or "" for anything else.
	Format   string
	Checksum Checksum
	// Commit is the one to fetch, from the address or from the lock.
	Commit string
	// TokenHost is the registry that wants its token sent for this archive.
	TokenHost provider.Host
}

// AnyFormat is the Format of an archive whose format only its content tells.
const AnyFormat = "any"

// ParseTarget takes apart the Addr of a [Source] whose kind is [Package].
func ParseTarget(addr string) (Target, error) {
	getter, u, err := splitGetter(addr)
	if err != nil {
		return Target{}, err
	}
	t := Target{Getter: getter}
	query := u.Query()
	notForServer := []string{"archive", "checksum"}
	switch getter {
	case "git":
		notForServer = append(notForServer, "depth") // It says how to fetch, not what.
		if ref := query.Get("ref"); IsFullCommit(ref) {
			t.Commit = ref
		}
	case "hg":
		if rev := query.Get("rev"); IsFullCommit(rev) {
			t.Commit = rev
		}
	case "oci":
		t.Commit = query.Get("digest")
	default:
		if t.Format, err = archiveFormat(u.Path, query.Get("archive")); err != nil {
			return Target{}, err
		}
	}
	if s := query.Get("checksum"); s != "" {
		if !t.IsArchive() {
			return Target{}, errors.New("a checksum can be given only for an archive; " +
				"remove it, and let the module lock check the content")
		}
		if t.Checksum, err = parseChecksum(s); err != nil {
			return Target{}, err
		}
	}
	u.RawQuery = withoutArguments(u.RawQuery, notForServer...)
	t.RawURL = u.String()
	return t, nil
}

// ParseLocation parses the address of a package that a server gave.
func ParseLocation(s string) (t Target, subdir string, err error) {
	src, err := Parse(s, "")
	if err != nil {
		return Target{}, "", err
	}
	if src.Kind != Package {
		err := fmt.Errorf("%q is not the address of a package; tell whoever runs the server", scrubAddress(s))
		return Target{}, "", err
	}
	t, err = ParseTarget(src.Addr)
	return t, src.Subdir, err
}

// archiveFormat returns the format that an address names, or "" if it is no archive.
func archiveFormat(urlPath, argument string) (string, error) {
	if argument == "false" || argument == "0" {
		return "", nil
	}
	for _, format := range []string{"zip", "tar.gz", "tgz", "tar.bz2", "tar.tbz2", "tbz2", "tar.xz", "txz"} {
		if argument == format || argument == "" && strings.HasSuffix(urlPath, "."+format) {
			return format, nil
		}
	}
	if argument != "" {
		return "", fmt.Errorf("unknown archive format %q: use zip, tar.gz, tar.bz2 or tar.xz", argument)
	}
	return "", nil
}

// IsArchive reports whether the package is one file that must be unpacked.
func (t Target) IsArchive() bool { return t.Format != "" }

// URL returns a URL that is the caller's own. It is empty if RawURL is not one.
func (t Target) URL() *url.URL {
	u, err := url.Parse(t.RawURL)
	if err != nil {
		return &url.URL{}
	}
	return u
}

// At returns t held to a commit, unless that is empty.
func (t Target) At(commit string) Target {
	t.Commit = cmp.Or(commit, t.Commit)
	return t
}

// Pinned reports whether the address alone fixes the content.
func (t Target) Pinned() bool { return t.Commit != "" || t.Checksum.strong() }

// Place returns RawURL without a git ref, since a commit is the same by whatever
// ref it was reached.
func (t Target) Place() string {
	if t.Getter != "git" {
		return t.RawURL
	}
	head, query := cutQuery(t.RawURL)
	return head + "?" + withoutArguments(strings.TrimPrefix(query, "?"), "ref")
}

// String returns the address without secrets.
func (t Target) String() string {
	shown := text.Line(redact(t.RawURL))
	if t.Getter == t.URL().Scheme || t.Format == AnyFormat {
		return shown
	}
	return t.Getter + "::" + shown
}
