package hg

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/text"
)

// An address has parts that are safe to hand to hg.
type address struct {
	remote *url.URL
	// rev is a tag, branch, bookmark or changeset. It is "" for the head of the default branch.
	rev string
}

// parseAddress refuses what hg would read as an option or as a variable. A locked changeset replaces the rev.
func parseAddress(u *url.URL, locked string) (address, error) {
	if u == nil || u.Opaque != "" || !slices.Contains([]string{"https", "http", "ssh", "file"}, u.Scheme) {
		return address{}, errors.New("invalid Mercurial address; " +
			"its URL must start with https://, http://, ssh:// or file://")
	}
	query, err := url.ParseQuery(u.RawQuery)
	remote := *u
	remote.RawQuery, remote.ForceQuery = "", false
	a := address{remote: &remote, rev: query.Get("rev")}
	query.Del("rev")
	if err != nil || len(query) > 0 {
		return address{}, errors.New(`invalid Mercurial address; its one argument is "rev", as in "?rev=v1.2.0"`)
	}
	for _, part := range []string{u.Host, u.User.Username(), strings.TrimLeft(u.Path, "/"), u.Fragment, a.rev} {
		if strings.HasPrefix(part, "-") || strings.ContainsFunc(part, text.Unsafe) {
			return address{}, errors.New("hg would read part of the address as an option; " +
				"no user, host, path or rev may start with a dash or hold a control character")
		}
	}
	// Hg expands variables in a repository's path, and would send their values to its host.
	if strings.Contains(u.Host+u.Path+u.Fragment+u.User.Username(), "$") {
		return address{}, errors.New(`hg would read the "$" in the address as a variable; use a path without it`)
	}
	if password, has := u.User.Password(); has && strings.Contains(password, "$") {
		return address{}, errors.New(`hg would read the "$" in the password as a variable; ` +
			`put it in ~/.hgrc, under [auth]`)
	}
	if locked != "" {
		if !modaddr.IsFullCommit(locked) {
			return address{}, fmt.Errorf("the module lock has %.100q, which is not a changeset; "+
				"lock the module again", locked)
		}
		a.rev = locked
	}
	return a, nil
}

// revset returns the expression for rev. It is quoted, as an expression could contact other hosts.
func (a address) revset() string {
	if modaddr.IsFullCommit(a.rev) {
		return "id(" + a.rev + ")" // A tag or a bookmark could have this name too.
	}
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(a.rev) + "'"
}
