package modaddr

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/text"
)

// A GitURL is a git address whose parts are safe to hand to git.
type GitURL struct {
	Remote string
	// Ref is "" for the remote's HEAD.
	Ref    string
	SSHKey []byte
}

// ParseGitURL refuses an address that git would read as an option or a command.
func ParseGitURL(u *url.URL) (GitURL, error) {
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return GitURL{}, errBadQuery
	}
	ref := query.Get("ref")
	// In a refspec these characters force, exclude, write or match other refs.
	isRefspec := strings.IndexAny(ref, "-+^") == 0 || strings.ContainsAny(ref, ":* ")
	if isRefspec || strings.ContainsFunc(ref, text.Unsafe) {
		return GitURL{}, fmt.Errorf("git would not read the ref %q as a name; "+
			"give a branch, a tag or a commit, and write a plus sign in it as %%2B", ref)
	}
	if u.Scheme == "" || u.Scheme == "ext" || u.Scheme == "fd" {
		return GitURL{}, errors.New("git would read its URL as a command; use https, ssh or file")
	}
	path, opaque := strings.TrimPrefix(u.Path, "/"), strings.TrimPrefix(u.Opaque, ":")
	for _, part := range []string{u.Host, u.Hostname(), u.User.Username(), path, opaque} {
		if strings.HasPrefix(part, "-") || strings.ContainsFunc(part, text.Unsafe) {
			return GitURL{}, errors.New("git would read part of its URL as an option; " +
				"no user, host or path may start with a dash or hold a control character")
		}
	}
	// A plus sign that was not percent-encoded has been read as a space.
	key, err := base64.StdEncoding.DecodeString(strings.ReplaceAll(query.Get("sshkey"), " ", "+"))
	if err != nil {
		return GitURL{}, errors.New("its sshkey is not a private key in base64")
	}
	remote := *u
	remote.RawQuery = withoutArguments(u.RawQuery, "ref", "depth", "sshkey")
	remote.ForceQuery = false
	return GitURL{Remote: remote.String(), Ref: ref, SSHKey: key}, nil
}

var fullCommitSyntax = lazyregexp.New(`^(?:[0-9a-f]{40}|[0-9a-f]{64})$`)

// IsFullCommit reports whether s is the whole ID of a commit, by SHA-1 or SHA-256.
func IsFullCommit(s string) bool { return fullCommitSyntax.MatchString(s) }
