package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/provider"
)

// The functions here run under the folder's lock. A reader never finds a name
// that leads nowhere: additions go zip, document, index, and removals the other way.

// list adds one zip to the indexes. It leaves what they say of other zips, so a
// zip that was swapped or planted gains nothing by it.
func (f folder) list(ref provider.Ref, h1 hashes.Hash) error {
	doc := document{Archives: map[string]listing{}}
	old, _ := readJSON[document](f.join(documentName(ref.Version))) // a damaged one is replaced
	for platform, l := range old.Archives {
		if !f.lacks(l) {
			doc.Archives[platform] = l
		}
	}
	doc.Archives[ref.Platform.String()] = listing{Hashes: hashes.NewSet(h1), URL: ref.Filename()}
	if err := f.write(documentName(ref.Version), encode(doc)); err != nil {
		return err
	}
	entries, err := f.entries()
	if err != nil {
		return err
	}
	return f.writeIndex(entries)
}

// writeIndex lists the versions of those zips that have a document.
func (f folder) writeIndex(entries []entry) error {
	ix := index{Versions: map[string]struct{}{}}
	for _, e := range entries {
		if !e.unpacked && f.has(documentName(e.ref.Version)) {
			ix.Versions[lower(e.ref.Version).String()] = struct{}{}
		}
	}
	return f.write(indexName, encode(ix))
}

// rebuild makes the indexes from the zips that are there. A zip that cannot be
// read is left out of them, and is an error.
func (f folder) rebuild(ctx context.Context) (warnings []string, err error) {
	entries, err := f.entries()
	if err != nil {
		return nil, err
	}
	measured, unreadable := f.measureAll(ctx, entries)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	docs := map[provider.Version]document{}
	var listed []entry
	for _, e := range entries {
		m, ok := measured[e.name]
		if !ok {
			continue
		}
		v := lower(e.ref.Version)
		if docs[v].Archives == nil {
			docs[v] = document{Archives: map[string]listing{}}
		}
		shown := hashes.NewSet(m.Digests.ZipH1)
		r, _ := f.record(v) // A damaged record says nothing about the zip.
		if !r.Archives[e.ref.Platform].admits(m.Digests) {
			// Clients are told of the archive that was checked, and so refuse this one.
			shown = r.Archives[e.ref.Platform].listed()
			const format = "%s is not the archive that was checked and put there; mirror %s again to replace it"
			warnings = append(warnings, fmt.Sprintf(format, f.join(e.name), e.ref))
		}
		docs[v].Archives[e.ref.Platform.String()] = listing{Hashes: shown, URL: e.name}
		listed = append(listed, e)
	}
	err = f.replaceIndexes(docs, listed, entries)
	return warnings, errors.Join(unreadable, err, f.saveMeasurements(measured))
}

// measureAll hashes the zips whose stamps have changed, and inflates only those
// whose bytes it has not met before.
func (f folder) measureAll(ctx context.Context, entries []entry) (map[string]measurement, error) {
	old := f.measurements()
	measured := map[string]measurement{}
	var errs []error
	for _, e := range entries {
		if e.unpacked {
			continue
		}
		m := old[e.name]
		var err error
		if !m.describes(f.join(e.name)) {
			m, err = measure(ctx, f.join(e.name), true, m.Digests)
		}
		if err != nil {
			const format = "%s was left out of the index: %w; remove it, or mirror it again"
			errs = append(errs, fmt.Errorf(format, e.ref, err))
		} else {
			measured[e.name] = m
		}
	}
	return measured, errors.Join(errs...)
}

func (f folder) replaceIndexes(docs map[provider.Version]document, listed, all []entry) error {
	stale, err := f.staleDocuments(docs)
	if err != nil {
		return err
	}
	for v, doc := range docs {
		if err := f.write(documentName(v), encode(doc)); err != nil {
			return err
		}
	}
	if len(all) > 0 {
		err = f.writeIndex(listed)
	} else if len(stale) > 0 {
		err = f.remove(indexName)
	}
	if err != nil {
		return err
	}
	return f.remove(stale...)
}

// staleDocuments names the documents, other than current, that point into the
// mirror at a file that is missing. Those that people wrote to point elsewhere stay.
func (f folder) staleDocuments(current map[provider.Version]document) ([]string, error) {
	versions, err := f.documents()
	var stale []string
	for _, v := range versions {
		if _, ok := current[v]; ok {
			continue
		}
		doc, _ := readJSON[document](f.join(documentName(v)))
		if slices.ContainsFunc(slices.Collect(maps.Values(doc.Archives)), f.lacks) {
			stale = append(stale, documentName(v))
		}
	}
	return stale, err
}

// rebuildIndexes makes every provider's indexes from the zips in the mirror at
// root. It goes on past a provider that fails.
func rebuildIndexes(ctx context.Context, root string) (warnings []string, err error) {
	if err := os.MkdirAll(root, 0o777); err != nil {
		return nil, err
	}
	all, err := folders(root, provider.Addr{})
	errs := []error{err}
	for _, f := range all {
		err := f.change(ctx, func() error {
			more, err := f.rebuild(ctx)
			warnings = append(warnings, more...)
			return err
		})
		errs = append(errs, err)
	}
	return warnings, errors.Join(errs...)
}
