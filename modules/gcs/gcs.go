// Package gcs fetches modules from Google Cloud Storage.
//
// Put the result of [New] among the fetchers, under the name "gcs". It serves this address:
//
//	gcs::https://www.googleapis.com/storage/v1/BUCKET/KEY
//
// The key is that of an archive, whose generation a final "#NUMBER" may pick, or of a folder.
//
// # Credentials
//
// The first of these is used: the token in GOOGLE_OAUTH_ACCESS_TOKEN; the file that
// GOOGLE_APPLICATION_CREDENTIALS names; the file of "gcloud auth application-default login";
// the machine's service account. They are sent only to storage.googleapis.com, whatever the
// address says. With STORAGE_EMULATOR_HOST set, that host is asked instead, without credentials.
//
// Google's library reads the process's own environment for two kinds of credentials file:
// those that federate an AWS identity, and those that run a program.
package gcs

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/oauth2"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/internal/bucket"
)

// Options configure the fetcher.
type Options struct {
	// HTTPClient sends every request, those for tokens included. The default
	// follows the proxy and certificate variables in Env.
	HTTPClient *http.Client
	// Env holds Google's variables, and locates gcloud's files. Nil is an empty environment,
	// not the process's. The last resort is the metadata server, which GCE_METADATA_HOST may name.
	Env    []string
	Logger *slog.Logger
}

type fetcher struct {
	env    env.List
	client *bucket.Client
	// logins has one entry, so that all packages share a token.
	logins memo.Map[struct{}, *oauth2.Token]
}

// New returns the fetcher for the getter "gcs". It does no I/O, and is fit for long-lived use.
func New(opts Options) modules.Fetcher {
	f := &fetcher{env: opts.Env, client: bucket.NewClient(opts.HTTPClient, opts.Env, opts.Logger)}
	f.logins.TTL = bucket.LoginLife
	return f
}

func (f *fetcher) Fetch(ctx context.Context, req modules.FetchRequest) (modules.FetchResult, error) {
	name, key, err := parseAddress(req.URL)
	if err != nil {
		return modules.FetchResult{}, err
	}
	session, err := f.client.Session(req)
	if err != nil {
		return modules.FetchResult{}, err
	}
	b := &storageBucket{http: session.Objects, name: name}
	if emulator := f.env.Get("STORAGE_EMULATOR_HOST"); emulator != "" {
		b.endpoint, err = emulatorURL(emulator)
		if err != nil {
			return modules.FetchResult{}, err
		}
	} else {
		b.endpoint = &url.URL{Scheme: "https", Host: "storage.googleapis.com"}
		b.token = func(ctx context.Context) (string, error) { return f.token(ctx, session) }
	}
	return modules.FetchResult{}, f.client.Fetch(ctx, b, key, req.URL.Fragment, req)
}

var pathSyntax = lazyregexp.New(`(?s)^/storage/v[^/]+/([\w][\w.-]*)/(.*)$`)

func parseAddress(u *url.URL) (name, key string, err error) {
	var m []string
	if u != nil && strings.HasSuffix(strings.ToLower(u.Host), ".googleapis.com") {
		m = pathSyntax.FindStringSubmatch(u.Path)
	}
	if m == nil {
		return "", "", errors.New("invalid GCS address; " +
			"write it as gcs::https://www.googleapis.com/storage/v1/BUCKET/KEY")
	}
	if _, err := strconv.ParseUint(u.Fragment, 10, 63); u.Fragment != "" && err != nil {
		return "", "", errors.New(`invalid GCS address; ` +
			`what follows "#" must be the number of a generation, and come last`)
	}
	return m[1], m[2], nil
}

func emulatorURL(host string) (*url.URL, error) {
	if !strings.Contains(host, "://") {
		host = "http://" + host
	}
	u, err := url.Parse(host)
	if err != nil || u.Host == "" {
		return nil, errors.New("STORAGE_EMULATOR_HOST is not valid; write it as HOST:PORT or as a URL")
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host}, nil
}
