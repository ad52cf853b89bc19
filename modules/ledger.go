package modules

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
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
	dir     string
	dialect provider.Dialect
	// found holds the records from before this run's first remote call.
	found map[string]record

	mu          sync.Mutex
	changes     map[string]change
	written     []byte             // modules.json as it is on disk, or nil
	receipts    map[string]receipt // nil until first needed
	newReceipts bool
}

// A change is a call's new record. The zero change withdraws the old one.
type change struct {
	record
	afresh bool
}

func openLedger(dir string, dialect provider.Dialect) (*ledger, error) {
	l := &ledger{dir: dir, dialect: dialect, changes: map[string]change{}}
	return l, l.read()
}

// read may be called again for as long as nothing uses found.
func (l *ledger) read() error {
	found, data, err := readManifest(filepath.Join(l.dir, manifestName), l.dialect)
	if err == nil {
		l.found, l.written = found, data
	}
	return err
}

// set records a call. If it was installed afresh or has a new source, the old
// records of its descendants no longer apply.
func (l *ledger) set(rec record, afresh bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.changes[rec.Key] = change{rec, afresh}
}

// withdraw takes a record off the disk before its folder gets another package,
// so that a kill cannot leave the old record vouching for the new content.
func (l *ledger) withdraw(key string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.changes[key] = change{}
	return l.writeManifest()
}

// records returns what was found, with the changes applied.
func (l *ledger) records() map[string]record {
	records := map[string]record{}
	for key, rec := range l.found {
		if _, changed := l.changes[key]; !changed && !l.outdated(key) {
			records[key] = rec
		}
	}
	for key, c := range l.changes {
		if c.Key != "" {
			records[key] = c.record
		}
	}
	return records
}

// outdated reports whether a call above key has been replaced.
func (l *ledger) outdated(key string) bool {
	for i, r := range key {
		if r != '.' {
			continue
		}
		if c, changed := l.changes[key[:i]]; changed && (c.afresh || c.Source != l.found[key[:i]].Source) {
			return true
		}
	}
	return false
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
	records := l.records()
	if len(records) == 0 && l.written == nil {
		return nil
	}
	data, err := formatManifest(records)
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
