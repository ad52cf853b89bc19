package paths

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestEvalLinks(t *testing.T) {
	base, err := filepath.EvalSymlinks(t.TempDir())
	err = errors.Join(err, os.MkdirAll(filepath.Join(base, "a", "b"), 0o777))
	links := map[string]string{
		"rel": "a/b", "a/up": "..", "a/via": "../rel/..", "abs": filepath.Join(base, "a"), "loop": "loop",
	}
	for name, target := range links {
		err = errors.Join(err, os.Symlink(target, filepath.Join(base, name)))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(base)
	names := []string{".", "..", "rel", "a/up/rel", "a/via/b", "abs", "abs/b", "abs/up/rel", "loop", "missing", base}
	for _, name := range names {
		want, wantErr := filepath.EvalSymlinks(name)
		if got, err := EvalLinks(base, filepath.FromSlash(name)); got != want || (err == nil) != (wantErr == nil) {
			t.Errorf("%s: got %q, %v; want %q, %v", name, got, err, want, wantErr)
		}
	}
}
