package layout

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fileid"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// clockTick is the resolution of file times. A second change within one tick
// could leave a stamp as it was.
const clockTick = 20 * time.Millisecond

// A Measurement is the hashes of a zip, computed while it had a stamp.
type Measurement struct {
	Stamp   fileid.Stamp     `json:"stamp"`
	Digests provider.Digests `json:"digests"`
}

// Describes reports whether the file is still the one that was measured.
func (m Measurement) Describes(path string) bool {
	info, err := os.Stat(path)
	return err == nil && m.Digests.ZH != "" && fileid.StampOf(info) == m.Stamp
}

// Measure computes the zh of a zip. Its other hashes come from the first of known
// that has that zh. Failing that, the zip's h1 is computed if inflate is set.
func Measure(ctx context.Context, path string, inflate bool, known ...provider.Digests) (Measurement, error) {
	for range 3 {
		info, err := os.Stat(path)
		if err != nil {
			return Measurement{}, err
		}
		if info.Size() > limits.Archive {
			return Measurement{}, limits.TooLarge(path, limits.Archive)
		}
		m := Measurement{Stamp: fileid.StampOf(info)}
		if age := time.Since(time.Unix(0, m.Stamp.Changed)); age >= 0 {
			time.Sleep(clockTick - age)
		}
		m.Digests, err = Digest(ctx, path, inflate, known)
		if err != nil || m.Describes(path) {
			return m, err
		}
	}
	return Measurement{}, fmt.Errorf("%s keeps changing while it is read; try again when nothing is writing it", path)
}

// Digest is like [Measure], but does not watch for changes to the file. With an
// error it still returns the zh, if it got that far.
func Digest(ctx context.Context, path string, inflate bool, known []provider.Digests) (provider.Digests, error) {
	zh, err := hashes.Archive(ctx, path)
	d := provider.Digests{ZH: zh}
	if err != nil {
		return d, err
	}
	for _, k := range known {
		if k.ZH == d.ZH && k.ZipH1 != "" {
			return k, nil
		}
	}
	if inflate {
		d.ZipH1, err = hashes.Zip(ctx, path)
	}
	return d, err
}

// digestsFile is the content of the digests file, by the names of the zips.
// It only saves time, so one that cannot be understood counts as empty.
type digestsFile struct {
	Format int                    `json:"format"`
	Files  map[string]Measurement `json:"files"`
}

const digestsFormat = 1

// Measurements returns what is saved about the zips, by their names.
func (f Folder) Measurements() map[string]Measurement {
	m, err := readJSON[digestsFile](f.Join(digestsName))
	if err != nil || m.Format != digestsFormat || m.Files == nil {
		return map[string]Measurement{}
	}
	return m.Files
}

// SaveMeasurements replaces what is saved about the zips.
func (f Folder) SaveMeasurements(files map[string]Measurement) error {
	if len(files) == 0 {
		return f.Remove(digestsName)
	}
	return f.Write(digestsName, Encode(digestsFile{digestsFormat, files}))
}
