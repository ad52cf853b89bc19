package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/idna"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// documentLife is long enough for one job's platforms to share a document, and
// shorter than the life of the signed URLs that a document may hold.
const documentLife = 30 * time.Second

// NetworkOptions configure [NewNetwork]. The zero value works.
type NetworkOptions struct {
	// HTTPClient sends the requests. The default follows the proxy and
	// certificate variables in Env.
	HTTPClient *http.Client
	// Credentials is asked for the token of the mirror's own host. The token goes
	// to that origin alone, for archives too.
	Credentials provider.Credentials
	// Env locates .netrc, which is used for archives. Nil is an empty environment.
	Env []string
	// Retries is how often a document is asked for again, and DownloadRetries the
	// same for an archive: 3 if zero, never if negative.
	Retries, DownloadRetries int
	// Timeout bounds each request for a document, and each silence in a download.
	// The default is 20 seconds.
	Timeout time.Duration
	Logger  *slog.Logger
	// Evidence also asks for each release's signed sums, which a mirror has if
	// [Write] made it or a [Handler] serves it. That is one more request a release.
	Evidence bool
}

// Network is a [provider.Source] that speaks the network mirror protocol.
type Network struct {
	base     *url.URL
	host     provider.Host
	client   *httpx.Client
	evidence bool

	documents memo.Map[Release, fetchedDocument]
	records   memo.Map[Release, record]
}

// A Release is a provider at one version, for all its platforms.
type Release struct {
	Addr    provider.Addr    `json:"address"`
	Version provider.Version `json:"version"`
}

// String returns the address and version.
func (r Release) String() string { return r.Addr.String() + " " + r.Version.String() }

// releaseOf returns the release that a package belongs to.
func releaseOf(ref provider.Ref) Release { return Release{ref.Addr, ref.Version} }

type fetchedDocument struct {
	document
	url     *url.URL
	private bool
}

// NewNetwork returns the mirror at an HTTPS URL, which is taken to end in a
// slash. It makes no request.
func NewNetwork(rawURL string, opts NetworkOptions) (*Network, error) {
	base, err := url.Parse(rawURL)
	if err != nil || base.Hostname() == "" {
		return nil, errors.New("invalid network mirror URL: write it as https://host/path/")
	}
	if base.Scheme != "https" {
		return nil, fmt.Errorf("invalid network mirror URL %s: it must begin with https://", text.URL(base))
	}
	m := &Network{base: base.JoinPath("/"), evidence: opts.Evidence}
	m.base.RawQuery, m.base.Fragment = "", ""
	m.host, _ = parseURLHost(base.Host) // an IPv6 address is no Host, and so has no token
	m.documents.TTL, m.records.TTL = documentLife, documentLife
	m.client = httpx.New(httpx.Options{
		Client: opts.HTTPClient, Credentials: opts.Credentials, Env: opts.Env, Logger: opts.Logger,
		Retries: opts.Retries, Timeout: opts.Timeout, DownloadRetries: opts.DownloadRetries,
	})
	return m, nil
}

// parseURLHost parses a host that may be in punycode.
func parseURLHost(s string) (provider.Host, error) {
	name, port, hasPort := strings.Cut(s, ":")
	name, err := idna.Punycode.ToUnicode(strings.ToLower(name))
	if err != nil {
		return "", err
	}
	if hasPort {
		name += ":" + port
	}
	return provider.ParseHost(name)
}

// Origin returns the mirror's URL.
func (m *Network) Origin(provider.Addr) string { return text.URL(m.base) }

// Versions reads the provider's index.json. An entry that is not a version is
// skipped with a warning.
func (m *Network) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	var ix struct{ Versions map[string]any }
	reply, err := m.getJSON(ctx, addr, indexName, &ix)
	if err != nil {
		return nil, fmt.Errorf("listing the versions of %s: %w", addr, err)
	}
	list := &provider.VersionList{Private: reply.Authenticated}
	for name := range ix.Versions {
		if v, err := provider.ParseVersion(name); err != nil {
			const format = "the mirror %s lists %.80q, which is not a version and was skipped"
			list.Warnings = append(list.Warnings, fmt.Sprintf(format, m.Origin(addr), name))
		} else if !v.IsZero() {
			list.Versions = append(list.Versions, v)
		}
	}
	slices.Sort(list.Warnings)
	slices.SortFunc(list.Versions, provider.Version.Compare)
	list.Versions = slices.Compact(list.Versions)
	return list, nil
}

// Platforms lists the platforms for which the mirror has a version.
func (m *Network) Platforms(
	ctx context.Context, addr provider.Addr, version provider.Version,
) ([]provider.Platform, error) {
	doc, err := m.document(ctx, Release{Addr: addr, Version: version})
	return doc.platforms(), err
}

// Package reads the version's document, which is remembered for half a minute.
// A mirror that has no such document gives [provider.ErrNotFound].
func (m *Network) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	doc, err := m.document(ctx, releaseOf(ref))
	if err != nil {
		return nil, err
	}
	listed, ok := doc.Archives[ref.Platform.String()]
	if !ok {
		return nil, notInMirror(ref, m.Origin(ref.Addr), doc.platforms())
	}
	archive, err := archiveURL(listed, doc.url)
	if err != nil {
		return nil, fmt.Errorf("%s: the entry for %s is not valid: %w; tell whoever runs the mirror",
			text.URL(doc.url), ref.Platform, err)
	}
	req, err := m.request(ctx, archive)
	if err != nil {
		return nil, err
	}
	req.Netrc = true
	pkg := &provider.Package{Ref: ref, Open: func(ctx context.Context) (io.ReadCloser, int64, error) {
		return m.client.Download(ctx, req)
	}}
	if m.evidence {
		r, err := m.record(ctx, releaseOf(ref))
		if err != nil {
			return nil, fmt.Errorf("reading the evidence for %s: %w", ref, err)
		}
		pkg.Evidence = r.evidence(ref)
	}
	pkg.Evidence.Listed = listed.Hashes.Only(hashes.H1, hashes.ZH)
	pkg.Evidence.Private = doc.private || m.client.Authenticates(req)
	return pkg, nil
}

// archiveURL returns the archive's URL, if the listing can be used.
func archiveURL(l listing, base *url.URL) (*url.URL, error) {
	for _, h := range l.Hashes {
		if _, err := hashes.Parse(string(h)); err != nil {
			return nil, err
		}
	}
	if len(l.Hashes) > 0 && len(l.Hashes.Only(hashes.H1, hashes.ZH)) == 0 {
		return nil, errors.New("it has hashes, but no h1 or zh that could be checked")
	}
	if l.URL == "" {
		return nil, errors.New("it has no url")
	}
	return httpx.Resolve(base, l.URL)
}

func (m *Network) document(ctx context.Context, rel Release) (fetchedDocument, error) {
	return m.documents.Do(ctx, rel, func() (fetchedDocument, error) {
		var doc document
		reply, err := m.getJSON(ctx, rel.Addr, rel.Version.String()+documentSuffix, &doc)
		if err != nil {
			return fetchedDocument{}, fmt.Errorf("looking up %s: %w", rel, err)
		}
		return fetchedDocument{doc, reply.URL, reply.Authenticated}, nil
	})
}

func (m *Network) record(ctx context.Context, rel Release) (record, error) {
	return m.records.Do(ctx, rel, func() (record, error) {
		reply, err := m.get(ctx, rel.Addr, recordName(rel.Version))
		// Servers refuse a name that they do not know in several ways; buckets answer 403.
		status, answered := errors.AsType[*httpx.StatusError](err)
		if answered && status.Status/100 == 4 && status.Status != http.StatusTooManyRequests {
			return record{}, nil
		}
		if err != nil {
			return record{}, err
		}
		return parseRecord(text.URL(reply.URL), reply.Body)
	})
}

func (m *Network) getJSON(ctx context.Context, addr provider.Addr, name string, into any) (*httpx.Reply, error) {
	reply, err := m.get(ctx, addr, name)
	if err == nil {
		err = reply.RequireJSON()
	}
	if err == nil {
		err = reply.Decode(into)
	}
	return reply, err
}

func (m *Network) get(ctx context.Context, addr provider.Addr, name string) (*httpx.Reply, error) {
	req, err := m.request(ctx, m.base.JoinPath(addr.Host.ASCII(), addr.Namespace, addr.Type, name))
	if err != nil {
		return nil, err
	}
	req.Header = httpx.ProtocolHeader()
	return m.client.Get(ctx, req)
}

func (m *Network) request(ctx context.Context, u *url.URL) (req httpx.Request, err error) {
	req = httpx.Request{URL: u, TokenOrigin: m.base}
	if m.host != "" {
		req.Token, err = m.client.Token(ctx, m.host)
	}
	return req, err
}
