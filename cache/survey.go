package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fileid"
	"github.com/tfdeps/tfdeps/internal/fsx"
)

// settling is how old an unsealed file must be before it is stamped: a second
// write within one tick of the file system's clock would go unseen.
const settling = 3 * time.Second

// A survey is what can be known about a folder without reading its files.
type survey struct {
	name    string // of its stamp
	changed string // a digest of the change times
	files   []surveyedFile
	size    int64
	settled bool // no file is newer than settling
	born    bool // every file has a birth time
}

type surveyedFile struct {
	path     string
	modified time.Time
}

func surveyFolder(dir string) (survey, error) {
	v := survey{settled: true, born: true}
	name, changed := sha256.New(), sha256.New()
	settledAt := time.Now().Add(-settling)
	err := fsx.Walk(dir, func(rel string, d fs.DirEntry) error {
		if d.IsDir() {
			return nil
		}
		path := filepath.Join(dir, rel)
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", path)
		}
		id, err := fileid.Of(path)
		if err != nil {
			return err
		}
		// This line is part of the store's format: it decides where a stamp is filed.
		fmt.Fprintf(name, "%q %d %o %s %d %d %s\n",
			rel, info.Size(), uint32(info.Mode()), instant(info.ModTime()), id.Volume, id.Index, instant(id.Born))
		fmt.Fprintln(changed, instant(id.Changed))
		v.settled = v.settled && id.Changed.Before(settledAt) && info.ModTime().Before(settledAt)
		v.born = v.born && !id.Born.IsZero()
		v.files = append(v.files, surveyedFile{path, info.ModTime()})
		v.size += info.Size()
		return nil
	})
	v.name = hex.EncodeToString(name.Sum(nil))
	v.changed = hex.EncodeToString(changed.Sum(nil))
	return v, err
}

func instant(t time.Time) string { return fmt.Sprintf("%d.%d", t.Unix(), t.Nanosecond()) }

// sealedFor reports whether every file has this package's fixed time. Archivers
// and some file systems drop its fraction.
func (v survey) sealedFor(h1 hashes.Hash) bool {
	seal := sealTime(h1).Unix()
	return !slices.ContainsFunc(v.files, func(f surveyedFile) bool { return f.modified.Unix() != seal })
}
