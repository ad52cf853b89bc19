package modules

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

func TestNewest(t *testing.T) {
	listed := []string{"0.1.0", "1.0.0+b", "1.0.0+a", "v1.2", "2.0.0", "3.0.0-rc1", "junk"}
	for _, c := range []struct {
		constraint, terraform, tofu string
		exact                       bool
	}{
		{"", "2.0.0", "2.0.0", false},
		{"~> 1", "2.0.0", "2.0.0", false},
		{"~> 1.0", "1.2.0", "1.2.0", false},
		{">=   v1, != 2", "1.2.0", "1.2.0", false},
		{"= 1.0.0", "1.0.0+b", "1.0.0+b", true},
		{"3.0.0-rc1", "3.0.0-rc1", "3.0.0-rc1", true},
		{" =3.0-rc1", "3.0.0-rc1", "3.0.0-rc1", true},
		{"v3.0.0-rc1", "", "3.0.0-rc1", true},
		{"= 3.0.0-rc1", "", "", true},
		{">= 3.0.0-rc1", "", "", false},
	} {
		for dialect, want := range map[provider.Dialect]string{provider.Terraform: c.terraform, provider.Tofu: c.tofu} {
			parsed, err := parseConstraint(c.constraint, dialect)
			if err != nil {
				t.Fatal(err)
			}
			got, invalid, err := parsed.newest(listed)
			if got != want || (want == "") != errors.Is(err, provider.ErrNotFound) || len(invalid) != 1 || parsed.exact != c.exact {
				t.Errorf("%s, %q: got %q, %q, %v, exact %t; want %q", dialect, c.constraint, got, invalid, err, parsed.exact, want)
			}
		}
	}
}

func TestCheckListing(t *testing.T) {
	file := func(size int) string { return fmt.Sprintf("100644 blob 00 %7d\ta b\x00", size) }
	for _, listing := range []string{strings.Repeat(file(1<<30), 9), strings.Repeat(file(0), limits.Entries+1)} {
		if _, err := checkListing(listing); !errors.Is(err, provider.ErrLimit) {
			t.Errorf("got %v for a tree past the limits", err)
		}
	}
	if submodules, err := checkListing(file(1) + "160000 commit 00 -\tsub\x00"); !submodules || err != nil {
		t.Errorf("got %t, %v for a tree with a submodule", submodules, err)
	}
}

func TestEvalLinks(t *testing.T) {
	base, err := filepath.EvalSymlinks(t.TempDir())
	err = errors.Join(err, os.MkdirAll(filepath.Join(base, "a", "b"), 0o777))
	for name, target := range map[string]string{"rel": "a/b", "a/up": "..", "a/via": "../rel/..", "abs": filepath.Join(base, "a"), "loop": "loop"} {
		err = errors.Join(err, os.Symlink(target, filepath.Join(base, name)))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(base)
	for _, name := range []string{".", "..", "rel", "a/up/rel", "a/via/b", "abs", "abs/b", "abs/up/rel", "loop", "missing", base} {
		want, wantErr := filepath.EvalSymlinks(name)
		if got, err := evalLinks(base, filepath.FromSlash(name)); got != want || (err == nil) != (wantErr == nil) {
			t.Errorf("%s: got %q, %v; want %q, %v", name, got, err, want, wantErr)
		}
	}
}

func FuzzManifest(f *testing.F) {
	for _, seed := range []string{
		"", "null", "\ufeff{}\r\n", `{"Modules":[null,{"Key":"a"},{"Key":"a"}]}`,
		`{"Modules":[{"Key":"m","Source":"a/b/c//d","Version":"v1.2","Dir":"x"},{"Key":"n","Source":"github.com/o/r?a&b"}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rewrite := func(data []byte) ([]byte, error) {
			records, err := parseManifest(data, provider.Terraform)
			if err != nil {
				return nil, err
			}
			return formatManifest(records)
		}
		if once, err := rewrite(data); err == nil {
			if twice, err := rewrite(once); err != nil || !bytes.Equal(once, twice) {
				t.Fatalf("%s is rewritten as %s, %v", once, twice, err)
			}
		}
	})
}
