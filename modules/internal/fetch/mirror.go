package fetch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// useMirror makes the job's mirror its only source. A folder is as near as the store, and
// needs none. What a web server sends is stored in a scope of its own, so that no job
// that asks the origins is given it.
func (j *Job) useMirror() {
	j.mirror, j.mirrorErr = modmirror.Open(j.opts.Mirror, j.opts.Client)
	j.opts.Scope += "\x00module mirror " + j.opts.Mirror
	if _, isFolder := j.mirror.(modmirror.Folder); isFolder || j.mirrorErr != nil {
		j.store = nil
	}
}

// HasMirror reports whether a mirror takes the place of every registry and other source.
func (j *Job) HasMirror() bool { return j.opts.Mirror != "" }

// isMirrored reports whether w comes from the job's mirror. A local folder never does.
func (j *Job) isMirrored(w Want) bool {
	if !j.HasMirror() || w.Source.Kind == modaddr.Registry {
		return j.HasMirror()
	}
	t, err := modaddr.ParseTarget(w.Source.Addr)
	return err != nil || !j.IsFolder(t)
}

// index returns what the job's mirror has of a source, which is never nothing.
func (j *Job) index(ctx context.Context, source string) (modmirror.Index, error) {
	if j.mirrorErr != nil {
		return modmirror.Index{}, j.mirrorErr
	}
	return j.indexes.Do(ctx, source, func() (modmirror.Index, error) {
		ix, err := j.mirror.Index(ctx, source)
		if err == nil && len(ix.Entries) == 0 {
			err = j.NotInMirror(source)
		}
		return ix, err
	})
}

// NotInMirror returns the error for something that the job's mirror lacks.
func (j *Job) NotInMirror(what string) error {
	command := "tfdeps mirror -modules"
	if j.opts.Dialect == provider.Tofu { // Each tool has a default registry of its own.
		command = "tfdeps -dialect=tofu mirror -modules"
	}
	return fmt.Errorf("%w: the module mirror %s lacks %s. To add it, run %q for this root module "+
		"where the origins can be reached and TFDEPS_MODULE_MIRROR is not set",
		provider.ErrNotFound, j.mirror, text.Line(what), command)
}

func (w Want) pin() modmirror.Pin { return modmirror.Pin{Commit: w.Commit, Hash: w.Hash} }

// findInMirror returns the entry that the job's mirror has for w.
func (j *Job) findInMirror(ctx context.Context, w Want) (modmirror.Held, error) {
	key, err := modmirror.KeyOf(w.Source, w.Version)
	if err != nil {
		return modmirror.Held{}, err
	}
	ix, err := j.index(ctx, key.Source)
	if err != nil {
		return modmirror.Held{}, err
	}
	entry, found := ix.Find(key.Selector, w.pin())
	if !found {
		return modmirror.Held{}, j.NotInMirror(describeMiss(key, w))
	}
	return modmirror.Held{Source: key.Source, Entry: entry}, nil
}

func describeMiss(key modmirror.Key, w Want) string {
	switch {
	case w.Commit != "":
		return key.String() + " at the locked commit " + w.Commit
	case key.Query != "" || key.Checksum != "":
		return key.String() + " with the arguments of this address"
	case key.Ref == "" && strings.HasPrefix(key.Source, "git::"):
		return "the default branch of " + key.Source
	}
	return key.String()
}

// fromMirror returns the package that the job's mirror has for w.
func (j *Job) fromMirror(ctx context.Context, w Want) (*Package, error) {
	held, err := j.findInMirror(ctx, w)
	if err != nil {
		return nil, err
	}
	name := modstore.NewName(j.opts.Scope, held.Source, held.Archive, string(held.Hash))
	if p := j.fromStore(ctx, name); p != nil {
		return packageOf(p.Tree, held), nil
	}
	j.announce(ctx, w.Source.Redacted())
	p, err := j.unpack(ctx, j.mirror, held)
	if err == nil {
		p.names = append(p.names, name)
	}
	return p, err
}

// unpack makes the job's own copy of a mirror's package.
func (j *Job) unpack(ctx context.Context, from modmirror.Reader, held modmirror.Held) (*Package, error) {
	var tree *modstore.Tree
	err := j.withRoom(func() error {
		dir, err := j.scratch.NewPath()
		if err == nil {
			tree, err = from.Unpack(ctx, held.Source, held.Entry, dir)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return packageOf(tree, held), nil
}

func packageOf(tree *modstore.Tree, held modmirror.Held) *Package {
	p := &Package{Tree: tree, Facts: held.Facts}
	p.Notes = nil
	for _, note := range held.Notes {
		if note.Kind != modstore.LFSPointer { // The files themselves tell these.
			p.Notes = append(p.Notes, note)
		}
	}
	p.notePointers()
	return p
}

// mirroredLocations is [Job.Locations], by what the origins said when the mirror was written.
// If the mirror cannot tell, the job is as if offline.
func (j *Job) mirroredLocations(ctx context.Context, w Want, visit func(modaddr.Source) error) error {
	held, err := j.findInMirror(ctx, w)
	if errors.Is(err, provider.ErrNotFound) || err == nil && len(held.Locations) == 0 {
		return errNotStored("the package's address")
	}
	if err != nil {
		return err
	}
	j.remember(ctx, "locations", w, modstore.Answer{Locations: held.Locations})
	return visitAll(held.Locations, visit)
}
