package modules

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/html"

	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/provider"
)

// An httpFetcher downloads archives.
type httpFetcher struct {
	client    *httpx.Client
	tokenHost provider.Host
}

func (f httpFetcher) Fetch(ctx context.Context, req FetchRequest) (_ FetchResult, err error) {
	get := httpx.Request{URL: req.URL, Netrc: true}
	if f.tokenHost != "" {
		if get.Token, err = f.client.Token(ctx, f.tokenHost); err != nil {
			return FetchResult{}, err
		}
		get.TokenOrigin = req.URL
	}
	body, _, err := f.client.Download(ctx, get)
	if err != nil {
		return FetchResult{}, err
	}
	defer body.Close()
	return FetchResult{}, createFile(req.File, 0o600, body)
}

// readPointer asks an HTTP URL that is not an archive where its package is.
func (in *Installer) readPointer(ctx context.Context, t target) (next target, subdir string, err error) {
	if in.opts.Offline {
		return target{}, "", errNotStored("the package")
	}
	u := t.parsed()
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&terraform-get=1", "&")
	reply, err := in.http.Get(ctx, httpx.Request{URL: u, Netrc: true})
	if err != nil {
		return target{}, "", err
	}
	location := strings.TrimSpace(cmp.Or(reply.Header.Get("X-Terraform-Get"), metaLocation(reply.Body)))
	if location == "" {
		return target{}, "", fmt.Errorf(`%s gave no X-Terraform-Get header and no terraform-get meta tag. `+
			`If it is an archive, add an argument such as "archive=zip"; if it is a git repository, start the address with "git::"`, t)
	}
	if next, subdir, err = parseLocation(absolute(u, location)); err != nil {
		return target{}, "", fmt.Errorf("following the pointer at %s: %w", t, err)
	}
	return next, subdir, nil
}

// absolute makes a path from a server mean one on that server, never a local one.
func absolute(base *url.URL, location string) string {
	if !strings.HasPrefix(location, "/") && !strings.HasPrefix(location, "./") && !strings.HasPrefix(location, "../") {
		return location
	}
	u, err := base.Parse(location)
	if err != nil {
		return ""
	}
	return u.String()
}

// metaLocation finds <meta name="terraform-get" content="..."> before the body.
func metaLocation(page []byte) string {
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		if token.Type != html.StartTagToken && token.Type != html.SelfClosingTagToken {
			continue
		}
		attributes := map[string]string{}
		for _, a := range token.Attr {
			attributes[a.Key] = a.Val
		}
		if token.Data == "body" {
			break
		}
		if token.Data == "meta" && attributes["name"] == "terraform-get" {
			return attributes["content"]
		}
	}
	return ""
}
