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
	"github.com/tfdeps/tfdeps/internal/lists"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/schemastore"
	"github.com/tfdeps/tfdeps/provider"
)

// An Item is one provider package, provider archive, module package or provider schema in a store.
type Item struct {
	Kind ItemKind `json:"kind"`
	// ID is the item's name in the store.
	ID string `json:"id"`
	// Packages are the names under which a provider package was fetched. For a
	// schema, it is the provider that the schema describes.
	Packages []provider.Ref `json:"packages,omitempty"`
	Size     int64          `json:"size"`
	LastUsed time.Time      `json:"last_used"`
	// Tool is the real tool that gave a schema, such as "tofu 1.11.5".
	Tool string `json:"tool,omitempty"`
}

// An ItemKind says what an [Item] holds.
type ItemKind string

// The kinds of item.
const (
	ProviderItem ItemKind = "provider"
	ModuleItem   ItemKind = "module"
	SchemaItem   ItemKind = "schema"
	ArchiveItem  ItemKind = "archive"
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
			id := filepath.Base(s.packageDir(e.Digests.H1))
			names[id] = append(names[id], e.Key.Ref)
			names[archiveID(e.Key, e.Digests.ZH)] = []provider.Ref{e.Key.Ref}
		}
	}
	packages, err := os.ReadDir(s.path(packagesDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the store: %w", err)
	}
	for _, p := range packages {
		stat, err := p.Info()
		if err != nil || !p.IsDir() || fsx.IsTemp(p.Name()) {
			continue // pruned meanwhile, or not ours
		}
		v, _ := surveyFolder(s.path(packagesDir, p.Name())) // a damaged package is listed too
		info.Items = append(info.Items, Item{
			Kind: ProviderItem, ID: p.Name(), Packages: lists.Distinct(names[p.Name()]), Size: v.size, LastUsed: stat.ModTime(),
		})
	}
	modules, err := modstore.Open(s.dir).List()
	if err != nil {
		return nil, fmt.Errorf("reading the store: %w", err)
	}
	for _, m := range modules {
		info.Items = append(info.Items, Item{Kind: ModuleItem, ID: m.ID, Size: m.Size, LastUsed: m.LastUsed})
	}
	schemas, err := s.schemaItems()
	if err != nil {
		return nil, fmt.Errorf("reading the store: %w", err)
	}
	info.Items = append(info.Items, schemas...)
	archives, err := s.archiveItems(names)
	if err != nil {
		return nil, fmt.Errorf("reading the store: %w", err)
	}
	info.Items = append(info.Items, archives...)
	slices.SortFunc(info.Items, func(a, b Item) int {
		return cmp.Or(a.LastUsed.Compare(b.LastUsed), cmp.Compare(a.ID, b.ID))
	})
	for _, item := range info.Items {
		info.Size += item.Size
	}
	return info, ctx.Err()
}

func (s *Store) schemas() *schemastore.Store { return schemastore.Open(s.dir) }

func (s *Store) schemaItems() ([]Item, error) {
	entries, err := s.schemas().List()
	var items []Item
	for _, e := range entries {
		item := Item{Kind: SchemaItem, ID: e.ID, Size: e.Size, LastUsed: e.LastUsed, Tool: e.Tool}
		if e.Tool != "" {
			item.Packages = []provider.Ref{e.Ref}
		}
		items = append(items, item)
	}
	return items, err
}

// A VerifyResult says what [Store.Verify] found.
type VerifyResult struct {
	Checked int `json:"checked"`
	// Schemas is how many of the checked items were schemas.
	Schemas int `json:"schemas,omitempty"`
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
		if item.Kind == SchemaItem {
			result.Schemas++
		}
		if err == nil && !sound {
			result.Damaged = append(result.Damaged, item)
			err = s.remove(ctx, item)
		}
		errs = append(errs, err)
	}
	return result, errors.Join(errs...)
}

func (s *Store) isSound(ctx context.Context, item Item) (bool, error) {
	dir := s.itemDir(item)
	before, _ := os.Lstat(dir)
	fsx.PinIdentity(before)
	sound, err := s.hasItsHash(ctx, item)
	after, statErr := os.Lstat(dir)
	pruned := errors.Is(statErr, fs.ErrNotExist)
	replaced := statErr == nil && !os.SameFile(before, after)
	if pruned || replaced {
		return true, nil // What was hashed is no longer in the store.
	}
	return sound, err
}

func (s *Store) hasItsHash(ctx context.Context, item Item) (bool, error) {
	if item.Kind == ModuleItem {
		return modstore.Open(s.dir).Verify(ctx, modstore.Item{ID: item.ID})
	}
	if item.Kind == SchemaItem {
		return s.schemas().Verify(item.ID)
	}
	if item.Kind == ArchiveItem {
		return s.archiveHasItsHash(ctx, item.ID)
	}
	h1, err := hashes.Dir(ctx, s.itemDir(item))
	if errors.Is(err, fs.ErrPermission) {
		return false, err
	}
	return err == nil && s.packageDir(h1) == s.itemDir(item), nil
}

func (s *Store) itemDir(item Item) string {
	if item.Kind == ModuleItem {
		return s.path(modulesDir, packagesDir, item.ID)
	}
	if item.Kind == SchemaItem {
		return s.schemas().Path(item.ID)
	}
	if item.Kind == ArchiveItem {
		return s.archiveDir(item.ID)
	}
	return s.path(packagesDir, item.ID)
}
