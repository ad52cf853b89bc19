package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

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
	return s.writeFile(filepath.Join(s.recordDir(e.Key), digestName(e.Origin, string(e.Digests.ZH))+".json"), data)
}

// readRecords returns the newest first: that is what a source last offered.
func readRecords(dir string) []*provider.CacheEntry {
	files, _ := os.ReadDir(dir)
	slices.SortStableFunc(files, func(a, b fs.DirEntry) int { return modTime(b).Compare(modTime(a)) })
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

// modTime returns the zero time for a file that has gone.
func modTime(f fs.DirEntry) time.Time {
	info, err := f.Info()
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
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
