package tool

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/provider"
)

// notedTool returns a program that cannot run, and a store with this note about it.
func notedTool(t *testing.T, note []byte) (tool Tool, storeDir string) {
	t.Helper()
	tool = Tool{Path: filepath.Join(t.TempDir(), "terraform"), Dialect: provider.Terraform}
	storeDir = t.TempDir()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(os.WriteFile(tool.Path, nil, 0o644))
	check(os.Truncate(tool.Path, leastToolSize))
	check(os.Mkdir(filepath.Join(storeDir, "tools-v1"), 0o777))
	check(os.WriteFile(tool.recordPath(storeDir), note, 0o644))
	return tool, storeDir
}

// Users' stores have notes like this sample. Never change it: a format that
// cannot read it needs a new version, and a sample of its own.
func TestTheCommittedNoteOpensButNoPartOfIt(t *testing.T) {
	sample, err := os.ReadFile("testdata/tools-v1/sample")
	if err != nil {
		t.Fatal(err)
	}
	tool, storeDir := notedTool(t, sample)
	if got := tool.Release(t.Context(), ".", storeDir); got.Dialect != provider.Tofu || got.Version.String() != "1.11.5" {
		t.Errorf("Release = %+v", got)
	}
	for n := range sample {
		tool, storeDir := notedTool(t, sample[:n])
		if got := tool.Release(t.Context(), ".", storeDir); !got.Version.IsZero() {
			t.Errorf("the note %q gave %+v", sample[:n], got)
		}
	}
}

func TestOnlyOldNotesAreForgotten(t *testing.T) {
	for age, stays := range map[time.Duration]bool{0: false, time.Hour: false, 3 * time.Hour: true} {
		tool, storeDir := notedTool(t, []byte("Terraform v1.15.5\n"))
		if err := os.Chtimes(tool.recordPath(storeDir), time.Time{}, time.Now().Add(-2*time.Hour)); err != nil {
			t.Fatal(err)
		}
		ForgetReleases(storeDir, age)
		if _, found := readRecord(tool.recordPath(storeDir)); found != stays {
			t.Errorf("after forgetting what is older than %s, found = %t", age, found)
		}
	}
}
