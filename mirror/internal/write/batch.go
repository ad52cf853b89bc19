package write

import (
	"context"
	"maps"
	"sync"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// A Batch puts any number of archives in one provider's folder. Two files there
// cover all of its versions: the index and the saved measurements. A Batch reads
// and writes those once, and not for each archive. It is safe for concurrent use.
type Batch struct {
	Folder layout.Folder

	// saved returns the measurements from before the batch.
	saved func() map[string]layout.Measurement

	mu    sync.Mutex
	added map[string]layout.Measurement
}

// NewBatch returns an empty batch. The caller must finish it.
func NewBatch(f layout.Folder) *Batch {
	return &Batch{Folder: f, saved: sync.OnceValue(f.Measurements), added: map[string]layout.Measurement{}}
}

// Finish enters the batch's archives in the index, and saves their measurements.
// It does so even if ctx has ended, since the archives are in place by then.
func (b *Batch) Finish(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.added) == 0 {
		return nil
	}
	f := b.Folder
	return f.Change(context.WithoutCancel(ctx), func() error {
		fsx.Sweep(f.Path)
		entries, err := f.Entries()
		if err != nil || len(entries) == 0 { // The folder may have been pruned meanwhile.
			return err
		}
		measured := f.Measurements()
		maps.Copy(measured, b.added)
		if err := f.SaveMeasurements(measured); err != nil {
			return err
		}
		return writeIndex(f, entries)
	})
}

// Put is a whole batch of one archive.
func Put(
	ctx context.Context, f layout.Folder, installer *install.Installer, ref provider.Ref, locked hashes.Set,
) (*install.Package, layout.Measurement, error) {
	b := NewBatch(f)
	pkg, m, err := b.Put(ctx, installer, ref, locked)
	if err != nil {
		return nil, m, err
	}
	return pkg, m, b.Finish(ctx)
}
