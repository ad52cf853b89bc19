// Package evict keeps a served folder within a size, by removing the archives that
// were used least recently.
//
// All processes that serve the folder share what they know through the files of
// one hidden folder in it:
//
//	KEY              its modification time is when the archive was last asked for
//	KEY.RANDOM.pin   while a process holds its lock, the archive is in use
//	lock             is held by the one process that is evicting
//
// KEY is a hash of the archive's name. The archive itself is not touched, since
// it would then have to be hashed again.
package evict

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tfdeps/tfdeps/internal/fsx"
)

const (
	folderName = ".tfdeps-used-v1"
	lockName   = "lock"
	pinSuffix  = ".pin"
)

// An Item is an archive that can be removed.
type Item struct {
	// Name is the one that [Keeper.Use] is given.
	Name string
	// Group, unless empty, is another name by which the item can be pinned.
	Group string
	// Kind is the caller's own word for the item.
	Kind    string
	Size    int64
	Written time.Time
	// Remove takes the archive out of the indexes and deletes it. It returns how many bytes that freed.
	Remove func(context.Context) (freed int64, err error)
}

// A Survey lists a folder's items, and gives its size with their indexes.
type Survey func(context.Context) (items []Item, size int64, err error)

// A Keeper keeps one folder within its limit. It is safe for concurrent use.
type Keeper struct {
	dir    string
	limit  int64
	survey Survey

	mu   sync.Mutex
	pins map[string]*pin
}

// A pin is shared by all of this process's requests for one archive.
type pin struct {
	users   int // guarded by Keeper.mu
	take    sync.Once
	release func()
}

// New returns a Keeper for the mirror at root. It does no I/O.
func New(root string, limit int64, survey Survey) *Keeper {
	return &Keeper{dir: filepath.Join(root, folderName), limit: limit, survey: survey, pins: map[string]*pin{}}
}

func keyOf(name string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(name))) }

// Pin keeps an archive, which need not exist yet, from being evicted until release
// is called. A [Keeper.Trim] that has begun already may still remove it, but no later one.
// In a folder that cannot be written it does nothing, since replies must go on.
func (k *Keeper) Pin(name string) (release func()) {
	key := keyOf(name)
	k.mu.Lock()
	p := k.pins[key]
	if p == nil {
		p = &pin{release: func() {}}
		k.pins[key] = p
	}
	p.users++
	k.mu.Unlock()

	p.take.Do(func() {
		path := filepath.Join(k.dir, key+"."+rand.Text()+pinSuffix)
		if unlock, err := fsx.MkdirAndLock(context.Background(), path); err == nil {
			p.release = func() { fsx.RemoveLock(path, unlock) }
		}
	})
	return func() {
		k.mu.Lock()
		p.users--
		last := p.users == 0
		if last {
			delete(k.pins, key)
		}
		k.mu.Unlock()
		if last {
			p.release()
		}
	}
}

// Use records that a pinned archive is being sent.
func (k *Keeper) Use(name string) {
	path := filepath.Join(k.dir, keyOf(name))
	now := time.Now()
	err := os.Chtimes(path, now, now)
	if errors.Is(err, fs.ErrNotExist) && os.WriteFile(path, nil, 0o666) == nil {
		err = os.Chtimes(path, now, now)
	}
	if err != nil {
		fsx.Touch(path) // Another user's file can only be given the system's own time.
	}
}

// A Result says what [Keeper.Trim] did.
type Result struct {
	Removed []Item
	// Size is what is left. It is over the limit if archives are in use, or could not be removed.
	Size int64
}

// Trim removes archives until the folder is within its limit. It goes on past one that fails.
func (k *Keeper) Trim(ctx context.Context) (Result, error) {
	unlock, err := fsx.MkdirAndLock(ctx, filepath.Join(k.dir, lockName))
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	// The records are read first, so that one with no item is not that of a new arrival.
	used, pinned, err := k.readRecords()
	if err != nil {
		return Result{}, err
	}
	items, size, err := k.survey(ctx)
	if err != nil {
		return Result{}, err
	}

	result := Result{Size: size}
	var errs []error
	var leaving int64 // the size of archives that can never fit, and will go once they are sent
	for _, item := range k.inOrder(items, used) {
		key := keyOf(item.Name)
		delete(used, key)
		if result.Size-leaving <= k.limit || ctx.Err() != nil {
			continue
		}
		if pinned[key] || pinned[keyOf(item.Group)] {
			if item.Size > k.limit {
				leaving += item.Size
			}
			continue
		}
		freed, err := item.Remove(ctx)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", item.Name, err))
			continue
		}
		result.Size -= freed
		result.Removed = append(result.Removed, item)
		_ = os.Remove(filepath.Join(k.dir, key))
	}
	for key := range used { // Something else has removed these archives.
		_ = os.Remove(filepath.Join(k.dir, key))
	}
	return result, errors.Join(errs...)
}

// inOrder sorts items as they are to go: those that can never fit, and then by their last use.
func (k *Keeper) inOrder(items []Item, used map[string]time.Time) []Item {
	rank := make(map[string]int64, len(items))
	for _, item := range items {
		if item.Size <= k.limit {
			rank[item.Name] = max(item.Written.UnixMicro(), used[keyOf(item.Name)].UnixMicro())
		}
	}
	slices.SortFunc(items, func(a, b Item) int {
		return cmp.Or(cmp.Compare(rank[a.Name], rank[b.Name]), strings.Compare(a.Name, b.Name))
	})
	return items
}

// readRecords returns when each key was last used, and which are pinned. It removes
// the pins of processes that have died.
func (k *Keeper) readRecords() (used map[string]time.Time, pinned map[string]bool, err error) {
	files, err := os.ReadDir(k.dir)
	used, pinned = map[string]time.Time{}, map[string]bool{}
	for _, file := range files {
		key, _, _ := strings.Cut(file.Name(), ".")
		if strings.HasSuffix(file.Name(), pinSuffix) {
			pinned[key] = isHeld(filepath.Join(k.dir, file.Name())) || pinned[key]
		} else if info, err := file.Info(); err == nil && key != lockName {
			used[key] = info.ModTime()
		}
	}
	return used, pinned, err
}

func isHeld(pin string) bool {
	unlock, free, err := fsx.TryLock(pin)
	if err != nil || !free {
		return true
	}
	fsx.RemoveLock(pin, unlock)
	return false
}
