package prune

import (
	"context"
	"errors"
	"slices"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
)

// ErrBusy means that an archive is being written, and so was left alone.
var ErrBusy = errors.New("the archive is being written")

// Archive removes one zip. The other platforms of its release stay.
func Archive(ctx context.Context, f layout.Folder, zip layout.Entry) error {
	lock := f.Join(layout.ArchiveLockName(zip.Ref))
	unlock, held, err := fsx.TryLock(lock)
	if err != nil {
		return err
	}
	if !held {
		return ErrBusy
	}
	defer f.RemoveIfEmpty(ctx)
	defer fsx.RemoveLock(lock, unlock)
	return f.Change(ctx, func() error {
		if err := removeArchive(f, zip); err != nil {
			return err
		}
		measured := f.Measurements()
		delete(measured, zip.Name)
		return f.SaveMeasurements(measured)
	})
}

func removeArchive(f layout.Folder, zip layout.Entry) error {
	entries, err := f.Entries()
	if err != nil {
		return err
	}
	v := layout.Lower(zip.Ref.Version)
	kept := slices.DeleteFunc(entries, func(e layout.Entry) bool { return e.Name == zip.Name })
	releaseStays := slices.ContainsFunc(kept, func(e layout.Entry) bool {
		return !e.Unpacked && layout.Lower(e.Ref.Version) == v
	})
	if !releaseStays {
		if err := unlist(f, byVersion{v: {zip}}, kept); err != nil {
			return err
		}
		return removeRelease(f, v, []layout.Entry{zip})
	}

	// A damaged document or record names nothing, and the next download replaces it.
	if doc, _ := f.Document(v); len(doc.Archives) > 0 {
		delete(doc.Archives, zip.Ref.Platform.String())
		if err := f.Write(layout.DocumentName(v), layout.Encode(doc)); err != nil {
			return err
		}
	}
	if err := f.Remove(zip.Name); err != nil {
		return err
	}
	record, _ := f.Record(v)
	if len(record.Archives) == 0 {
		return nil
	}
	delete(record.Archives, zip.Ref.Platform)
	return f.Write(layout.RecordName(v), append(layout.Encode(record), '\n'))
}
