package compare

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// scratch holds what is made once for all tests.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "tfdeps-compare"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

var build = sync.OnceValues(func() (string, error) {
	// The test cache sees only what this process reads, so list the sources.
	top := filepath.Join("..", "..")
	err := filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && path != top && strings.HasPrefix(d.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
	if err != nil {
		return "", err
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", scratch+string(filepath.Separator), "./cmd/tfdeps")
	cmd.Dir = top
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the command: %w\n%s", err, out)
	}
	return exec.LookPath(filepath.Join(scratch, "tfdeps"))
})

// files are contents by slash-separated name.
type files = map[string]string

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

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

// put writes files below dir. Those named like a provider's binary are executable.
func put(t *testing.T, dir string, content files) {
	t.Helper()
	for name, text := range content {
		path, mode := filepath.Join(dir, name), fs.FileMode(0o644)
		if strings.HasPrefix(filepath.Base(name), "terraform-provider-") {
			mode = 0o755
		}
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(text), mode))
	}
}

// read returns a file's content, or "" if there is no such file.
func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if !os.IsNotExist(err) {
		check(t, err)
	}
	return string(data)
}

// tree returns the files below dir whose names end in one of the suffixes, or
// with none all but lock files. It follows links, since a slot may be one.
func tree(t *testing.T, dir string, suffixes ...string) files {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if !os.IsNotExist(err) {
		check(t, err)
	}
	found := files{}
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		info, err := os.Stat(path)
		check(t, err)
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
	check(t, err)
	return info.Mode()&fs.ModeSymlink != 0
}
