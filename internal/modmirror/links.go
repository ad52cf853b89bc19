package modmirror

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/text"
)

// RestoreLinks makes the links of a mirror's zip that was unpacked in dir as an ordinary archive,
// as it is when a server offers it by the registry protocol. The package then has its origin's hash.
// The caller must still remove the links that lead out of dir.
//
// Anyone can write such a zip. So a link must lead to the content that other programs unpack in its place.
func RestoreLinks(z *zip.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	copies := map[string][sha256.Size]byte{}
	for _, f := range z.File {
		target, isLink := strings.CutPrefix(f.Comment, linkComment)
		if !isLink {
			continue
		}
		// Only a file is replaced, so no link can come to lie on the way to another.
		name := filepath.Clean(filepath.FromSlash("./" + f.Name))
		if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
			continue
		}
		sum, err := sumFile(root, name)
		if err == nil {
			err = root.Remove(name)
		}
		if err == nil {
			err = makeLink(target, filepath.Join(dir, name))
		}
		if err != nil {
			return text.EscapeNames(err)
		}
		if sum != sha256.Sum256([]byte(target)) {
			copies[name] = sum
		}
	}
	return checkCopies(root, copies)
}

// checkCopies compares what each link leads to with the sum of the file that it has replaced.
func checkCopies(root *os.Root, copies map[string][sha256.Size]byte) error {
	for name, want := range copies {
		if info, err := root.Lstat(name); err == nil && info.Mode().Type() != fs.ModeSymlink {
			continue // This system makes no links.
		}
		if got, err := sumFile(root, name); err != nil || got != want {
			return fmt.Errorf("the entry %.200q is marked as a link to a file with other content; "+
				"ask whoever made the archive for a sound one", name)
		}
	}
	return nil
}

func sumFile(root *os.Root, name string) (sum [sha256.Size]byte, err error) {
	f, err := root.Open(name)
	if err != nil {
		return sum, err
	}
	defer f.Close()
	return sumOf(f)
}

func sumOf(content io.Reader) ([sha256.Size]byte, error) {
	h := sha256.New()
	_, err := io.Copy(h, content)
	return [sha256.Size]byte(h.Sum(nil)), err
}
