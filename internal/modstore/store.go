// Package modstore keeps fetched module packages for later runs, and defines a
// package's hash.
//
// Start with [Open]. A package is found by a [Name], which stands for something
// that cannot change, and is handed out only as a copy that has been hashed
// again. So nothing here needs flushing, and whatever a kill, a power cut or a
// prune leaves behind is at worst a miss. The layout, below v1/modules:
//
//	packages/ID/files/       the package
//	packages/ID/fingerprint  its digest; the file's time is that of the last use
//	names/NAME               JSON: the ID, and what is known about the package
//	answers-v1/NAME          JSON: an [Answer]
//	locks/NAME               held while a process fetches
//	tmp/                     staging
package modstore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// A Store is a folder of packages that any number of processes may share.
type Store struct{ dir string }

// Open returns the module store below storeDir. It does no I/O.
func Open(storeDir string) *Store {
	return &Store{filepath.Join(storeDir, "v1", "modules")}
}

// A Name is a digest under which a package can be found.
type Name string

// NewName returns the name for these parts within a scope. It reveals none of them.
func NewName(scope string, parts ...string) Name {
	return Name(fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", scope, parts))))
}

// Facts are what a fetch found out besides the package's content.
type Facts struct {
	Commit string `json:"commit,omitempty"`
	// Subdir is where the registry said that the module is, within the package.
	Subdir string `json:"subdir,omitempty"`
	Notes  []Note `json:"notes,omitempty"`
	// Whole says that nothing of the machine that fetched the package kept a part of it
	// out. Older stores lack it, and may hold LFS pointers or an empty submodule.
	Whole bool `json:"whole,omitempty"`
	// ETag is the tag that an HTTP server gave the package's archive.
	ETag string `json:"etag,omitempty"`
}

type nameRecord struct {
	ID          string `json:"id"`
	Fingerprint string `json:"fingerprint"`
	Facts
}

const fingerprintFile = "fingerprint"

func (s *Store) path(elem ...string) string {
	return filepath.Join(s.dir, filepath.Join(elem...))
}

// Stage makes a working folder on the store's file system.
func (s *Store) Stage() (dir string, release func(), err error) {
	return fsx.Stage(s.path("tmp"))
}

// Lock keeps other processes from fetching the same thing at the same time. That
// only saves work, so if the store cannot be locked, the caller goes on without.
func (s *Store) Lock(ctx context.Context, name Name) (unlock func()) {
	path := s.path("locks", string(name))
	release, err := fsx.MkdirAndLock(ctx, path)
	if err != nil {
		return func() {}
	}
	return func() { fsx.RemoveLock(path, release) }
}

// Has reports whether a package of that name seems to be there, without checking it.
func (s *Store) Has(name Name) bool {
	record, err := s.lookUp(name)
	if err == nil {
		_, err = os.Stat(s.path("packages", record.ID))
	}
	return err == nil
}

// Get copies the package of that name to dir, which it creates, and checks the
// copy. If the package is missing or damaged it fails and leaves no dir.
func (s *Store) Get(ctx context.Context, name Name, dir string) (*Tree, Facts, error) {
	record, err := s.lookUp(name)
	if err != nil {
		return nil, Facts{}, err
	}
	tree, err := Scan(ctx, s.path("packages", record.ID, "files"))
	if err == nil {
		err = tree.CopyTo(ctx, dir)
	}
	if err == nil {
		tree, err = Scan(ctx, dir)
	}
	if err == nil && tree.fingerprint() != record.Fingerprint {
		err = fmt.Errorf("the stored package %s is damaged", record.ID)
	}
	if err != nil {
		return nil, Facts{}, errors.Join(err, fsx.RemoveAll(dir))
	}
	s.touch(record.ID)
	return tree, record.Facts, nil
}

func (s *Store) lookUp(name Name) (record nameRecord, err error) {
	data, err := limits.ReadFile(s.path("names", string(name)), limits.Settings)
	if err != nil {
		return record, err
	}
	if json.Unmarshal(data, &record) != nil || !isID(record.ID) {
		return record, fmt.Errorf("the stored name %s is damaged", name)
	}
	return record, nil
}

func isID(s string) bool {
	digest, err := hex.DecodeString(s)
	return err == nil && len(digest) == sha256.Size
}

func (s *Store) touch(id string) {
	fsx.Touch(s.path("packages", id, fingerprintFile))
}

// Put keeps a copy of tree, replacing a damaged one, and gives it these names.
// Scopes share no files.
func (s *Store) Put(ctx context.Context, scope string, tree *Tree, names map[Name]Facts) error {
	record := nameRecord{Fingerprint: tree.fingerprint()}
	record.ID = string(NewName(scope, record.Fingerprint))
	for _, dir := range []string{"packages", "names", "tmp"} {
		if err := os.MkdirAll(s.path(dir), 0o777); err != nil {
			return err
		}
	}
	if sound, _ := s.Verify(ctx, Item{ID: record.ID}); sound {
		s.touch(record.ID)
	} else if err := s.add(ctx, tree, record); err != nil {
		return err
	}
	for name, facts := range names {
		record.Facts = facts
		data, err := json.Marshal(record)
		if err != nil {
			return err
		}
		if err := fsx.WriteFileVia(s.path("tmp"), s.path("names", string(name)), data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) add(ctx context.Context, tree *Tree, record nameRecord) error {
	stage, release, err := s.Stage()
	if err != nil {
		return err
	}
	defer release()
	if err := tree.CopyTo(ctx, filepath.Join(stage, "files")); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(stage, fingerprintFile), []byte(record.Fingerprint), 0o666); err != nil {
		return err
	}
	return fsx.Replace(stage, s.path("packages", record.ID))
}
