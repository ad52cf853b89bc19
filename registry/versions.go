package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

type versionsReply struct {
	Versions []versionEntry `json:"versions"`
	Warnings []string       `json:"warnings"`
}

type versionEntry struct {
	Version   listedVersion  `json:"version"`
	Protocols []string       `json:"protocols"`
	Platforms []platformName `json:"platforms"`
}

type platformName struct {
	OS   string `json:"os"`
	Arch string `json:"arch"`
}

// A listedVersion accepts any JSON value, so that junk spoils only its own entry.
type listedVersion string

func (v *listedVersion) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(v)) != nil {
		*v = listedVersion("JSON " + string(data))
	}
	return nil
}

// Versions lists a provider's versions, oldest first. An entry that is not a
// version is skipped with a warning.
func (c *Client) Versions(ctx context.Context, addr provider.Addr) (*provider.VersionList, error) {
	e, err := c.providerEndpoint(ctx, addr.Host)
	if err != nil {
		return nil, fmt.Errorf("provider %s: %w", addr, err)
	}
	reply, err := c.listVersions(ctx, e, addr)
	if err != nil {
		return nil, fmt.Errorf("provider %s: %w", addr, err)
	}
	list := reply.list()
	list.Private = e.token != ""
	return list, nil
}

func (c *Client) providerEndpoint(ctx context.Context, host provider.Host) (endpoint, error) {
	token, err := c.http.Token(ctx, host)
	if err != nil {
		return endpoint{}, err
	}
	return c.endpoint(ctx, host, providersService, token)
}

func (c *Client) listVersions(ctx context.Context, e endpoint, addr provider.Addr) (*versionsReply, error) {
	reply, err := c.ask(ctx, e, addr.Namespace, addr.Type, "versions")
	if errors.Is(err, provider.ErrNotFound) {
		advice := "check the namespace and name in its source address"
		if e.base.Path != "" && !strings.HasSuffix(e.base.Path, "/") {
			advice = fmt.Sprintf("the service URL %s may lack a final slash", text.URL(e.base))
		}
		return nil, fmt.Errorf("the registry has no such provider (%w); %s", err, advice)
	} else if err != nil {
		return nil, err
	}
	var versions versionsReply
	return &versions, reply.Decode(&versions)
}

func (r *versionsReply) list() *provider.VersionList {
	list := &provider.VersionList{Platforms: make(map[provider.Version][]provider.Platform, len(r.Versions))}
	for _, warning := range r.Warnings[:min(len(r.Warnings), limits.Warnings)] {
		list.Warnings = append(list.Warnings, "the registry says: "+text.Line(warning))
	}
	var junk []listedVersion
	known := map[platformName]provider.Platform{}
	for _, entry := range r.Versions {
		v, err := provider.ParseVersion(string(entry.Version))
		if err != nil {
			junk = append(junk, entry.Version)
			continue
		}
		list.Versions = append(list.Versions, v)
		if platforms := entry.platforms(known); len(platforms) > 0 {
			list.Platforms[v] = append(list.Platforms[v], platforms...)
		}
	}
	slices.SortFunc(list.Versions, provider.Version.Compare)
	list.Versions = slices.Compact(list.Versions)
	for v, platforms := range list.Platforms {
		slices.SortFunc(platforms, provider.Platform.Compare)
		list.Platforms[v] = slices.Compact(platforms)
	}
	if len(junk) > 0 {
		examples := junk[:min(len(junk), 5)]
		list.Warnings = append(list.Warnings,
			fmt.Sprintf("skipped %d of the registry's entries as invalid versions, such as %.60q", len(junk), examples))
	}
	return list
}

// platforms returns the entry's valid platforms. A long list of versions repeats the
// same few names thousands of times, so known remembers what each name parsed to.
func (e versionEntry) platforms(known map[platformName]provider.Platform) []provider.Platform {
	const mostKnown = 1000
	var platforms []provider.Platform
	for _, name := range e.Platforms {
		p, ok := known[name]
		if !ok {
			p, _ = provider.ParsePlatform(name.OS + "_" + name.Arch)
			if len(known) < mostKnown {
				known[name] = p
			}
		}
		if p != (provider.Platform{}) {
			platforms = append(platforms, p)
		}
	}
	return platforms
}

// newestCompatible returns the newest version that the real tools can run, other
// than except. It prefers any release to a prerelease.
func (r *versionsReply) newestCompatible(except provider.Version) provider.Version {
	var release, prerelease provider.Version
	for _, entry := range r.Versions {
		v, err := provider.ParseVersion(string(entry.Version))
		if err != nil || v == except || !compatible(entry.Protocols) {
			continue
		}
		newest := &release
		if v.Prerelease != "" {
			newest = &prerelease
		}
		if v.Compare(*newest) > 0 {
			*newest = v
		}
	}
	if release.IsZero() {
		return prerelease
	}
	return release
}

func compatible(protocols []string) bool {
	return len(protocols) == 0 || slices.ContainsFunc(protocols, func(s string) bool {
		v, err := provider.ParseVersion(s)
		return err == nil && (v.Major == 5 || v.Major == 6)
	})
}
