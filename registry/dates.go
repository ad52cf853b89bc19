package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/internal/age"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// The registry protocols carry no dates, so this file asks what each kind of registry
// offers beside them. Every URL is made from that of the service and stays on its
// origin. So a registry that was moved is asked where it is, and its token goes nowhere else.

// The paths of the services by which two kinds of private registry are known.
const (
	hcpProviders  = "/api/registry/v1/providers/"
	gitLabModules = "/api/v4/packages/terraform/modules/v1/"
)

// ReleaseDate returns when the registry first had a version, by its own clock. It uses
// endpoints outside the protocol. Any error means that the date is unknown.
func (c *Client) ReleaseDate(ctx context.Context, addr provider.Addr, v provider.Version) (time.Time, error) {
	e, err := c.providerEndpoint(ctx, addr.Host)
	if err != nil {
		return time.Time{}, err
	}
	return subject{c, e, "provider", []string{addr.Namespace, addr.Type}}.date(ctx, v.String())
}

// ModuleDate is [Client.ReleaseDate] for a module.
func (c *Client) ModuleDate(ctx context.Context, addr ModuleAddr, version string) (time.Time, error) {
	token, _ := c.http.Token(ctx, addr.Host) // As in askModule, a registry may answer without one.
	e, err := c.endpoint(ctx, addr.Host, modulesService, token)
	if err != nil {
		return time.Time{}, err
	}
	return subject{c, e, "module", []string{addr.Namespace, addr.Name, addr.System}}.date(ctx, version)
}

// A subject is a provider or a module whose dates are wanted.
type subject struct {
	client *Client
	endpoint
	kind  string   // It is "provider" or "module".
	names []string // These follow the host in its address.
}

// A dateList is what one endpoint has said.
type dateList struct {
	// dates is by normal version. A version that is listed with no usable date has zero.
	dates map[string]time.Time
	err   error
}

// add keeps the later date of a version that is listed twice.
func (l dateList) add(version, date listedVersion) {
	const firstYear = 2015 // No registry is older, so an earlier date stands for "none".
	t, err := time.Parse(time.RFC3339, string(date))
	if err != nil || t.Year() < firstYear {
		t = time.Time{}
	}
	key := age.NormalVersion(string(version))
	if old, listed := l.dates[key]; !listed || t.After(old) {
		l.dates[key] = t
	}
}

func (s subject) date(ctx context.Context, version string) (time.Time, error) {
	version = age.NormalVersion(version)
	ofRelease := func(ctx context.Context) dateList { return s.releaseIfOffered(ctx, version) }
	ways := []func(context.Context) dateList{s.discovered, ofRelease}
	switch {
	case s.kind == "provider" && strings.HasSuffix(s.base.Path, hcpProviders):
		ways = []func(context.Context) dateList{s.hcpVersions}
	case s.kind == "module" && strings.HasSuffix(s.base.Path, gitLabModules):
		ways = []func(context.Context) dateList{s.gitLabPackages}
	case s.host == provider.Terraform.DefaultHost() && strings.Contains(s.base.Path, "/v1/"):
		ways = slices.Insert(ways, 0, s.included)
	}
	var failure error
	for _, way := range ways {
		list := way(ctx)
		if date := list.dates[version]; !date.IsZero() {
			return date, nil
		}
		if !errors.Is(list.err, provider.ErrNotFound) {
			failure = cmp.Or(failure, list.err)
		}
	}
	return time.Time{}, cmp.Or(ctx.Err(), failure, fmt.Errorf("the registry %s gives no date for it", s.host))
}

// A pageReader adds the dates of one reply to a list, and reports whether another page follows.
type pageReader func(reply *httpx.Reply, list dateList) (more bool, err error)

// list asks an endpoint, and remembers its answer or its failure. PageName is the
// argument that numbers its pages, if it has any.
func (s subject) list(ctx context.Context, u *url.URL, pageName string, read pageReader) dateList {
	list, err := s.client.dates.Do(ctx, fileKey{u.String(), s.token}, func() (dateList, error) {
		list := dateList{dates: map[string]time.Time{}}
		if err := s.readPages(ctx, *u, pageName, list, read); err != nil {
			return dateList{err: adviseLogin(err, s.host, s.token)}, ctx.Err()
		}
		return list, nil
	})
	list.err = cmp.Or(err, list.err)
	return list
}

func (s subject) readPages(ctx context.Context, u url.URL, pageName string, list dateList, read pageReader) error {
	query := u.Query()
	for page := 1; page <= limits.DatePages; page++ {
		if pageName != "" {
			query.Set(pageName, strconv.Itoa(page))
			u.RawQuery = query.Encode()
		}
		req := httpx.Request{URL: &u, Token: s.token, TokenOrigin: s.base, Header: httpx.ProtocolHeader()}
		reply, err := s.client.http.Get(ctx, req)
		if err != nil {
			return err
		}
		more, err := read(reply, list)
		if err != nil || !more {
			return err
		}
	}
	return limits.TooMany("pages of release dates", limits.DatePages)
}

// beside returns another endpoint of the same origin, by replacing the last old in the service's path.
func (s subject) beside(old, replacement string) endpoint {
	e := s.endpoint
	at := strings.LastIndex(e.base.Path, old)
	path := e.base.Path[:at] + replacement + e.base.Path[at+len(old):]
	e.base = &url.URL{Scheme: e.base.Scheme, Host: e.base.Host, Path: path}
	return e
}

// discovered reads the field that OpenTofu's registry adds to the protocol's list of versions.
func (s subject) discovered(ctx context.Context) dateList {
	u, err := s.url(slices.Concat(s.names, []string{"versions"})...)
	if err != nil {
		return dateList{err: err}
	}
	return s.list(ctx, u, "", func(reply *httpx.Reply, list dateList) (bool, error) {
		type entry struct{ Version, Discovered listedVersion }
		var body struct {
			Versions []entry
			Modules  []struct{ Versions []entry }
		}
		err := reply.Decode(&body)
		if len(body.Modules) > 0 {
			body.Versions = body.Modules[0].Versions
		}
		for _, v := range body.Versions {
			list.add(v.Version, v.Discovered)
		}
		return false, err
	})
}

// releaseIfOffered asks about one release, if the registry answers such a question about
// one of its newest few. Otherwise a registry with no dates would be asked about each.
func (s subject) releaseIfOffered(ctx context.Context, version string) dateList {
	const tries = 3
	listed := s.discovered(ctx)
	newestFirst := slices.SortedFunc(maps.Keys(listed.dates), func(a, b string) int {
		va, _ := provider.ParseVersion(a) // What is not a version sorts last.
		vb, _ := provider.ParseVersion(b)
		return cmp.Or(vb.Compare(va), cmp.Compare(a, b))
	})
	err := listed.err
	for _, probe := range newestFirst[:min(len(newestFirst), tries)] {
		if err = s.release(ctx, probe).err; err == nil {
			return s.release(ctx, version)
		}
	}
	return dateList{err: err}
}

// release reads the description of one release, which HashiCorp's registries give.
func (s subject) release(ctx context.Context, version string) dateList {
	u, err := s.url(slices.Concat(s.names, []string{version})...)
	if err != nil {
		return dateList{err: err}
	}
	return s.list(ctx, u, "", func(reply *httpx.Reply, list dateList) (bool, error) {
		var body struct {
			Version   listedVersion
			Published listedVersion `json:"published_at"`
		}
		err := reply.Decode(&body)
		list.add(body.Version, body.Published)
		return false, err
	})
}

// A resource is one version in the JSON:API documents of HashiCorp's registries.
type resource struct {
	Type       string
	Attributes struct {
		Version   listedVersion
		Published listedVersion `json:"published-at"`
		Created   listedVersion `json:"created-at"`
	}
}

// included reads all dates at once from the second API of registry.terraform.io.
func (s subject) included(ctx context.Context) dateList {
	u, err := s.beside("/v1/", "/v2/").url(s.names...)
	if err != nil {
		return dateList{err: err}
	}
	versions := s.kind + "-versions"
	u.RawQuery = "include=" + versions
	return s.list(ctx, u, "", func(reply *httpx.Reply, list dateList) (bool, error) {
		var body struct{ Included []resource }
		err := reply.Decode(&body)
		for _, r := range body.Included {
			if r.Type == versions {
				list.add(r.Attributes.Version, r.Attributes.Published)
			}
		}
		return false, err
	})
}

// hcpVersions reads the versions of a private provider in HCP Terraform or Terraform Enterprise.
func (s subject) hcpVersions(ctx context.Context) dateList {
	namespace, name := s.names[0], s.names[1]
	organizations := s.beside(hcpProviders, "/api/v2/organizations/")
	u, err := organizations.url(namespace, "registry-providers", "private", namespace, name, "versions")
	if err != nil {
		return dateList{err: err}
	}
	u.RawQuery = url.Values{"page[size]": {"100"}}.Encode()
	return s.list(ctx, u, "page[number]", func(reply *httpx.Reply, list dateList) (bool, error) {
		var body struct {
			Data []resource
			Meta struct {
				Pagination struct {
					Next int `json:"next-page"`
				}
			}
		}
		err := reply.Decode(&body)
		for _, r := range body.Data {
			list.add(r.Attributes.Version, r.Attributes.Created)
		}
		return body.Meta.Pagination.Next > 0, err
	})
}

// gitLabPackages reads the packages of a GitLab group, whose search matches names loosely.
func (s subject) gitLabPackages(ctx context.Context) dateList {
	u, err := s.beside(gitLabModules, "/api/v4/groups/").url(s.names[0], "packages")
	if err != nil {
		return dateList{err: err}
	}
	name := s.names[1] + "/" + s.names[2]
	u.RawQuery = url.Values{"package_type": {"terraform_module"}, "package_name": {name}, "per_page": {"100"}}.Encode()
	return s.list(ctx, u, "page", func(reply *httpx.Reply, list dateList) (bool, error) {
		var packages []struct {
			Name    string
			Version listedVersion
			Created listedVersion `json:"created_at"`
		}
		err := reply.Decode(&packages)
		for _, p := range packages {
			if p.Name == name {
				list.add(p.Version, p.Created)
			}
		}
		return len(packages) > 0, err
	})
}
