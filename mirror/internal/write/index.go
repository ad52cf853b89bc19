package write

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// The functions here run under the folder's lock. A reader never finds a name
// that leads nowhere: additions go zip, document, index, and removals the other way.

// addToDocument adds one zip to its version's document. It leaves what that says of
// other zips, so a zip that was swapped or planted gains nothing by it.
func addToDocument(f layout.Folder, ref provider.Ref, h1 hashes.Hash) error {
	doc := layout.Document{Archives: map[string]layout.Listing{}}
	old, _ := f.Document(ref.Version) // a damaged one is replaced
	for platform, l := range old.Archives {
		if !f.Lacks(l) {
			doc.Archives[platform] = l
		}
	}
	doc.Archives[ref.Platform.String()] = layout.Listing{Hashes: hashes.NewSet(h1), URL: ref.Filename()}
	return f.Write(layout.DocumentName(ref.Version), layout.Encode(doc))
}

// writeIndex lists the versions of those zips that have a document.
func writeIndex(f layout.Folder, entries []layout.Entry) error {
	ix := layout.Index{Versions: map[string]struct{}{}}
	for _, e := range entries {
		if !e.Unpacked && f.Has(layout.DocumentName(e.Ref.Version)) {
			ix.Versions[layout.Lower(e.Ref.Version).String()] = struct{}{}
		}
	}
	return f.Write(layout.IndexName, layout.Encode(ix))
}

// rebuild makes the indexes from the zips that are there. A zip that cannot be
// read is left out of them, and is an error.
func rebuild(ctx context.Context, f layout.Folder) (warnings []string, err error) {
	fsx.Sweep(f.Path)
	entries, err := f.Entries()
	if err != nil {
		return nil, err
	}
	measured, unreadable := measureAll(ctx, f, entries)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	docs := map[provider.Version]layout.Document{}
	var listed []layout.Entry
	for _, e := range entries {
		m, ok := measured[e.Name]
		if !ok {
			continue
		}
		v := layout.Lower(e.Ref.Version)
		if docs[v].Archives == nil {
			docs[v] = layout.Document{Archives: map[string]layout.Listing{}}
		}
		shown := hashes.NewSet(m.Digests.ZipH1)
		r, _ := f.Record(v) // A damaged record says nothing about the zip.
		if !r.Archives[e.Ref.Platform].Admits(m.Digests) {
			// Clients are told of the archive that was checked, and so refuse this one.
			shown = r.Archives[e.Ref.Platform].Listed()
			const format = "%s is not the archive that was checked and put there; mirror %s again to replace it"
			warnings = append(warnings, fmt.Sprintf(format, f.Join(e.Name), e.Ref))
		}
		docs[v].Archives[e.Ref.Platform.String()] = layout.Listing{Hashes: shown, URL: e.Name}
		listed = append(listed, e)
	}
	err = replaceIndexes(f, docs, listed, entries)
	return warnings, errors.Join(unreadable, err, f.SaveMeasurements(measured))
}

// measureAll hashes the zips whose stamps have changed, and inflates only those
// whose bytes it has not met before.
func measureAll(ctx context.Context, f layout.Folder, entries []layout.Entry) (map[string]layout.Measurement, error) {
	old := f.Measurements()
	measured := map[string]layout.Measurement{}
	var errs []error
	for _, e := range entries {
		if e.Unpacked {
			continue
		}
		m := old[e.Name]
		var err error
		if !m.Describes(f.Join(e.Name)) {
			m, err = layout.Measure(ctx, f.Join(e.Name), true, m.Digests)
		}
		if err != nil {
			const format = "%s was left out of the index: %w; remove it, or mirror it again"
			errs = append(errs, fmt.Errorf(format, e.Ref, err))
		} else {
			measured[e.Name] = m
		}
	}
	return measured, errors.Join(errs...)
}

func replaceIndexes(f layout.Folder, docs map[provider.Version]layout.Document, listed, all []layout.Entry) error {
	stale, err := staleDocuments(f, docs)
	if err != nil {
		return err
	}
	for v, doc := range docs {
		if err := f.Write(layout.DocumentName(v), layout.Encode(doc)); err != nil {
			return err
		}
	}
	if len(all) > 0 {
		err = writeIndex(f, listed)
	} else if len(stale) > 0 {
		err = f.Remove(layout.IndexName)
	}
	if err != nil {
		return err
	}
	return f.Remove(stale...)
}

// staleDocuments names the documents, other than current, that point into the
// mirror at a file that is missing. Those that people wrote to point elsewhere stay.
func staleDocuments(f layout.Folder, current map[provider.Version]layout.Document) ([]string, error) {
	versions, err := f.Documents()
	var stale []string
	for _, v := range versions {
		if _, ok := current[v]; ok {
			continue
		}
		doc, _ := f.Document(v)
		if slices.ContainsFunc(slices.Collect(maps.Values(doc.Archives)), f.Lacks) {
			stale = append(stale, layout.DocumentName(v))
		}
	}
	return stale, err
}

// RebuildIndexes makes every provider's indexes from the zips in the mirror at
// root. It goes on past a provider that fails.
func RebuildIndexes(ctx context.Context, root string) (warnings []string, err error) {
	if err := os.MkdirAll(root, 0o777); err != nil {
		return nil, err
	}
	all, err := layout.Folders(root)
	errs := []error{err}
	for _, f := range all {
		err := f.Change(ctx, func() error {
			more, err := rebuild(ctx, f)
			warnings = append(warnings, more...)
			return err
		})
		errs = append(errs, err)
	}
	return warnings, errors.Join(errs...)
}
