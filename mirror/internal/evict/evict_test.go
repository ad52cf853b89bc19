package evict

import (
	"context"
	"os"
	"testing"
	"time"
)

// The sample says that a.zip was used, and has the pin of a dead process on b.zip.
func TestOpensVersion1(t *testing.T) {
	root := t.TempDir()
	if err := os.CopyFS(root, os.DirFS("testdata/v1")); err != nil {
		t.Fatal(err)
	}
	remove := func(context.Context) (int64, error) { return 10, nil }
	survey := func(context.Context) ([]Item, int64, error) {
		return []Item{
			{Name: "a.zip", Size: 10, Written: time.Unix(1, 0), Remove: remove},
			{Name: "b.zip", Size: 10, Written: time.Unix(2, 0), Remove: remove},
		}, 20, nil
	}
	result, err := New(root, 15, survey).Trim(t.Context())
	if err != nil || len(result.Removed) != 1 || result.Removed[0].Name != "b.zip" || result.Size != 10 {
		t.Errorf("Trim gave %+v, %v; want it to remove b.zip alone", result, err)
	}
}
