package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	goversion "github.com/hashicorp/go-version"

	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/modaddr"
)

// A Release is one version of a module that its source offers.
type Release struct {
	// Version is in normal form, such as "1.2.0".
	Version string `json:"version"`
	// Tag, such as "net/v1.2.0", and the Commit that it leads to are set for a git module.
	Tag    string `json:"tag,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// A parsedRelease is a release that can be put in order.
type parsedRelease struct {
	Release
	version *goversion.Version
}

// Releases lists a registry module's versions or a git module's tags, oldest first and with
// prereleases. For any other kind of source, the error wraps [errors.ErrUnsupported].
// Each source is asked once in a job, and nothing is downloaded.
//
// Dir and tag matter only for git. Dir is the root module's folder, so that git
// connects as it does to fetch that root's modules. It may be empty.
//
// Only the tags with the same prefix as tag are listed, such as "net/v" for "net/v1.2.0".
// Give the call's ref, or the tag that its commit stands for, which may leave out the start
// of the prefix. If tag does not end in a version, the prefix is that of a tag of the
// source's commit, or else "v" or none. Of two tags for one version, such as "v1.2" and
// "v1.2.0", the longer is later.
func (in *Installer) Releases(ctx context.Context, dir string, source Source, tag string) ([]Release, error) {
	var found []parsedRelease
	var err error
	switch source.addr.Kind {
	case modaddr.Registry:
		found, err = in.registryReleases(ctx, source.addr.Module)
	case modaddr.Package:
		found, err = in.taggedReleases(ctx, source.addr, tag, dir)
	default:
		err = fmt.Errorf("%w: a local module has no releases", errors.ErrUnsupported)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source.Redacted(), err)
	}
	slices.SortStableFunc(found, func(a, b parsedRelease) int {
		return cmp.Or(a.version.Compare(b.version), cmp.Compare(a.Tag, b.Tag))
	})
	return lists.Map(found, func(r parsedRelease) Release { return r.Release }), nil
}

func (in *Installer) registryReleases(ctx context.Context, module modaddr.Module) ([]parsedRelease, error) {
	listed, err := in.packages.Versions(ctx, module)
	if err != nil {
		return nil, err
	}
	var found []parsedRelease
	for _, s := range listed {
		if v, err := goversion.NewVersion(s); err == nil {
			found = append(found, parsedRelease{Release{Version: v.String()}, v})
		}
	}
	return found, nil
}

func (in *Installer) taggedReleases(
	ctx context.Context, source modaddr.Source, like, from string,
) ([]parsedRelease, error) {
	t, err := modaddr.ParseTarget(source.Addr)
	if err != nil {
		return nil, err
	}
	if from != "" {
		from, err = physicalPath(from)
		if err != nil {
			return nil, err
		}
	}
	if t.Getter != "git" {
		return nil, fmt.Errorf("%w: the releases at a %q address cannot be listed", errors.ErrUnsupported, t.Getter)
	}
	tags, err := in.packages.Tags(ctx, t, from)
	if err != nil {
		return nil, err
	}
	prefixes := []string{"", "v"}
	if prefix, v := modaddr.SplitTag(like); v != nil {
		prefixes = []string{prefix}
		if whole, isTagged := prefixOfCommit(source, spellingsOf(like, tags)); isTagged {
			prefixes = []string{whole}
		}
	} else if prefix, isTagged := prefixOfCommit(source, tags); isTagged {
		prefixes = []string{prefix}
	}
	var found []parsedRelease
	for tag, commit := range tags {
		prefix, v := modaddr.SplitTag(tag)
		if v != nil && slices.Contains(prefixes, prefix) {
			found = append(found, parsedRelease{Release{Version: v.String(), Tag: tag, Commit: commit}, v})
		}
	}
	return found, nil
}

// spellingsOf returns the tags that a short name may stand for, as "v1.0.0" may for "net/v1.0.0".
func spellingsOf(short string, tags map[string]string) map[string]string {
	_, named := modaddr.SplitTag(short)
	found := map[string]string{}
	for tag, commit := range tags {
		if !strings.HasSuffix(tag, short) {
			continue
		}
		if _, v := modaddr.SplitTag(tag); v != nil && v.Equal(named) {
			found[tag] = commit
		}
	}
	return found
}

// prefixOfCommit returns the prefix of a tag of the commit that a source names. Modules that
// share a repository may all have a tag there, so one that names the subdirectory is preferred.
func prefixOfCommit(source modaddr.Source, tags map[string]string) (prefix string, isTagged bool) {
	ref, _ := source.GitRef()
	var prefixes []string
	for tag, commit := range tags {
		if !modaddr.NamesCommit(ref, commit) {
			continue
		}
		if prefix, v := modaddr.SplitTag(tag); v != nil {
			prefixes = append(prefixes, prefix)
		}
	}
	if len(prefixes) == 0 {
		return "", false
	}
	slices.SortFunc(prefixes, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	for _, prefix := range prefixes {
		if source.Subdir != "" && strings.Contains(prefix, path.Base(source.Subdir)) {
			return prefix, true
		}
	}
	return prefixes[0], true
}
