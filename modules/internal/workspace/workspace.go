// Package workspace hands out paths in a staging folder that is made on first
// use, so that a job with nothing to fetch or install writes nothing.
package workspace

import (
	"errors"
	"path/filepath"
	"strconv"
	"sync"
)

// A Workspace is one staging folder. It is safe for concurrent use.
type Workspace struct {
	// Stage makes the folder, as fsx.Stage does.
	Stage func() (dir string, release func(), err error)

	mu      sync.Mutex
	dir     string
	release func() // nil until the folder is made
	names   int
	closed  bool
}

// NewPath returns an absolute path that does not exist yet.
func (w *Workspace) NewPath() (path string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return "", errors.New("the module installer was used after its job had ended")
	}
	if w.release == nil {
		if w.dir, w.release, err = w.Stage(); err != nil {
			return "", err
		}
	}
	w.names++
	return filepath.Abs(filepath.Join(w.dir, strconv.Itoa(w.names)))
}

// Close removes the folder and all that it holds.
func (w *Workspace) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.release != nil && !w.closed {
		w.release()
	}
	w.closed = true
}
