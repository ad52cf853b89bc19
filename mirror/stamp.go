package mirror

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

// clockTick is the resolution of file times. A second change within one tick
// could leave a stamp as it was.
const clockTick = 20 * time.Millisecond

// A stamp differs once a file has been written or replaced. Where the system has
// a change time, setting the modification time back does not hide that.
type stamp struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Changed  int64  `json:"changed"`
	Inode    uint64 `json:"inode"`
}

func stampOf(info fs.FileInfo) stamp {
	s := stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	s.Changed, s.Inode = identity(info)
	return s
}

// A measurement is the hashes of a zip, computed while it had a stamp.
type measurement struct {
	Stamp   stamp            `json:"stamp"`
	Digests provider.Digests `json:"digests"`
}

// describes reports whether the file is still the one that was measured.
func (m measurement) describes(path string) bool {
	info, err := os.Stat(path)
	return err == nil && m.Digests.ZH != "" && stampOf(info) == m.Stamp
}

// measure computes the zh of a zip. Its other hashes come from the first of known
// that has that zh. Failing that, the zip's h1 is computed if inflate is set.
func measure(ctx context.Context, path string, inflate bool, known ...provider.Digests) (measurement, error) {
	for range 3 {
		info, err := os.Stat(path)
		if err != nil {
			return measurement{}, err
		}
		if info.Size() > limits.Archive {
			return measurement{}, limits.TooLarge(path, limits.Archive)
		}
		m := measurement{Stamp: stampOf(info)}
		if age := time.Since(time.Unix(0, m.Stamp.Changed)); age >= 0 {
			time.Sleep(clockTick - age)
		}
		if m.Digests, err = digest(ctx, path, inflate, known); err != nil || m.describes(path) {
			return m, err
		}
	}
	return measurement{}, fmt.Errorf("%s keeps changing while it is read; try again when nothing is writing it", path)
}

func digest(ctx context.Context, path string, inflate bool, known []provider.Digests) (d provider.Digests, err error) {
	if d.ZH, err = hashes.Archive(ctx, path); err != nil {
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

// measurements is the digests file, by the names of the zips. It only saves
// time, so one that cannot be understood counts as empty.
type measurements struct {
	Format int                    `json:"format"`
	Files  map[string]measurement `json:"files"`
}

const measurementsFormat = 1

func (f folder) measurements() map[string]measurement {
	m, err := readJSON[measurements](f.join(digestsName))
	if err != nil || m.Format != measurementsFormat || m.Files == nil {
		return map[string]measurement{}
	}
	return m.Files
}

func (f folder) saveMeasurements(files map[string]measurement) error {
	if len(files) == 0 {
		return f.remove(digestsName)
	}
	return f.write(digestsName, encode(measurements{measurementsFormat, files}))
}
