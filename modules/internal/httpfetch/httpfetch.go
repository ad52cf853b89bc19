// Package httpfetch gets module packages over HTTP. A URL names either an archive
// or a pointer, which is a page that gives the package's real address.
package httpfetch

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"net/url"
	"strings"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/modules/internal/archive"
)

// Download saves the archive at t in a file, and returns its ETag or "". If that is
// still the known one, it saves nothing and returns [httpx.ErrUnchanged].
func Download(ctx context.Context, client *httpx.Client, t modaddr.Target, known, file string) (string, error) {
	get := httpx.Request{URL: t.URL(), Netrc: true}
	if t.TokenHost != "" {
		token, err := client.Token(ctx, t.TokenHost)
		if err != nil {
			return "", err
		}
		get.Token, get.TokenOrigin = token, get.URL
	}
	body, etag, err := client.DownloadIfChanged(ctx, get, known)
	if err != nil {
		return "", err
	}
	defer body.Close()
	return etag, archive.CreateFile(file, 0o600, body)
}

// ReadPointer asks the pointer at t where its package is, and in which
// subdirectory. The answer may be another pointer.
func ReadPointer(ctx context.Context, client *httpx.Client, t modaddr.Target) (modaddr.Target, string, error) {
	u := t.URL()
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&terraform-get=1", "&")
	reply, err := client.Get(ctx, httpx.Request{URL: u, Netrc: true})
	if err != nil {
		return modaddr.Target{}, "", err
	}
	location := strings.TrimSpace(cmp.Or(reply.Header.Get("X-Terraform-Get"), metaLocation(string(reply.Body))))
	if location == "" {
		return modaddr.Target{}, "", fmt.Errorf(`%s gave no X-Terraform-Get header and no terraform-get meta tag. `+
			`If it is an archive, add an argument such as "archive=zip"; `+
			`if it is a git repository, start the address with "git::"`, t)
	}
	next, subdir, err := modaddr.ParseLocation(absolute(u, location))
	if err != nil {
		return modaddr.Target{}, "", fmt.Errorf("following the pointer at %s: %w", t, err)
	}
	return next, subdir, nil
}

// absolute makes a path from a server mean one on that server, never a local one.
func absolute(base *url.URL, location string) string {
	isRelative := strings.HasPrefix(location, "./") || strings.HasPrefix(location, "../")
	if !isRelative && !strings.HasPrefix(location, "/") {
		return location
	}
	u, err := base.Parse(location)
	if err != nil {
		return ""
	}
	return u.String()
}

// These find the few parts of a page that matter. The tables of an HTML parser would slow every start.
var (
	// markup matches a comment, an element whose content is not markup, or a start tag.
	markup = lazyregexp.New(`(?is)<!--.*?(?:-->|$)` +
		`|<script\b.*?(?:</script|$)|<style\b.*?(?:</style|$)|<title\b.*?(?:</title|$)` +
		`|<([a-z][^\s/>]*)((?:=\s*"[^"]*(?:"|$)|=\s*'[^']*(?:'|$)|[^>])*)`)
	attribute = lazyregexp.New(`([^\s/=]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*))`)
)

// metaLocation finds <meta name="terraform-get" content="..."> before the body.
func metaLocation(page string) string {
	for {
		at := markup.FindStringSubmatchIndex(page)
		if at == nil {
			return ""
		}
		var tag, rest string
		if at[2] >= 0 {
			tag, rest = strings.ToLower(page[at[2]:at[3]]), page[at[4]:at[5]]
		}
		page = page[at[1]:]
		if tag == "body" {
			return ""
		}
		if tag != "meta" {
			continue
		}
		attributes := map[string]string{}
		for _, m := range attribute.FindAllStringSubmatch(rest, maxAttributes) {
			attributes[strings.ToLower(m[1])] = m[2] + m[3] + m[4]
		}
		if attributes["name"] == "terraform-get" {
			return characterReference.ReplaceAllStringFunc(attributes["content"], html.UnescapeString)
		}
	}
}

// maxAttributes is how many attributes of a meta tag are looked at.
const maxAttributes = 100

// characterReference needs its semicolon, so that "&region=" in a URL is not read as "&reg".
var characterReference = lazyregexp.New(`&#?\w+;`)
