package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/provider"
)

// An Item is one provider package or module package in a store.
type Item struct {
	Kind ItemKind `json:"kind"`
	// ID is the item's name in the store.
	ID string `json:"id"`
	// Packages are the names under which a provider package was fetched.
	Packages []provider.Ref `json:"packages,omitempty"`
	Size     int64          `json:"size"`
	LastUsed time.Time      `json:"last_used"`
}

// An ItemKind says what an [Item] holds.
type ItemKind string

// The kinds of item.
const (
	ProviderItem ItemKind = "provider"
	ModuleItem   ItemKind = "module"
)

// Info describes a store.
type Info struct {
	Dir           string `json:"dir"`
	FormatVersion int    `json:"format_version"`
	// Items are ordered from the least recently used.
	Items []Item `json:"items"`
	// Size is the sum of the items' sizes, in bytes.
	Size int64 `json:"size"`
	// Facts counts the archives whose hashes and evidence are on record.
	Facts int `json:"facts"`
}

// Info lists what the store holds.
func (s *Store) Info(ctx context.Context) (*Info, error) {
	info := &Info{Dir: s.dir, FormatVersion: formatVersion, Items: []Item{}}
	names := map[string][]provider.Ref{}
	for _, dir := range s.recordDirs() {
		for _, e := range readRecords(dir) {
			info.Facts++
			if id := filepath.Base(s.packageDir(e.Digests.H1)); !slices.Contains(names[id], e.Key.Ref) {
				names[id] = append(names[id], e.Key.Ref)
			}
		}
	}
	packages, err := os.ReadDir(s.path(packagesDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the store: %w", err)
	}
	for _, p := range packages {
		stat, err := p.Info()
		if err != nil || !p.IsDir() {
			continue // pruned meanwhile, or not ours
		}
		v, _ := surveyFolder(s.path(packagesDir, p.Name())) // a damaged package is listed too
		info.Items = append(info.Items, Item{ProviderItem, p.Name(), names[p.Name()], v.size, stat.ModTime()})
	}
	modules, err := modstore.Open(s.dir).List()
	if err != nil {
		return nil, fmt.Errorf("reading the store: %w", err)
	}
	for _, m := range modules {
		info.Items = append(info.Items, Item{ModuleItem, m.ID, nil, m.Size, m.LastUsed})
	}
	slices.SortFunc(info.Items, func(a, b Item) int { return cmp.Or(a.LastUsed.Compare(b.LastUsed), cmp.Compare(a.ID, b.ID)) })
	for _, item := range info.Items {
		info.Size += item.Size
	}
	return info, ctx.Err()
}

// A VerifyResult says what [Store.Verify] found.
type VerifyResult struct {
	Checked int `json:"checked"`
	// Damaged are the items whose content no longer has its hash.
	Damaged []Item `json:"damaged"`
}

// Verify hashes everything again, whatever the stamps say. Damaged items are
// removed, so that the next install fetches them and repairs its slot.
func (s *Store) Verify(ctx context.Context) (*VerifyResult, error) {
	info, err := s.Info(ctx)
	if err != nil {
		return nil, err
	}
	result := &VerifyResult{Damaged: []Item{}}
	var errs []error
	for _, item := range info.Items {
		sound, err := s.isSound(ctx, item)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		result.Checked++
		if err == nil && !sound {
			result.Damaged = append(result.Damaged, item)
			err = s.remove(ctx, item)
		}
		errs = append(errs, err)
	}
	return result, errors.Join(errs...)
}

func (s *Store) isSound(ctx context.Context, item Item) (bool, error) {
	if item.Kind == ModuleItem {
		return modstore.Open(s.dir).Verify(ctx, modstore.Item{ID: item.ID})
	}
	dir := s.path(packagesDir, item.ID)
	h1, err := hashes.Dir(ctx, dir)
	if errors.Is(err, fs.ErrPermission) {
		return false, err
	}
	if _, statErr := os.Lstat(dir); errors.Is(statErr, fs.ErrNotExist) {
		return true, nil // pruned meanwhile
	}
	return err == nil && s.packageDir(h1) == dir, nil
}

// PruneOptions say what [Store.Prune] removes. The zero value removes only what
// killed processes left behind.
type PruneOptions struct {
	// UnusedFor, if positive, removes the items that were last used longer ago.
	UnusedFor time.Duration
	// MaxSize, if positive, removes the least recently used items until the rest
	// take at most this many bytes.
	MaxSize int64
	// All removes every item.
	All bool
	// DryRun reports what would be removed, and changes nothing.
	DryRun bool
}

// A PruneResult says what [Store.Prune] removed, or would remove.
type PruneResult struct {
	Removed []Item `json:"removed"`
	// Freed and Kept are sizes in bytes. The disk gets a file's space back only
	// when no working directory has a hard link to it.
	Freed  int64 `json:"freed"`
	Kept   int64 `json:"kept"`
	DryRun bool  `json:"dry_run"`
}

// Prune removes packages and keeps the small facts about them. It is safe beside
// running installs, and working directories keep working unless their slots are
// symbolic links.
func (s *Store) Prune(ctx context.Context, opts PruneOptions) (*PruneResult, error) {
	info, err := s.Info(ctx)
	if err != nil {
		return nil, err
	}
	result := &PruneResult{Removed: []Item{}, Kept: info.Size, DryRun: opts.DryRun}
	for _, item := range info.Items {
		old := opts.UnusedFor > 0 && time.Since(item.LastUsed) > opts.UnusedFor
		if !opts.All && !old && (opts.MaxSize <= 0 || result.Kept <= opts.MaxSize) {
			break
		}
		if !opts.DryRun {
			if err := s.remove(ctx, item); err != nil {
				return result, err
			}
		}
		result.Removed = append(result.Removed, item)
		result.Freed += item.Size
		result.Kept -= item.Size
	}
	if !opts.DryRun {
		s.sweep()
	}
	return result, nil
}

// remove renames first, so that nobody finds half of a package.
func (s *Store) remove(ctx context.Context, item Item) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if item.Kind == ModuleItem {
		return modstore.Open(s.dir).Remove(ctx, modstore.Item{ID: item.ID})
	}
	dir := s.path(packagesDir, item.ID)
	if v, err := surveyFolder(dir); err == nil {
		_ = os.Remove(s.path(stampsDir, v.name))
	}
	// On a full disk there may be no room even for a staging folder. A package
	// that is half removed has another hash, and is not used either.
	bin, release, err := fsx.Stage(s.path(stagingDir))
	if err != nil {
		return fsx.RemoveAll(dir)
	}
	defer release()
	if err := fsx.Rename(dir, filepath.Join(bin, "package")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("removing a package from the store: %w", err)
	}
	return nil
}

// stampLife is how long the stamp of a folder outside the store is kept.
const stampLife = 30 * 24 * time.Hour

// sweep removes what killed processes left, and old stamps of other folders.
func (s *Store) sweep() {
	for _, dir := range append(s.recordDirs(), s.path(stagingDir), s.path(stampsDir)) {
		fsx.Sweep(dir)
	}
	locks, _ := os.ReadDir(s.path(locksDir))
	for _, l := range locks {
		if unlock, held, _ := fsx.TryLock(s.path(locksDir, l.Name())); held {
			_ = os.Remove(s.path(locksDir, l.Name()))
			unlock()
		}
	}
	inUse := map[string]bool{}
	packages, _ := os.ReadDir(s.path(packagesDir))
	for _, p := range packages {
		v, _ := surveyFolder(s.path(packagesDir, p.Name()))
		inUse[v.name] = true
	}
	stamps, _ := os.ReadDir(s.path(stampsDir))
	for _, st := range stamps {
		if info, err := st.Info(); err == nil && !inUse[st.Name()] && time.Since(info.ModTime()) > stampLife {
			_ = os.Remove(s.path(stampsDir, st.Name()))
		}
	}
}
