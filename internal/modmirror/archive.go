package modmirror

import (
	"archive/zip"
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/h1"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/modstore"
	"github.com/tfdeps/tfdeps/internal/zipx"
)

// A package is kept as a plain zip, with an entry for each folder. The real tools make no
// links when they unpack one. So a link is stored as a file with the content that it leads
// to, if that is a file's, and the entry's comment has the link's target for us.
const linkComment = "link:"

// smallFile is the size below which a file is not compressed. Inflating one costs more than it saves.
const smallFile = 4 << 10

// pack writes a tree to a new file, and returns the name and size that the zip has in a mirror.
// The same files give the same bytes.
func pack(ctx context.Context, tree *modstore.Tree, file string) (name string, size int64, err error) {
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", 0, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	sum := sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(f, sum), 64<<10)
	p := packer{zip: zip.NewWriter(buffered), dir: tree.Dir, roomForCopies: limits.Unpacked - tree.Size}
	err = tree.Walk(func(name string, mode fs.FileMode, target string) error {
		return errors.Join(ctx.Err(), p.add(name, mode, target))
	})
	if err := errors.Join(err, p.zip.Close(), buffered.Flush(), f.Sync()); err != nil {
		return "", 0, err
	}
	size, err = f.Seek(0, io.SeekCurrent)
	if size > limits.Archive {
		return "", 0, limits.TooLarge("the package's zip", limits.Archive)
	}
	return fmt.Sprintf("%x.zip", sum.Sum(nil)), size, err
}

type packer struct {
	zip *zip.Writer
	dir string
	// roomForCopies is how many more bytes may be stored in the place of links.
	roomForCopies int64
}

func (p *packer) add(name string, mode fs.FileMode, target string) error {
	header := &zip.FileHeader{Name: name, Modified: time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)}
	if mode.IsDir() {
		header.Name += "/"
		header.SetMode(fs.ModeDir | 0o755)
		_, err := p.zip.CreateHeader(header)
		return err
	}
	header.SetMode(0o644)
	file := filepath.Join(p.dir, filepath.FromSlash(name))
	info, err := os.Stat(file)
	if target != "" {
		header.Comment = linkComment + filepath.ToSlash(target)
		if err != nil || !info.Mode().IsRegular() || info.Size() > p.roomForCopies {
			return p.write(header, strings.NewReader(filepath.ToSlash(target)))
		}
		p.roomForCopies -= info.Size()
	}
	if err != nil {
		return err
	}
	if info.Mode()&0o100 != 0 {
		header.SetMode(0o755)
	}
	if info.Size() >= smallFile {
		header.Method = zip.Deflate
	}
	content, err := limits.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	return p.write(header, content)
}

func (p *packer) write(header *zip.FileHeader, content io.Reader) error {
	w, err := p.zip.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(w, content)
	}
	return err
}

// checkArchive compares a zip's bytes with its entry.
func checkArchive(e Entry, content io.Reader) error {
	sum := sha256.New()
	size, err := io.Copy(sum, io.LimitReader(content, e.Size+1))
	if err == nil && (size != e.Size || fmt.Sprintf("%x.zip", sum.Sum(nil)) != e.Archive) {
		return fmt.Errorf("%w: it is not the archive that was put in the mirror", ErrDamaged)
	}
	return err
}

// withArchive calls use with an entry's zip, if that has the right bytes and only usable names.
func withArchive(e Entry, file string, use func(*zip.Reader) error) error {
	f, err := limits.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := checkArchive(e, f); err != nil {
		return err
	}
	z, err := zipx.Open(f)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if err := checkNames(z); err != nil {
		return err
	}
	return use(z)
}

// checkNames wants each entry to be in a folder that an earlier entry makes. Since unpacking
// only creates new names, nothing can then be written through a link.
func checkNames(z *zip.Reader) error {
	folders := map[string]bool{".": true}
	for _, f := range z.File {
		name, isFolder := strings.CutSuffix(f.Name, "/")
		_, err := filepath.Localize(strings.ToValidUTF8(name, "_")) // A package's names need not be UTF-8.
		isGits := strings.EqualFold(path.Base(name), ".git")
		if err != nil || isGits || !folders[path.Dir(name)] || strings.Count(name, "/") > limits.PathDepth {
			return fmt.Errorf("%w: it has an entry named %.200q", ErrDamaged, f.Name)
		}
		folders[name] = isFolder
	}
	return nil
}

// hashArchive returns the hash that a zip's package has once it is unpacked.
func hashArchive(ctx context.Context, z *zip.Reader) (hashes.Hash, error) {
	var files []h1.File
	for _, f := range z.File {
		if strings.HasSuffix(f.Name, "/") {
			continue
		}
		sum, err := sumEntry(f)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return "", err
		}
		files = append(files, h1.File{Name: f.Name, Sum: sum})
	}
	return hashes.Hash(h1.Of(files)), nil
}

func sumEntry(f *zip.File) (sum [sha256.Size]byte, err error) {
	if target, isLink := strings.CutPrefix(f.Comment, linkComment); isLink {
		return sha256.Sum256([]byte(target)), nil
	}
	content, err := f.Open()
	if err != nil {
		return sum, err
	}
	defer content.Close()
	return sumOf(content)
}

// unpack creates dir with the package in an entry's zip, and checks both against the entry.
func unpack(ctx context.Context, e Entry, file, dir string) (*modstore.Tree, error) {
	if err := withArchive(e, file, func(z *zip.Reader) error { return extract(ctx, z, dir) }); err != nil {
		return nil, err
	}
	tree, leftOut, err := modstore.Prune(ctx, dir)
	if err == nil && (tree.Hash != e.Hash || len(leftOut) > 0) {
		return nil, ErrOtherHash
	}
	return tree, err
}

// extract creates dir with the files of a zip whose names have been checked.
func extract(ctx context.Context, z *zip.Reader, dir string) error {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	buffer := make([]byte, 32<<10)
	for _, f := range z.File {
		to := filepath.Join(dir, filepath.FromSlash(f.Name))
		target, isLink := strings.CutPrefix(f.Comment, linkComment)
		var err error
		switch {
		case strings.HasSuffix(f.Name, "/"):
			err = os.Mkdir(to, 0o777)
		case isLink:
			err = makeLink(target, to)
		default:
			err = extractFile(f, to, buffer)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func makeLink(target, to string) error {
	err := os.Symlink(filepath.FromSlash(target), to)
	if err != nil && runtime.GOOS == "windows" { // Git does the same without the privilege.
		return createFile(to, 0o666, strings.NewReader(target), nil)
	}
	return err
}

func extractFile(f *zip.File, to string, buffer []byte) error {
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	mode := fs.FileMode(0o666)
	if f.Mode()&0o100 != 0 {
		mode = 0o777
	}
	return createFile(to, mode, content, buffer)
}

func createFile(name string, mode fs.FileMode, content io.Reader, buffer []byte) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{f}, content, buffer) // A file would bring a buffer of its own.
	return errors.Join(err, f.Close())
}
