// Package schemastore keeps what the real tools have answered to "providers
// schema -json", for one provider package at a time.
//
// An entry is one file of three lines:
//
//	CHECKSUM
//	ADDRESS VERSION PLATFORM H1 TOOL TOOL_VERSION
//	ANSWER
//
// The file is named by a digest of the scope and the second line. The checksum is
// the CRC-32C, in hex, of that name and of all that follows the first line. It
// catches a damaged, shortened or misplaced file, so entries need no flushing. It
// is no defence against someone who can write the store.
package schemastore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// formatDir is this format's folder in the store. The number is the format's version.
const formatDir = "schemas-v1"

// The folders below formatDir. The last two are named as in the rest of the
// store, whose upkeep removes what killed processes leave in them.
const (
	answersDir = "answers"
	locksDir   = "locks"
	stagingDir = "tmp"
)

// MaxAnswer bounds an answer, in bytes. The real tools print as much for a state.
const MaxAnswer = limits.State

// maxHeader bounds the first two lines of an entry.
const maxHeader = 4096

// A Key holds all that an answer depends on. The address is part of it because
// the answer names the provider.
type Key struct {
	Scope       string
	Ref         provider.Ref
	H1          hashes.Hash
	Tool        provider.Dialect
	ToolVersion provider.Version
}

func (k Key) label() string {
	return fmt.Sprintf("%s %s %s %s %s %s", k.Ref.Addr, k.Ref.Version, k.Ref.Platform, k.H1, k.Tool, k.ToolVersion)
}

func (k Key) id() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(k.label()+"\n"+k.Scope)))
}

// A Store is the part of the store that holds answers. Any number of processes may share it.
type Store struct{ dir string }

// Open returns the answers of the store in storeDir. It creates nothing.
func Open(storeDir string) *Store { return &Store{dir: filepath.Join(storeDir, formatDir)} }

// Dir returns the folder that holds this format.
func (s *Store) Dir() string { return s.dir }

// Path returns the file of the entry with this ID.
func (s *Store) Path(id string) string { return filepath.Join(s.dir, answersDir, id) }

// Get returns an answer, or nil if there is no sound one. It records the use.
func (s *Store) Get(key Key) []byte {
	id := key.id()
	answer, err := s.read(id)
	if err != nil {
		return nil
	}
	fsx.Touch(s.Path(id))
	return answer
}

var errDamaged = errors.New("the entry is damaged")

func (s *Store) read(id string) (answer []byte, err error) {
	info, err := os.Stat(s.Path(id))
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxHeader+MaxAnswer {
		return nil, errDamaged
	}
	// Unlike limits.ReadFile, this allocates once, which halves the time of a hit.
	data, err := os.ReadFile(s.Path(id))
	if err != nil {
		return nil, err
	}
	sum, rest, _ := bytes.Cut(data, []byte("\n"))
	if string(sum) != checksum(id, rest) {
		return nil, errDamaged
	}
	_, answer, _ = bytes.Cut(rest, []byte("\n"))
	return answer, nil
}

func checksum(id string, content []byte) string {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, _ = io.WriteString(sum, id) // A hash never fails.
	_, _ = sum.Write(content)
	return fmt.Sprintf("%08x", sum.Sum32())
}

// Put keeps an answer, in place of any other with that key.
func (s *Store) Put(key Key, answer []byte) error {
	id := key.id()
	content := append([]byte(key.label()+"\n"), answer...)
	entry := append([]byte(checksum(id, content)+"\n"), content...)
	for _, dir := range []string{answersDir, stagingDir} {
		if err := os.MkdirAll(filepath.Join(s.dir, dir), 0o777); err != nil {
			return err
		}
	}
	return fsx.WriteFileVia(filepath.Join(s.dir, stagingDir), s.Path(id), entry, 0o666)
}

// Reserve waits until nobody else is working out the answer for key, and keeps
// others waiting until release is called.
func (s *Store) Reserve(ctx context.Context, key Key) (release func(), err error) {
	path := filepath.Join(s.dir, locksDir, key.id())
	unlock, err := fsx.MkdirAndLock(ctx, path)
	if err != nil {
		return nil, err
	}
	return func() { fsx.RemoveLock(path, unlock) }, nil
}
