package terragrunt

import (
	"crypto/sha1"
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/internal/env"
)

func digest(s string) string {
	sum := sha1.Sum([]byte(filepath.ToSlash(s)))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func TestASourceCannotPassForAUnit(t *testing.T) {
	unit := t.TempDir()
	source := filepath.Join(unit, defaultDownloads, digest(unit), digest("source"))
	inner := filepath.Join(source, defaultDownloads, digest(source), digest("other"))
	found, ok := CopyAround(inner)
	if got := found.FindUnit(t.Context(), nil); !ok || got != unit {
		t.Errorf("the unit is %q, want %q", got, unit)
	}
	if _, ok := CopyAround(filepath.Join(unit, digest("a"), digest("b"))); ok {
		t.Error("a folder that Terragrunt did not make passed for a copy")
	}
}

func TestUnitOfAStackIsFoundFromTheShell(t *testing.T) {
	top := t.TempDir()
	unit := filepath.Join(top, "live", ".terragrunt-stack", "app")
	if err := os.MkdirAll(unit, 0o755); err != nil {
		t.Fatal(err)
	}
	working := Copy{Downloads: t.TempDir(), unitDigest: digest(unit)}
	elsewhere := t.TempDir()
	for _, c := range []struct {
		environ     env.List
		unit, start string
	}{
		{env.List{"PWD=" + top}, unit, top},
		{env.List{"PWD=" + elsewhere, "TG_WORKING_DIR=" + top}, unit, top},
		{env.List{"PWD=" + elsewhere}, "", unit},
		{nil, "", unit},
	} {
		if got := working.FindUnit(t.Context(), c.environ); got != c.unit {
			t.Errorf("with %q, the unit is %q, want %q", c.environ, got, c.unit)
		}
		if got := StartDir(c.environ, unit); got != c.start {
			t.Errorf("with %q, Terragrunt started in %q, want %q", c.environ, got, c.start)
		}
	}
}
