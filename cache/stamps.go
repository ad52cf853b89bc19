package cache

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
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
// path. Changing a file changes that digest, so the stamp is no longer found and
// the folder is hashed again. A working directory of hard links has the same
// digest as the store's own copy, and shares its stamp.
type stamp struct {
	H1 hashes.Hash `json:"h1"`
	// Changed is a digest of the files' change times, which no program can set.
	// A new hard link alters them too, so sealed files do without it.
	Changed string `json:"changed,omitempty"`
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

// sealTime has an even number of seconds, which the coarsest file systems keep.
func sealTime(h1 hashes.Hash) time.Time {
	sum := sha256.Sum256([]byte(h1))
	seconds := binary.BigEndian.Uint32(sum[:]) % sealSpan &^ 1
	return time.Unix(sealEpoch+int64(seconds), int64(binary.BigEndian.Uint32(sum[4:])%1e9))
}

// HashFolder returns the h1 of any folder, as [hashes.Dir] does. It reads the
// files only if their size, mode, time or identity changed since it last did.
// That catches accidents, but not someone who can write the store.
func (s *Store) HashFolder(ctx context.Context, dir string) (hashes.Hash, error) {
	s.tidied.Do(s.tidy)
	h1, err := s.hashFolder(ctx, dir)
	if err == nil {
		s.touch(h1)
	}
	return h1, err
}

func (s *Store) hashFolder(ctx context.Context, dir string) (hashes.Hash, error) {
	before, err := surveyFolder(dir)
	if err != nil {
		return "", err
	}
	old, found := s.readStamp(before)
	sameBoot := old.Boot != "" && old.Boot == s.boot
	if found && (old.Flushed || sameBoot) {
		return old.H1, nil
	}
	h1, err := hashes.Dir(ctx, dir)
	if err != nil {
		return "", err
	}
	if after, err := surveyFolder(dir); err == nil && after.name == before.name {
		// Files from before a restart are on the disk, so flushing costs nothing.
		s.writeStamp(before, h1, found)
	}
	return h1, nil
}

// seal gives the files of a folder whose hash is known their fixed time, and a
// stamp. Where it cannot, the folder is just hashed again.
func (s *Store) seal(dir string, h1 hashes.Hash) {
	when := sealTime(h1)
	_ = fsx.Walk(dir, func(rel string, d fs.DirEntry) error {
		if d.IsDir() {
			return nil
		}
		return os.Chtimes(filepath.Join(dir, rel), when, when)
	})
	if v, err := surveyFolder(dir); err == nil {
		s.writeStamp(v, h1, false)
	}
}

func (s *Store) readStamp(v survey) (st stamp, found bool) {
	data, err := limits.ReadFile(s.path(stampsDir, v.name), limits.Settings)
	if err != nil || json.Unmarshal(data, &st) != nil {
		return st, false
	}
	return st, st.H1 != "" && (st.Changed == "" || st.Changed == v.changed)
}

// writeStamp writes none where it could not be trusted, and ignores a failure.
func (s *Store) writeStamp(v survey, h1 hashes.Hash, flush bool) {
	st := stamp{H1: h1, Boot: s.boot}
	if !v.sealedFor(h1) {
		if !v.settled {
			return
		}
		st.Changed = v.changed
	}
	// Where a restart cannot be noticed, only a flushed stamp is of any use.
	shouldLast := flush || s.boot == ""
	// A lasting stamp must not pass to an unflushed copy that reuses the inodes.
	tellsCopiesApart := v.born || st.Changed != ""
	if shouldLast && tellsCopiesApart {
		st.Flushed = flushAll(v.files)
	}
	if data, err := json.Marshal(st); err == nil {
		_ = s.writeFile(s.path(stampsDir, v.name), data)
	}
}

func flushAll(files []surveyedFile) bool {
	for _, file := range files {
		if fsx.Flush(file.path) != nil {
			return false
		}
	}
	return true
}
