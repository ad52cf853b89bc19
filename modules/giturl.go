package modules

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
)

// A gitURL is a git address whose parts are safe to hand to git.
type gitURL struct {
	remote string
	ref    string // "" for the remote's HEAD
	sshKey []byte
}

func parseGitURL(u *url.URL) (gitURL, error) {
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return gitURL{}, errors.New("its query is not valid; percent-encode any special characters")
	}
	g := gitURL{ref: query.Get("ref")}
	// In a refspec these characters force, exclude, write or match other refs.
	if strings.IndexAny(g.ref, "-+^") == 0 || strings.ContainsAny(g.ref, ":* ") || strings.ContainsFunc(g.ref, text.Unsafe) {
		return gitURL{}, fmt.Errorf("git would not read the ref %q as a name; give a branch, a tag or a commit", g.ref)
	}
	if u.Scheme == "" || u.Scheme == "ext" || u.Scheme == "fd" {
		return gitURL{}, errors.New("git would read its URL as a command; use https, ssh or file")
	}
	for _, part := range []string{u.Host, u.Hostname(), u.User.Username(), strings.TrimPrefix(u.Path, "/"), strings.TrimPrefix(u.Opaque, ":")} {
		if strings.HasPrefix(part, "-") || strings.ContainsFunc(part, text.Unsafe) {
			return gitURL{}, errors.New("git would read part of its URL as an option; no user, host or path may start with a dash or hold a control character")
		}
	}
	// A plus sign that was not percent-encoded has been read as a space.
	if g.sshKey, err = base64.StdEncoding.DecodeString(strings.ReplaceAll(query.Get("sshkey"), " ", "+")); err != nil {
		return gitURL{}, errors.New("its sshkey is not a private key in base64")
	}
	remote := *u
	remote.RawQuery = filterQuery(u.RawQuery, func(name string) bool { return !slices.Contains([]string{"ref", "depth", "sshkey"}, name) })
	remote.ForceQuery = false
	g.remote = remote.String()
	return g, nil
}
