package read

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/memo"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/internal/trust"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// documentLife is long enough for one job's platforms to share a document, and
// shorter than the life of the signed URLs that a document may hold.
const documentLife = 30 * time.Second

// NetworkOptions are those of the public package, which documents them.
type NetworkOptions struct {
	HTTPClient               *http.Client
	Credentials              provider.Credentials
	Env                      []string
	Retries, DownloadRetries int
	Timeout                  time.Duration
	Logger                   *slog.Logger
	Evidence                 bool
}

// Network is a [provider.Source] that speaks the network mirror protocol.
type Network struct {
	base     *url.URL
	host     provider.Host
	client   *httpx.Client
	evidence bool

	documents memo.Map[layout.Release, fetchedDocument]
	records   memo.Map[layout.Release, layout.Record]
}

type fetchedDocument struct {
	layout.Document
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
	m.host, _ = layout.ParseURLHost(base.Host) // an IPv6 address is no Host, and so has no token
	m.documents.TTL, m.records.TTL = documentLife, documentLife
	m.client = httpx.New(httpx.Options{
		Client: opts.HTTPClient, Credentials: opts.Credentials, Env: opts.Env, Logger: opts.Logger,
		Retries: opts.Retries, Timeout: opts.Timeout, DownloadRetries: opts.DownloadRetries,
	})
	return m, nil
}

// Origin returns the mirror's URL.
func (m *Network) Origin(provider.Addr) string { return text.URL(m.base) }

// Versions reads the provider's index.json. An entry that is not a version is
// skipped with a warning.
func (m *Network) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	var ix struct{ Versions map[string]json.RawMessage }
	reply, err := m.getJSON(ctx, addr, layout.IndexName, &ix)
	if err != nil {
		return nil, fmt.Errorf("listing the versions of %s: %w", addr, err)
	}
	list := &provider.VersionList{Private: reply.Authenticated}
	var junk []string
	for name := range ix.Versions {
		if v, err := provider.ParseVersion(name); err != nil {
			junk = append(junk, name)
		} else if !v.IsZero() {
			list.Versions = append(list.Versions, v)
		}
	}
	slices.Sort(junk)
	for _, name := range junk[:min(len(junk), limits.Warnings)] {
		const format = "the mirror %s lists %.80q, which is not a version and was skipped"
		list.Warnings = append(list.Warnings, fmt.Sprintf(format, m.Origin(addr), name))
	}
	slices.SortFunc(list.Versions, provider.Version.Compare)
	list.Versions = slices.Compact(list.Versions)
	return list, nil
}

// Platforms lists the platforms for which the mirror has a version.
func (m *Network) Platforms(
	ctx context.Context, addr provider.Addr, version provider.Version,
) ([]provider.Platform, error) {
	doc, err := m.document(ctx, layout.Release{Addr: addr, Version: version})
	return doc.Platforms(), err
}

// Package reads the version's document, which is remembered for half a minute.
// A mirror that has no such document gives [provider.ErrNotFound].
func (m *Network) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	a, err := m.findArchive(ctx, ref)
	if err != nil {
		return nil, err
	}
	req := a.request
	req.Renew = func(ctx context.Context) (httpx.Request, error) { return m.renew(ctx, ref, a) }
	pkg := &provider.Package{Ref: ref, Open: func(ctx context.Context) (io.ReadCloser, int64, error) {
		return m.client.Download(ctx, req)
	}}
	if m.evidence {
		r, err := m.record(ctx, layout.ReleaseOf(ref))
		if err != nil {
			return nil, fmt.Errorf("reading the evidence for %s: %w", ref, err)
		}
		pkg.Evidence = r.Evidence(ref)
	}
	pkg.Evidence.Listed = a.hashes
	pkg.Evidence.Private = a.private
	return pkg, nil
}

// A listedArchive is what a version's document says of one platform.
type listedArchive struct {
	request httpx.Request
	hashes  hashes.Set
	private bool
}

func (m *Network) findArchive(ctx context.Context, ref provider.Ref) (*listedArchive, error) {
	doc, err := m.document(ctx, layout.ReleaseOf(ref))
	if err != nil {
		return nil, err
	}
	listed, ok := doc.Archives[ref.Platform.String()]
	if !ok {
		return nil, notInMirror(ref, m.Origin(ref.Addr), doc.Platforms())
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
	private := doc.private || m.client.Authenticates(req)
	return &listedArchive{request: req, hashes: trust.Checkable(listed.Hashes), private: private}, nil
}

// renew asks for a new URL for the same archive, since signed ones expire. A mirror
// may have learnt more hashes meanwhile, but must still list those that it did.
func (m *Network) renew(ctx context.Context, ref provider.Ref, old *listedArchive) (httpx.Request, error) {
	m.documents.Forget(layout.ReleaseOf(ref))
	fresh, err := m.findArchive(ctx, ref)
	if err != nil {
		return httpx.Request{}, err
	}
	if len(old.hashes.Without(fresh.hashes...)) > 0 {
		return httpx.Request{}, fmt.Errorf("%w: the mirror now lists other hashes for %s; "+
			"find out from whoever runs it why the package was replaced", provider.ErrUntrusted, ref)
	}
	return fresh.request, nil
}

// archiveURL returns the archive's URL, if the listing can be used.
func archiveURL(l layout.Listing, base *url.URL) (*url.URL, error) {
	for _, h := range l.Hashes {
		if _, err := hashes.Parse(string(h)); err != nil {
			return nil, err
		}
	}
	if len(l.Hashes) > 0 && len(trust.Checkable(l.Hashes)) == 0 {
		return nil, errors.New("it has hashes, but no h1 or zh that could be checked")
	}
	if l.URL == "" {
		return nil, errors.New("it has no url")
	}
	return httpx.Resolve(base, l.URL)
}

func (m *Network) document(ctx context.Context, rel layout.Release) (fetchedDocument, error) {
	return m.documents.Do(ctx, rel, func() (fetchedDocument, error) {
		var doc layout.Document
		reply, err := m.getJSON(ctx, rel.Addr, rel.Version.String()+layout.DocumentSuffix, &doc)
		if err != nil {
			return fetchedDocument{}, fmt.Errorf("looking up %s: %w", rel, err)
		}
		return fetchedDocument{doc, reply.URL, reply.Authenticated}, nil
	})
}

func (m *Network) record(ctx context.Context, rel layout.Release) (layout.Record, error) {
	return m.records.Do(ctx, rel, func() (layout.Record, error) {
		reply, err := m.get(ctx, rel.Addr, layout.RecordName(rel.Version))
		// Servers refuse a name that they do not know in several ways; buckets answer 403.
		status, answered := errors.AsType[*httpx.StatusError](err)
		if answered && status.Status/100 == 4 && status.Status != http.StatusTooManyRequests {
			return layout.Record{}, nil
		}
		if err != nil {
			return layout.Record{}, err
		}
		return layout.ParseRecord(text.URL(reply.URL), reply.Body)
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
