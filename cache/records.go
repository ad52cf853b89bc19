package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// A record is a provider.CacheEntry as JSON: one for each archive and origin, in
// a folder for its scope and package. One that cannot be read is a miss, so
// records need no flushing.

// digestName turns any strings into one file name.
func digestName(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil)[:20])
}

func keyName(key provider.CacheKey) string {
	return digestName(key.Scope, key.Ref.Addr.String(), key.Ref.Version.String(), key.Ref.Platform.String())
}

func (s *Store) recordDir(key provider.CacheKey) string { return s.path(recordsDir, keyName(key)) }

func (s *Store) writeRecord(e provider.CacheEntry) error {
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	dir := s.recordDir(e.Key)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	name := digestName(e.Origin, string(e.Digests.ZH)) + ".json"
	return fsx.WriteFileUnflushed(filepath.Join(dir, name), data, 0o644)
}

func readRecords(dir string) []*provider.CacheEntry {
	files, _ := os.ReadDir(dir)
	var entries []*provider.CacheEntry
	for _, f := range files {
		if filepath.Ext(f.Name()) != ".json" {
			continue
		}
		data, err := limits.ReadFile(filepath.Join(dir, f.Name()), limits.Reply)
		e := new(provider.CacheEntry)
		if err == nil && json.Unmarshal(data, e) == nil && e.Digests.H1 != "" {
			entries = append(entries, e)
		}
	}
	return entries
}

// recordDirs returns the folder of every package that has records.
func (s *Store) recordDirs() []string {
	names, _ := os.ReadDir(s.path(recordsDir))
	dirs := make([]string, len(names))
	for i, name := range names {
		dirs[i] = s.path(recordsDir, name.Name())
	}
	return dirs
}
