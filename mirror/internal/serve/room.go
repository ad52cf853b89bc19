package serve

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/mirror/internal/evict"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/mirror/internal/prune"
	"github.com/tfdeps/tfdeps/provider"
)

const (
	// trimInterval bounds how long the folder stays too large after another program has added to it.
	trimInterval = time.Minute
	// trimRetry is the wait after archives that were in use have kept the folder too large.
	trimRetry = time.Second
)

// pin keeps an archive from being evicted until release is called.
func (h *Handler) pin(name string) (release func()) {
	if h.keeper == nil {
		return func() {}
	}
	return h.keeper.Pin(name)
}

// markUsed makes a pinned archive the last to be evicted.
func (h *Handler) markUsed(name string) {
	if h.keeper != nil {
		h.keeper.Use(name)
	}
}

// makeRoom brings the folder back within its size.
func (h *Handler) makeRoom(ctx context.Context) {
	if h.keeper == nil {
		return
	}
	result, err := h.keeper.Trim(ctx)
	for _, item := range result.Removed {
		h.opts.Logger.InfoContext(ctx, "evicted an archive", "package", item.Name, "bytes", item.Size)
		h.opts.Observe(Event{Kind: evictedEvent, Subject: item.Kind, Bytes: item.Size})
	}
	if err != nil && !errors.Is(err, prune.ErrBusy) {
		if ctx.Err() == nil {
			h.opts.Logger.WarnContext(ctx, "cannot keep the folder within its size", "error", err.Error())
		}
		return
	}
	h.opts.Observe(Event{Kind: measuredEvent, Bytes: result.Size})
	if result.Size > h.opts.MaxSize {
		select {
		case h.tooLarge <- struct{}{}:
		default:
		}
	}
}

// keepRoom calls makeRoom from time to time, until ctx ends.
func (h *Handler) keepRoom(ctx context.Context) {
	timer := time.NewTimer(trimInterval)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.tooLarge:
			timer.Reset(trimRetry)
		case <-timer.C:
			timer.Reset(trimInterval)
			h.makeRoom(ctx)
		}
	}
}

// survey lists all that can be evicted.
func (h *Handler) survey(ctx context.Context) (items []evict.Item, size int64, err error) {
	items, size, err = h.surveyModules()
	if err != nil {
		return nil, 0, err
	}
	folders, err := layout.Folders(h.opts.Dir)
	if err != nil {
		return nil, 0, err
	}
	for _, f := range folders {
		entries, err := f.Entries()
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, 0, err
		}
		size += sizeOfFiles(f.Path)
		for _, e := range entries {
			info, err := os.Lstat(f.Join(e.Name))
			if err == nil && info.Mode().IsRegular() {
				items = append(items, providerItem(f, e, info))
			}
		}
	}
	return items, size, nil
}

func itemName(ref provider.Ref) string { return ref.Addr.String() + "/" + ref.Filename() }

func providerItem(f layout.Folder, zip layout.Entry, info os.FileInfo) evict.Item {
	remove := func(ctx context.Context) (int64, error) {
		v := zip.Ref.Version
		indexes := []string{f.Join(layout.DocumentName(v)), f.Join(layout.RecordName(v)), f.Join(layout.IndexName)}
		before := sizeOf(indexes...)
		err := prune.Archive(ctx, f, zip)
		return info.Size() + max(0, before-sizeOf(indexes...)), err
	}
	return evict.Item{
		Name: itemName(zip.Ref), Kind: providerSubject, Size: info.Size(), Written: info.ModTime(), Remove: remove,
	}
}

// sizeOfFiles adds up the files in dir itself, but for those that are still being written.
func sizeOfFiles(dir string) (size int64) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if info, err := file.Info(); err == nil && info.Mode().IsRegular() && !fsx.IsTemp(file.Name()) {
			size += info.Size()
		}
	}
	return size
}

// sizeOf adds up those of the files that exist.
func sizeOf(paths ...string) (size int64) {
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil {
			size += info.Size()
		}
	}
	return size
}
