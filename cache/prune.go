package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/tool"
)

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
	// when no working directory or mirror has a hard link to it.
	Freed  int64 `json:"freed"`
	Kept   int64 `json:"kept"`
	DryRun bool  `json:"dry_run"`
}

// Prune removes packages, archives and schemas, and keeps the small facts about them.
// It is safe beside running installs, and working directories keep working unless
// their slots are symbolic links.
func (s *Store) Prune(ctx context.Context, opts PruneOptions) (*PruneResult, error) {
	info, err := s.Info(ctx)
	if err != nil {
		return nil, err
	}
	result := &PruneResult{Removed: []Item{}, Kept: info.Size, DryRun: opts.DryRun}
	var errs []error
	for _, item := range info.Items {
		old := opts.UnusedFor > 0 && time.Since(item.LastUsed) > opts.UnusedFor
		tooLarge := opts.MaxSize > 0 && result.Kept > opts.MaxSize
		if !opts.All && !old && !tooLarge {
			break
		}
		if !opts.DryRun {
			err := s.remove(ctx, item)
			if errors.Is(err, errOthersPackage) {
				errs = append(errs, err)
				continue
			}
			if err != nil {
				return result, err
			}
		}
		result.Removed = append(result.Removed, item)
		result.Freed += item.Size
		result.Kept -= item.Size
	}
	if !opts.DryRun {
		s.tidy()
		fsx.Sweep(s.path(packagesDir))
		s.dropOldStamps()
		tool.ForgetReleases(s.dir, opts.releaseLife())
	}
	return result, errors.Join(errs...)
}

// releaseLife is how long a note of a real tool's version is kept. Such a note is
// tiny and is soon made again, so it is no item, and goes when an old stamp would.
func (o PruneOptions) releaseLife() time.Duration {
	switch {
	case o.All:
		return 0
	case o.UnusedFor > 0:
		return min(o.UnusedFor, stampLife)
	}
	return stampLife
}

var errOthersPackage = errors.New("it belongs to another user, who can prune it, " +
	`or share the store's folders by "chmod -R g+w"`)

// remove takes an item out of the store.
func (s *Store) remove(ctx context.Context, item Item) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, release, stageErr := s.stage()
	if errors.Is(stageErr, fs.ErrPermission) {
		return fmt.Errorf("the store at %s is read-only: %w", s.dir, stageErr)
	}
	if stageErr == nil {
		release()
	}
	if item.Kind == ModuleItem {
		return modstore.Open(s.dir).Remove(ctx, modstore.Item{ID: item.ID})
	}
	if item.Kind == SchemaItem {
		return s.schemas().Remove(item.ID)
	}
	dir := s.itemDir(item)
	// Working directories of hard links share the stamp, and any damage.
	if v, err := surveyFolder(dir); err == nil {
		_ = os.Remove(s.path(stampsDir, v.name))
	}
	// A package that is half removed has another hash, and is not used either.
	err := fsx.Discard(dir, s.path(stagingDir))
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("removing a package from the store: %w: %w", err, errOthersPackage)
	}
	if err != nil {
		return fmt.Errorf("removing a package from the store: %w", err)
	}
	return nil
}

// tidy removes what killed processes left.
func (s *Store) tidy() {
	for _, top := range []string{s.path(), s.path(modulesDir), s.schemas().Dir()} {
		fsx.Sweep(filepath.Join(top, stagingDir))
		locks, _ := os.ReadDir(filepath.Join(top, locksDir))
		for _, l := range locks {
			fsx.RemoveUnlocked(filepath.Join(top, locksDir, l.Name()))
		}
	}
}

// stampLife is how long the stamp of a folder outside the store is kept.
const stampLife = 30 * 24 * time.Hour

func (s *Store) dropOldStamps() {
	inUse := map[string]bool{}
	packages, _ := os.ReadDir(s.path(packagesDir))
	for _, p := range packages {
		v, _ := surveyFolder(s.path(packagesDir, p.Name()))
		inUse[v.name] = true
	}
	stamps, _ := os.ReadDir(s.path(stampsDir))
	for _, st := range stamps {
		if !inUse[st.Name()] && time.Since(modTime(st)) > stampLife {
			_ = os.Remove(s.path(stampsDir, st.Name()))
		}
	}
}
