package pull

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/httpx"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
)

// A reach is where the packages of one registry may be fetched from.
type reach struct {
	source   *Source
	registry provider.Host
	// service is the registry's own URL for modules. Only its origin may use plain HTTP.
	service *url.URL
	hosts   []provider.Host
}

func (s *Source) reachOf(ctx context.Context, host provider.Host) (reach, error) {
	services, err := s.opts.Registry.Services(ctx, host)
	if err != nil {
		return reach{}, err
	}
	r := reach{source: s, registry: host, hosts: append([]provider.Host{host}, s.opts.Sources[host]...)}
	if IsPublic(host) { // Both take their modules from GitHub alone.
		r.hosts = append(r.hosts, "github.com", "api.github.com", "codeload.github.com")
	}
	r.service, err = url.Parse(services["modules.v1"])
	return r, err
}

// refusal is the error for a place that is out of reach.
func (r reach) refusal(place string) error {
	return fmt.Errorf("%w: the module leads to %s, where this server does not fetch the modules of %s from; "+
		"if that is a host that you trust, add it to that registry's sources (-allow-source=%[3]s=HOST)",
		provider.ErrUntrusted, text.Line(place), r.registry)
}

// allows goes by names alone, so neither a proxy nor an answer from DNS can widen it.
func (r reach) allows(u *url.URL) bool {
	if httpx.SameOrigin(u, r.service) {
		return true
	}
	name := u.Host
	switch {
	case u.Scheme == "ssh" && !IsPublic(r.registry):
		name = strings.TrimSuffix(name, ":22")
	case u.Scheme == "https":
		name = strings.TrimSuffix(name, ":443")
	default:
		return false
	}
	return slices.ContainsFunc(r.hosts, func(host provider.Host) bool { return strings.EqualFold(host.ASCII(), name) })
}

// confine limits an installer to the reach. It has no fetcher for buckets or OCI to begin with.
func (r reach) confine(opts *modules.Options) {
	client := *opts.HTTPClient
	client.Transport = guard{r, cmp.Or(client.Transport, http.DefaultTransport)}
	opts.HTTPClient = &client
	opts.CheckRepository = r.checkRepository
	refuseFile := func(context.Context, modules.FetchRequest) (modules.FetchResult, error) {
		return modules.FetchResult{}, r.refusal("a local file")
	}
	opts.Fetchers = map[string]modules.Fetcher{"file": modules.FetcherFunc(refuseFile)}
	opts.Env = r.environment(opts.Env)
}

// A guard sees every request over HTTP: for pointers, archives and lists of checksums, and each redirect.
type guard struct {
	reach reach
	next  http.RoundTripper
}

func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	if !g.reach.allows(req.URL) {
		return nil, httpx.Permanent(g.reach.refusal(text.URL(req.URL)))
	}
	if err := g.reach.source.checkLocation(text.URL(req.URL)); err != nil {
		return nil, httpx.Permanent(err)
	}
	return g.next.RoundTrip(req)
}

// plainRemote matches the URLs in which git, curl, ssh and Go all find the same host.
var plainRemote = lazyregexp.New(`^(?:https?://(?:[\w.~+:=%-]+@)?[A-Za-z0-9.-]+(?::\d+)?/[\w./~+%@-]*` +
	`|ssh://(?:\w[\w.-]*@)?[A-Za-z0-9.-]+(?::\d+)?/[\w./~+-]*)$`)

// checkRepository sees each repository before git connects to it, be it a submodule.
func (r reach) checkRepository(remote string) error {
	u, err := url.Parse(remote)
	if err != nil || u.Host == "" {
		return r.refusal("a repository that is local or has no plain URL")
	}
	if !plainRemote.MatchString(remote) || !r.allows(u) {
		return r.refusal(text.URL(u))
	}
	return r.source.checkLocation("git::" + text.URL(u))
}

// anonymousVariables are those that a fetch needs to find git and the network, and that hold no login.
var anonymousVariables = []string{
	"PATH", "PATHEXT", "SYSTEMROOT", "TMPDIR", "TMP", "TEMP", "LD_LIBRARY_PATH", "GIT_EXEC_PATH",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH",
}

// environment keeps git from going anywhere that checkRepository has not seen. For a public
// registry it also hides the server's logins, or a stranger's module could name a private
// repository on an allowed host, and so have the server hand that out.
func (r reach) environment(own env.List) env.List {
	vars := slices.Clone(own)
	protocols := "https:http:ssh"
	if IsPublic(r.registry) {
		vars = slices.DeleteFunc(vars, func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return !slices.Contains(anonymousVariables, strings.ToUpper(name))
		})
		// Without HOME, curl would look for .netrc in the account's home folder.
		vars = append(vars, "HOME="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
		protocols = "https:http"
	}
	// A repository can name any server for its large files.
	vars = append(vars, "GIT_ALLOW_PROTOCOL="+protocols, "GIT_LFS_SKIP_SMUDGE=1")

	count, _ := strconv.Atoi(vars.Get("GIT_CONFIG_COUNT"))
	for _, setting := range [][2]string{
		{"http.followRedirects", "false"},
		// GitHub redirects for a repository that was renamed, and a publisher cannot choose where to.
		{"http.https://github.com/.followRedirects", "initial"},
	} {
		n := strconv.Itoa(count)
		vars = append(vars, "GIT_CONFIG_KEY_"+n+"="+setting[0], "GIT_CONFIG_VALUE_"+n+"="+setting[1])
		count++
	}
	return append(vars.Without("GIT_CONFIG_COUNT"), "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}
