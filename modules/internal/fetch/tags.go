package fetch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/git"
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/provider"
)

// Tags returns the commit of each tag of the repository that t is in. The map is
// shared, and must not be changed. From is as in [Want].
func (j *Job) Tags(ctx context.Context, t modaddr.Target, from string) (map[string]string, error) {
	list := j.opts.Sources[t.Getter].Tags
	if list == nil {
		return nil, fmt.Errorf("%w: the tags at a %q address cannot be listed", errors.ErrUnsupported, t.Getter)
	}
	if j.HasMirror() {
		ix, err := j.index(ctx, modmirror.TargetKey(t).Source)
		return ix.Tags(), err
	}
	errOffline := fmt.Errorf("%w: listing the repository's tags needs a request", provider.ErrOffline)
	if j.opts.Offline && t.URL().Scheme != "file" {
		return nil, errOffline
	}
	tags, err := once(ctx, &j.tags, t.Place(), from, func() (map[string]string, error) {
		if err := j.fetching.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer j.fetching.Release(1)
		dir, err := j.scratch.NewPath()
		if err != nil {
			return nil, err
		}
		return list(ctx, t, from, dir)
	})
	if failure, ok := errors.AsType[*git.Error](err); ok && j.opts.Offline && failure.RefusedTransport() {
		return nil, errOffline
	}
	if err != nil {
		return nil, modaddr.ScrubError(err, t.URL())
	}
	return tags, nil
}

// namesTag reports whether ref stands for one of the tags of t's repository.
func namesTag(t modaddr.Target, ref string, tags map[string]string) bool {
	prefixes := []string{""}
	if t.Getter == "git" { // Git tries these spellings of a tag before any branch.
		prefixes = append(prefixes, "tags/", "refs/tags/")
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		name, ok := strings.CutPrefix(ref, prefix)
		return ok && tags[name] != ""
	})
}
