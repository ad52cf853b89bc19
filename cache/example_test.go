package cache_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/tfdeps/tfdeps/cache"
)

// A nightly job checks a store and keeps it within bounds.
func Example() {
	dir, err := os.MkdirTemp("", "store")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := os.CopyFS(dir, os.DirFS("testdata/store")); err != nil {
		panic(err)
	}

	ctx, store := context.Background(), cache.Open(dir)
	checked, err := store.Verify(ctx)
	if err != nil {
		panic(err)
	}
	fmt.Printf("%d checked, %d damaged\n", checked.Checked, len(checked.Damaged))

	pruned, err := store.Prune(ctx, cache.PruneOptions{UnusedFor: 30 * 24 * time.Hour, MaxSize: 5 << 30})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%d removed, %d bytes kept\n", len(pruned.Removed), pruned.Kept)
	// Output:
	// 2 checked, 0 damaged
	// 0 removed, 45 bytes kept
}
