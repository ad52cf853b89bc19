// Package records keeps the files that say what is installed in a data
// directory's modules folder.
//
// Start with [Open]. The real tools share modules.json, which has a [Record] for
// each call. Beside it tfdeps keeps a [Receipt] for each package that it installed,
// and the lock file by which its runs take turns. A call's key is the names of the
// calls from the root module down to it, joined by dots.
package records

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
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
	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/provider"
)

// receiptsName starts with a dot, as no key does.
const receiptsName = ".tfdeps-receipts.json"

// A Receipt notes the hash that a folder had when it was installed. It tells an
// edited folder from one that holds another release, and is never taken as proof
// of a folder's content.
type Receipt struct {
	// For is a digest of the record's source and version.
	For  modstore.Name `json:"for"`
	Hash hashes.Hash   `json:"hash"`
	// Names has a short digest of each file's name, which tells the files that were added since.
	Names string `json:"names,omitempty"`
}

const nameDigestSize = 6

func nameDigest(name string) string {
	sum := sha256.Sum256([]byte(name))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:nameDigestSize]
}

// Lists returns a test of whether the package had a file of some name.
func (r Receipt) Lists() func(name string) bool {
	listed := map[string]bool{}
	for digest := range slices.Chunk([]byte(r.Names), nameDigestSize) {
		listed[string(digest)] = true
	}
	return func(name string) bool { return listed[nameDigest(name)] }
}

// Digest stands for the record's source and version, and reveals neither.
func (r Record) Digest() modstore.Name { return modstore.NewName("", r.Source, r.Version) }

// A Ledger holds the records and receipts of one folder, and this run's changes to them.
type Ledger struct {
	// Dir is the absolute folder that holds modules.json and the packages.
	Dir     string
	dialect provider.Dialect
	// Found holds the records from before this run's first remote call, by key.
	Found map[string]Record

	mu          sync.Mutex
	changes     map[string]change
	written     []byte             // modules.json as it is on disk, or nil
	receipts    map[string]Receipt // nil until first needed
	newReceipts bool

	withdrawals int               // how often Withdraw has written modules.json
	remaining   map[string]Record // what it last left there
}

// A change is a call's new record. The zero change withdraws the old one.
type change struct {
	Record
	afresh bool
}

// Open reads the modules.json in dir, if there is one.
func Open(dir string, dialect provider.Dialect) (*Ledger, error) {
	l := &Ledger{Dir: dir, dialect: dialect, changes: map[string]change{}}
	return l, l.Read()
}

// Read reads modules.json. It may be called again for as long as nothing uses Found.
func (l *Ledger) Read() error {
	found, data, err := readManifest(filepath.Join(l.Dir, manifestName), l.dialect)
	if err == nil {
		l.Found, l.written = found, data
	}
	return err
}

// Set records a call. If it was installed afresh or has a new source, the old
// records of its descendants no longer apply.
func (l *Ledger) Set(rec Record, afresh bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.changes[rec.Key] = change{rec, afresh}
}

// Withdraw takes a record off the disk before its folder gets another package,
// so that a kill cannot leave the old record vouching for the new content.
//
// To rewrite the file for each of thousands of calls would take quadratic time.
// So after [singleWithdrawals] it takes off every record that this run has not
// yet confirmed. [Ledger.Save] puts back those that still apply, and a kill before
// then only causes their modules to be installed again.
func (l *Ledger) Withdraw(key string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.changes[key] = change{}
	if _, onDisk := l.remaining[key]; l.remaining != nil && !onDisk {
		return nil
	}
	records := l.records()
	l.withdrawals++
	if l.withdrawals > singleWithdrawals {
		maps.DeleteFunc(records, func(key string, _ Record) bool { return l.changes[key].Key == "" })
	}
	if err := l.writeManifest(records); err != nil {
		return err
	}
	l.remaining = records
	return nil
}

// singleWithdrawals is how many records a run takes off the disk one at a time.
const singleWithdrawals = 16

// records returns what was found, with the changes applied.
func (l *Ledger) records() map[string]Record {
	records := map[string]Record{}
	for key, rec := range l.Found {
		if _, changed := l.changes[key]; !changed && !l.outdated(key) {
			records[key] = rec
		}
	}
	for key, c := range l.changes {
		if c.Key != "" {
			records[key] = c.Record
		}
	}
	return records
}

// outdated reports whether a call above key has been replaced.
func (l *Ledger) outdated(key string) bool {
	for i, r := range key {
		if r != '.' {
			continue
		}
		above := key[:i]
		c, changed := l.changes[above]
		if changed && (c.afresh || c.Source != l.Found[above].Source) {
			return true
		}
	}
	return false
}

// Receipt returns a call's receipt, or the zero one.
func (l *Ledger) Receipt(key string) Receipt {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.readReceipts()
	return l.receipts[key]
}

// SetReceipt notes that the folder of rec holds this package.
func (l *Ledger) SetReceipt(rec Record, tree *modstore.Tree) {
	var names strings.Builder
	for _, name := range tree.Files() {
		names.WriteString(nameDigest(name))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.readReceipts()
	receipt := Receipt{For: rec.Digest(), Hash: tree.Hash, Names: names.String()}
	if l.receipts[rec.Key] != receipt {
		l.receipts[rec.Key] = receipt
		l.newReceipts = true
	}
}

// readReceipts takes a missing or damaged file for an empty one.
func (l *Ledger) readReceipts() {
	if l.receipts != nil {
		return
	}
	data, _ := limits.ReadFile(filepath.Join(l.Dir, receiptsName), limits.ConfigFile)
	if limits.CheckJSON(data, limits.JSONItems) != nil || json.Unmarshal(data, &l.receipts) != nil || l.receipts == nil {
		l.receipts = map[string]Receipt{}
	}
}

// Save writes whatever has changed.
func (l *Ledger) Save() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remaining = nil
	if err := l.writeManifest(l.records()); err != nil || !l.newReceipts {
		return err
	}
	data, err := json.Marshal(l.receipts)
	if err != nil {
		return err
	}
	return fsx.WriteFileUnflushed(filepath.Join(l.Dir, receiptsName), data, 0o666)
}

// writeManifest does not flush: an empty file reads as no records.
func (l *Ledger) writeManifest(records map[string]Record) error {
	if len(records) == 0 && l.written == nil {
		return nil
	}
	data, err := formatManifest(records)
	if err != nil || bytes.Equal(data, l.written) {
		return err
	}
	if err := os.MkdirAll(l.Dir, 0o777); err != nil {
		return err
	}
	// The real tools refuse to plan unless a record has its whole address, secret keys included.
	mode := os.FileMode(0o666)
	if modaddr.HasSecretKey(string(data)) {
		mode = 0o600
	}
	if err := fsx.WriteFileUnflushed(filepath.Join(l.Dir, manifestName), data, mode); err != nil {
		return err
	}
	l.written = data
	return nil
}
