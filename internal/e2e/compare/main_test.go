package compare

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfdeps/tfdeps/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// files are contents by slash-separated name.
type files = map[string]string

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(text, s) {
			t.Errorf("%q is in:\n%s", s, text)
		}
	}
}

// read returns a file's content, or "" if there is no such file.
func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if !os.IsNotExist(err) {
		e2e.Check(t, err)
	}
	return string(data)
}

// tree returns the files below dir whose names end in one of the suffixes, or
// with none all but lock files. It follows links, since a slot may be one.
func tree(t *testing.T, dir string, suffixes ...string) files {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if !os.IsNotExist(err) {
		e2e.Check(t, err)
	}
	found := files{}
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		info, err := os.Stat(path)
		e2e.Check(t, err)
		if info.IsDir() {
			for name, text := range tree(t, path, suffixes...) {
				found[e.Name()+"/"+name] = text
			}
			continue
		}
		wanted := len(suffixes) == 0 && filepath.Ext(path) != ".lock"
		for _, suffix := range suffixes {
			wanted = wanted || strings.HasSuffix(path, suffix)
		}
		if wanted {
			found[e.Name()] = read(t, path)
		}
	}
	return found
}

func isLink(t *testing.T, path string) bool {
	t.Helper()
	info, err := os.Lstat(path)
	e2e.Check(t, err)
	return info.Mode()&fs.ModeSymlink != 0
}
