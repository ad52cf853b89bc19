package fetch

import (
	"context"
	"path"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/internal/modstore"
)

// This file finds out what a policy must know about a package before it is fetched.
// Nothing here downloads a package.

// answerNames returns the store's names for a source's answer to a question about a package: all
// of them, and those that stand in for asking again. An old answer does so if the lock holds
// the package, which then cannot change, and if the job is offline.
func (j *Job) answerNames(question string, w Want) (all, usable []modstore.Name) {
	if w.Hash != "" {
		all = append(all, modstore.NewName(j.opts.Scope, question, w.Source.Addr, w.Version, w.Commit, string(w.Hash)))
	}
	usable = all
	all = append(all, modstore.NewName(j.opts.Scope, question, w.Source.Addr, w.Version))
	if j.opts.Offline {
		usable = all
	}
	return all, usable
}

// recall returns the store's answer, if that stands in for asking.
func (j *Job) recall(question string, w Want) (modstore.Answer, bool) {
	_, usable := j.answerNames(question, w)
	for _, name := range usable {
		if j.store == nil {
			break
		}
		if answer, ok := j.store.Recall(name); ok {
			return answer, true
		}
	}
	return modstore.Answer{}, false
}

// remember stores an answer, once in a job. Failing to is no reason to fail the install.
func (j *Job) remember(ctx context.Context, question string, w Want, answer modstore.Answer) {
	if j.store == nil {
		return
	}
	all, _ := j.answerNames(question, w)
	for _, name := range all {
		_, err := j.remembered.Do(ctx, name, func() (struct{}, error) { return struct{}{}, j.store.Remember(name, answer) })
		if err != nil {
			j.opts.Logger.Debug("not storing an answer", "source", w.Source.Redacted(), "error", err)
		}
	}
}

// RefIsFixed reports whether the ref of a repository's address is a tag or a commit, and
// no branch. It asks the repository, since a name shows nothing.
func (j *Job) RefIsFixed(ctx context.Context, w Want, ref string) (bool, error) {
	t, err := modaddr.ParseTarget(w.Source.Addr)
	if err != nil {
		return false, err
	}
	// A branch is asked about again if it can be, since a tag may have taken its place.
	if old, ok := j.recall("ref", w); ok && (old.Pinned || j.opts.Offline) {
		return old.Pinned, nil
	}
	if j.HasMirror() { // A tag that the mirror lacks must not be taken for a branch.
		if _, err := j.findInMirror(ctx, w); err != nil {
			return false, err
		}
	}
	tags, err := j.Tags(ctx, t, w.From)
	if err != nil {
		return false, err
	}
	isFixed := namesTag(t, ref, tags)
	if !isFixed && modaddr.MayBeCommit(ref) {
		isFixed, err = once(ctx, &j.shortCommits, t, w.From, func() (bool, error) { return j.namesNoRef(ctx, t, w.From) })
		if err != nil {
			return false, err
		}
	}
	j.remember(ctx, "ref", w, modstore.Answer{Pinned: isFixed})
	return isFixed, nil
}

// namesNoRef reports whether the repository is known to have no branch or tag by the name of t's ref.
func (j *Job) namesNoRef(ctx context.Context, t modaddr.Target, from string) (bool, error) {
	current := j.opts.Sources[t.Getter].CurrentCommit
	if j.HasMirror() {
		key := modmirror.TargetKey(t)
		ix, err := j.index(ctx, key.Source)
		entry, _ := ix.Find(key.Selector, modmirror.Pin{})
		return modaddr.NamesCommit(key.Ref, entry.Commit), err
	}
	if current == nil {
		return false, nil
	}
	if err := j.fetching.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer j.fetching.Release(1)
	dir, err := j.scratch.NewPath()
	if err != nil {
		return false, err
	}
	commit, err := current(ctx, t, from, dir)
	if err != nil {
		return false, modaddr.ScrubError(err, t.URL())
	}
	return commit == "", nil
}

// A hop is where a registry or a pointer leads.
type hop struct {
	to     modaddr.Target
	subdir string
}

// Locations calls visit with each address that a registry and HTTP pointers lead to on the way
// to a package. It stops at the first error, so an address that visit refuses gets no request.
func (j *Job) Locations(ctx context.Context, w Want, visit func(modaddr.Source) error) error {
	var at hop
	if w.Source.Kind == modaddr.Package {
		// An address that is not valid is no pointer, and is reported when it is fetched.
		at.to, _ = modaddr.ParseTarget(w.Source.Addr)
		if !j.isPointer(at.to) {
			return nil
		}
	}
	if old, ok := j.recall("locations", w); ok {
		return visitAll(old.Locations, visit)
	}
	if j.HasMirror() {
		return j.mirroredLocations(ctx, w, visit)
	}
	var answer modstore.Answer
	// Too long a chain of pointers is also reported when it is fetched.
	for range maxPointers + 1 {
		next, err := j.nextHop(ctx, w, at.to)
		if err != nil {
			return err
		}
		at = hop{next.to, path.Join(next.subdir, at.subdir)}
		location := modaddr.Source{Kind: modaddr.Package, Addr: at.to.Getter + "::" + at.to.RawURL, Subdir: at.subdir}
		if err := visit(location); err != nil {
			return err
		}
		answer.Locations = append(answer.Locations, location.Redacted())
		if !j.isPointer(at.to) {
			j.remember(ctx, "locations", w, answer)
			break
		}
	}
	return nil
}

func visitAll(locations []string, visit func(modaddr.Source) error) error {
	for _, written := range locations {
		location, err := modaddr.Parse(written, "")
		if err != nil {
			return err
		}
		if err := visit(location); err != nil {
			return err
		}
	}
	return nil
}

// nextHop asks a pointer where it leads or, if that is zero, the registry.
func (j *Job) nextHop(ctx context.Context, w Want, pointer modaddr.Target) (next hop, err error) {
	if j.opts.Offline {
		return hop{}, errNotStored("the package's address")
	}
	if err := j.fetching.Acquire(ctx, 1); err != nil {
		return hop{}, err
	}
	defer j.fetching.Release(1)
	if pointer == (modaddr.Target{}) {
		next.to, next.subdir, err = j.locate(ctx, release{w.Source.Module, w.Version})
		return next, err
	}
	return j.hops.Do(ctx, pointer, func() (hop, error) {
		to, subdir, err := j.opts.Sources[pointer.Getter].ReadPointer(ctx, pointer)
		return hop{to, subdir}, err
	})
}

// Folder returns the local folder that t names. See [Job.IsFolder].
func (j *Job) Folder(t modaddr.Target) (string, error) { return j.opts.Sources[t.Getter].Folder(t) }
