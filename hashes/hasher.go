package hashes

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/tfdeps/tfdeps/internal/fileid"
	"github.com/tfdeps/tfdeps/internal/memo"
)

// A Hasher hashes the folders of one job, and reads a file once however many hard
// or symbolic links lead to it. It stores nothing on disk. The zero value is ready
// to use, and it is safe for concurrent use.
type Hasher struct {
	sums memo.Map[fileState, [sha256.Size]byte]
}

// A fileState tells a file from all others, and from what it was before a write.
type fileState struct {
	identity fileid.Identity
	stamp    fileid.Stamp
}

func stateOf(path string) (fileState, error) {
	info, err := os.Stat(path)
	if err != nil {
		return fileState{}, err
	}
	identity, err := fileid.Of(path)
	return fileState{identity, fileid.StampOf(info)}, err
}

// Dir returns what [Dir] does.
func (h *Hasher) Dir(ctx context.Context, dir string) (Hash, error) {
	return hashDir(ctx, dir, h.sumPath)
}

func (h *Hasher) sumPath(ctx context.Context, path string) ([sha256.Size]byte, error) {
	before, err := stateOf(path)
	if err != nil || before.identity.Index == 0 {
		return sumPath(ctx, path) // The file has no identity to go by.
	}
	sum, err := h.sums.Do(ctx, before, func() ([sha256.Size]byte, error) {
		sum, err := sumPath(ctx, path)
		if after, _ := stateOf(path); err == nil && after != before {
			err = fmt.Errorf("%s changed while it was being read", path)
		}
		return sum, err
	})
	if err != nil {
		return sumPath(ctx, path) // The failure may concern only another of the file's names.
	}
	return sum, nil
}
