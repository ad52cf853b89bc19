package modules

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/provider"
)

// receiptsName starts with a dot, as no key does.
const receiptsName = ".tfdeps-receipts.json"

// A receipt tells an edited folder from one that holds another release. It is
// never taken as proof of a folder's content.
type receipt struct {
	// For is a digest of the record's source and version.
	For  modstore.Name `json:"for"`
	Hash hashes.Hash   `json:"hash"`
}

func (r record) digest() modstore.Name { return modstore.NewName("", r.Source, r.Version) }

// A ledger holds what a data directory says about its modules.
type ledger struct {
	dir string
	// found and its sorted keys are the records as they were at the start.
	found     map[string]record
	foundKeys []string

	mu          sync.Mutex
	records     map[string]record
	written     []byte             // modules.json as it is on disk, or nil
	receipts    map[string]receipt // nil until first needed
	newReceipts bool
}

func openLedger(dir string, dialect provider.Dialect) (*ledger, error) {
	found, data, err := readManifest(filepath.Join(dir, manifestName), dialect)
	if err != nil {
		return nil, err
	}
	return &ledger{dir: dir, found: found, foundKeys: slices.Sorted(maps.Keys(found)), records: maps.Clone(found), written: data}, nil
}

// set records a call. If it was installed afresh, so will its descendants be.
func (l *ledger) set(rec record, afresh bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records[rec.Key] = rec
	if afresh {
		prefix := rec.Key + "."
		first, _ := slices.BinarySearch(l.foundKeys, prefix)
		for _, key := range l.foundKeys[first:] {
			if !strings.HasPrefix(key, prefix) {
				break
			}
			delete(l.records, key)
		}
	}
}

// withdraw takes a record off the disk before its folder gets another package,
// so that a kill cannot leave the old record vouching for the new content.
func (l *ledger) withdraw(key string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.records, key)
	return l.writeManifest()
}

func (l *ledger) receipt(key string) receipt {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.readReceipts()
	return l.receipts[key]
}

func (l *ledger) setReceipt(rec record, hash hashes.Hash) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.readReceipts()
	if r := (receipt{rec.digest(), hash}); l.receipts[rec.Key] != r {
		l.receipts[rec.Key], l.newReceipts = r, true
	}
}

// readReceipts takes a missing or damaged file for an empty one.
func (l *ledger) readReceipts() {
	if l.receipts != nil {
		return
	}
	data, _ := limits.ReadFile(filepath.Join(l.dir, receiptsName), limits.ConfigFile)
	if json.Unmarshal(data, &l.receipts) != nil || l.receipts == nil {
		l.receipts = map[string]receipt{}
	}
}

// save writes whatever has changed.
func (l *ledger) save() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.writeManifest(); err != nil || !l.newReceipts {
		return err
	}
	data, err := json.Marshal(l.receipts)
	if err != nil {
		return err
	}
	return fsx.WriteFileUnflushed(filepath.Join(l.dir, receiptsName), data, 0o644)
}

// writeManifest does not flush: an empty file reads as no records.
func (l *ledger) writeManifest() error {
	if len(l.records) == 0 && l.written == nil {
		return nil
	}
	data, err := formatManifest(l.records)
	if err != nil || bytes.Equal(data, l.written) {
		return err
	}
	if err := os.MkdirAll(l.dir, 0o777); err != nil {
		return err
	}
	if err := fsx.WriteFileUnflushed(filepath.Join(l.dir, manifestName), data, 0o644); err != nil {
		return err
	}
	l.written = data
	return nil
}
