// Package unzip unpacks zip archives safely, inflating each once and hashing it
// as it is written.
//
// No entry is written outside its folder or over another whose name the file system
// takes for the same. A link becomes a file that holds its target's name. Files get
// the rights that the zip gives their owner, for everyone whom the umask allows.
// Of repeated names the last wins.
// An empty archive is an error, and so is one past the bounds in package limits.
package unzip

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/h1"
	"github.com/tfdeps/tfdeps/internal/inflate"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/zipx"
	"github.com/tfdeps/tfdeps/provider"
)

// Extract unpacks the zipFile of a module into dir, which it creates.
func Extract(ctx context.Context, zipFile, dir string) error {
	scratch, release, err := fsx.Stage(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer release()
	u := unpacker{pump: newPump(), dir: dir, scratch: scratch}
	_, err = u.runFile(ctx, zipFile)
	return err
}

// Digests returns the two h1 hashes of zipFile, and writes nothing.
func Digests(ctx context.Context, zipFile string) (provider.Digests, error) {
	u := unpacker{pump: newPump()}
	return u.runFile(ctx, zipFile)
}

// Received describes an archive that [Receive] accepted.
type Received struct {
	Digests provider.Digests
	// Archive is the zip file, and Dir the unpacked package or "".
	Archive, Dir string
}

// A Mode says how much [Receive] does with an archive.
type Mode int

// Each mode does more than the one before.
const (
	Save   Mode = iota // save the archive and compute its zh
	Hash               // also compute both h1 hashes
	Unpack             // also write its files
)

// Receive saves the zip that r delivers below the empty folder stage, and
// starts to inflate it meanwhile. Once all of it has arrived, check may refuse
// it by its zh hash. The caller removes stage, whatever the outcome.
func Receive(
	ctx context.Context, r io.Reader, stage string, mode Mode, check func(zh hashes.Hash) error,
) (_ *Received, err error) {
	got := &Received{Archive: filepath.Join(stage, "archive")}
	f, err := os.OpenFile(got.Archive, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()

	u := unpacker{pump: newPump()}
	if mode == Unpack {
		got.Dir = filepath.Join(stage, "package")
		u.dir, u.scratch = got.Dir, stage
	}
	spool := newSpool(f)
	ahead := newReadAhead(spool, u.pump, u.scratch)
	aheadCtx, stop := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if mode != Save {
			ahead.run(aheadCtx)
		}
	}()
	defer func() { stop(); <-done }()

	zh, err := spool.fill(ctx, r)
	if err != nil {
		return nil, err
	}
	got.Digests.ZH = zh
	if err := check(zh); err != nil || mode == Save {
		return got, err
	}
	entries, err := u.readIndex(f)
	if err != nil {
		return nil, err
	}
	ahead.budget.Store(declaredSize(entries))
	<-done
	u.guesses = ahead.guesses
	if got.Digests, err = u.run(ctx, entries); err != nil {
		return nil, err
	}
	got.Digests.ZH = zh
	return got, nil
}

type entry struct {
	*zip.File
	clean string
	isDir bool
}

func (u *unpacker) readIndex(f *os.File) ([]entry, error) {
	z, err := zipx.Open(f)
	if err != nil {
		return nil, fmt.Errorf("reading the archive: %w", err)
	}
	z.RegisterDecompressor(zip.Deflate, inflate.NewPool())
	if len(z.File) == 0 {
		return nil, errors.New("the archive is empty")
	}
	names := Names{Scratch: u.scratch}
	entries := make([]entry, len(z.File))
	for i, f := range z.File {
		entries[i] = entry{File: f, isDir: f.Mode().IsDir()}
		if entries[i].clean, err = names.Add(f.Name, entries[i].isDir); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func declaredSize(entries []entry) (total int64) {
	for _, e := range entries {
		total += int64(e.UncompressedSize64)
	}
	return total
}

type unpacker struct {
	pump    *pump
	dir     string // empty to hash only
	scratch string // on the file system of dir
	guesses map[int64]guess
}

func (u *unpacker) runFile(ctx context.Context, zipFile string) (provider.Digests, error) {
	f, err := limits.Open(zipFile)
	if err != nil {
		return provider.Digests{}, err
	}
	defer f.Close()
	entries, err := u.readIndex(f)
	if err != nil {
		return provider.Digests{}, err
	}
	return u.run(ctx, entries)
}

func (u *unpacker) run(ctx context.Context, entries []entry) (provider.Digests, error) {
	sums := make([][sha256.Size]byte, len(entries))
	for i, e := range entries {
		c, err := u.read(ctx, i, e)
		if err == nil && u.dir != "" {
			err = u.place(e, c)
		}
		if err != nil {
			return provider.Digests{}, fmt.Errorf("unpacking %q: %w", e.Name, err)
		}
		sums[i] = c.sum
	}
	return digests(entries, sums), nil
}

func (u *unpacker) read(ctx context.Context, i int, e entry) (content, error) {
	offset, err := e.DataOffset()
	if err != nil {
		return content{}, err
	}
	if g, ok := u.guesses[offset]; ok && !e.isDir && g.agrees(e.File) {
		delete(u.guesses, offset) // its file can be moved only once
		return g.content, nil
	}
	r, err := e.Open()
	if err != nil {
		return content{}, err
	}
	defer r.Close()
	file := ""
	if u.dir != "" && !e.isDir {
		file = filepath.Join(u.scratch, "entry"+strconv.Itoa(i))
	}
	return u.pump.run(ctx, r, file)
}

func (u *unpacker) place(e entry, c content) error {
	path := filepath.Join(u.dir, filepath.FromSlash(e.clean))
	if e.isDir {
		return os.MkdirAll(path, 0o777)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	umask, err := fsx.UmaskOf(c.file)
	if err != nil {
		return err
	}
	if err := os.Chmod(c.file, umask.Mode(e.Mode())); err != nil {
		return err
	}
	return fsx.Rename(c.file, path)
}

// digests returns the h1 of the files and that of the entries as stored.
func digests(entries []entry, sums [][sha256.Size]byte) provider.Digests {
	// Where a name is repeated, the content of its last entry counts.
	unpackedSums := map[string][sha256.Size]byte{}
	storedSums := map[string][sha256.Size]byte{}
	for i, e := range entries {
		storedSums[e.Name] = sums[i]
		if !e.isDir {
			unpackedSums[e.clean] = sums[i]
		}
	}
	var unpacked, stored []h1.File
	for name, sum := range unpackedSums {
		unpacked = append(unpacked, h1.File{Name: name, Sum: sum})
	}
	for _, e := range entries {
		stored = append(stored, h1.File{Name: e.Name, Sum: storedSums[e.Name]})
	}
	return provider.Digests{H1: hashes.Hash(h1.Of(unpacked)), ZipH1: hashes.Hash(h1.Of(stored))}
}
