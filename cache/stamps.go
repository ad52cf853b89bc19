package cache

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// A stamp stands in for hashing a folder. It is filed under a digest of the
// name, size, mode, time and identity of every file, and not under the folder's
// path. So any change to a file leads away from it, and a working directory of
// hard links leads to the stamp of the store's own copy.
type stamp struct {
	H1 hashes.Hash `json:"h1"`
	// Boot names the run of the operating system that saw this content. Until a
	// restart, data that was never flushed reads the same as data that was.
	Boot string `json:"boot,omitempty"`
	// Flushed says that the content was on disk before the stamp was written.
	Flushed bool `json:"flushed,omitempty"`
}

// A sealed file has a fixed old modification time, which any write disturbs.
// The time is derived from the package's hash, so that a file which inherits a
// deleted file's identity does not inherit its stamp.
const (
	sealEpoch = 978307200 // the start of 2001
	sealSpan  = 1 << 28   // seconds; eight and a half years
)

// settling is how old any other file must be before it is stamped: a second
// write within one tick of the file system's clock would go unseen.
const settling = 3 * time.Second

func sealTime(h1 hashes.Hash) time.Time {
	sum := sha256.Sum256([]byte(h1))
	return time.Unix(sealEpoch+int64(binary.BigEndian.Uint32(sum[:])%sealSpan), int64(binary.BigEndian.Uint32(sum[4:])%1e9))
}

func isSealed(t time.Time) bool { return t.Unix() >= sealEpoch && t.Unix() < sealEpoch+sealSpan }

// A survey is what can be known about a folder without reading its files.
type survey struct {
	name    string // of its stamp
	files   []string
	size    int64
	settled bool
}

func surveyFolder(dir string) (survey, error) {
	v, h := survey{settled: true}, sha256.New()
	err := fsx.Walk(dir, func(rel string, d fs.DirEntry) error {
		if d.IsDir() {
			return nil
		}
		path := filepath.Join(dir, rel)
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		id, changed, err := identify(path)
		if err != nil {
			return err
		}
		fmt.Fprintf(h, "%q %d %o %d %v", rel, info.Size(), uint32(info.Mode()), info.ModTime().UnixNano(), id)
		// A new hard link alters the change time, so sealed files do without it.
		if !isSealed(info.ModTime()) {
			fmt.Fprintf(h, " %d", changed.UnixNano())
			v.settled = v.settled && time.Since(changed) > settling && time.Since(info.ModTime()) > settling
		}
		v.files, v.size = append(v.files, path), v.size+info.Size()
		return nil
	})
	v.name = hex.EncodeToString(h.Sum(nil))
	return v, err
}

// HashFolder returns the h1 of any folder, as [hashes.Dir] does. It reads the
// files only if their size, mode, time or identity changed since it last did.
// That catches accidents, but not someone who can write the store.
func (s *Store) HashFolder(ctx context.Context, dir string) (hashes.Hash, error) {
	h1, err := s.hashFolder(ctx, dir, false)
	if err == nil {
		s.touch(h1)
	}
	return h1, err
}

// hashFolder flushes what it had to read if asked to, so that the new stamp
// outlasts a restart.
func (s *Store) hashFolder(ctx context.Context, dir string, flush bool) (hashes.Hash, error) {
	before, err := surveyFolder(dir)
	if err != nil {
		return "", err
	}
	if h1, ok := s.readStamp(before.name); ok {
		return h1, nil
	}
	h1, err := hashes.Dir(ctx, dir)
	if err != nil {
		return "", err
	}
	if after, err := surveyFolder(dir); err == nil && before.settled && after.name == before.name {
		_ = s.writeStamp(before, h1, flush) // without a stamp the folder is just hashed again
	}
	return h1, nil
}

// seal gives the files of a folder whose hash is known their fixed time, and a stamp.
func (s *Store) seal(dir string, h1 hashes.Hash) error {
	when := sealTime(h1)
	err := fsx.Walk(dir, func(rel string, d fs.DirEntry) error {
		if d.IsDir() {
			return nil
		}
		return os.Chtimes(filepath.Join(dir, rel), when, when)
	})
	if err != nil {
		return err
	}
	v, err := surveyFolder(dir)
	if err != nil || !v.settled { // a file system that does not keep times
		return err
	}
	return s.writeStamp(v, h1, false)
}

func (s *Store) readStamp(name string) (hashes.Hash, bool) {
	var st stamp
	data, err := limits.ReadFile(s.path(stampsDir, name), limits.Settings)
	if err != nil || json.Unmarshal(data, &st) != nil {
		return "", false
	}
	return st.H1, st.H1 != "" && (st.Flushed || st.Boot != "" && st.Boot == s.boot)
}

func (s *Store) writeStamp(v survey, h1 hashes.Hash, flush bool) error {
	if err := os.MkdirAll(s.path(stampsDir), 0o777); err != nil {
		return err
	}
	st := stamp{H1: h1, Boot: s.boot}
	if flush || s.boot == "" {
		st.Flushed = flushAll(v.files)
	}
	data, err := json.Marshal(st)
	if err != nil {
		return err
	}
	return fsx.WriteFileUnflushed(s.path(stampsDir, v.name), data, 0o644)
}

func flushAll(files []string) bool {
	for _, name := range files {
		f, err := os.OpenFile(name, openForFlush, 0)
		if err != nil {
			return false
		}
		err = f.Sync()
		if f.Close() != nil || err != nil {
			return false
		}
	}
	return true
}
