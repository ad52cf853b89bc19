package fetch

import (
	"errors"
	"sync/atomic"

	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/git"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/modules/internal/workspace"
)

// A scratch holds a job's own copy of each package. It is on the store's file
// system, where files may be cloned, until that turns out to be full.
type scratch struct {
	preferred, spare workspace.Workspace
	storeIsFull      atomic.Bool
}

// NewPath returns an absolute path that does not exist yet.
func (s *scratch) NewPath() (string, error) {
	if s.storeIsFull.Load() {
		return s.spare.NewPath()
	}
	return s.preferred.NewPath()
}

// Close removes all the copies.
func (s *scratch) Close() {
	s.preferred.Close()
	s.spare.Close()
}

func (j *Job) stageInStore() (dir string, release func(), err error) {
	if j.store != nil {
		dir, release, err = j.store.Stage()
		if err == nil {
			return dir, release, nil
		}
		j.noteIfFull(err)
	}
	return j.stageInTemp()
}

func (j *Job) stageInTemp() (dir string, release func(), err error) {
	return fsx.Stage(j.opts.Env.TempDir())
}

// withRoom runs work, which writes to the scratch. If that fills the store's disk,
// it runs work again, away from the store.
func (j *Job) withRoom(work func() error) error {
	nearStore := j.store != nil && !j.scratch.storeIsFull.Load()
	err := work()
	if nearStore && j.noteIfFull(err) {
		return work()
	}
	return err
}

// gitLacksRoom matches what git says on a full disk. It does not always give the cause.
var gitLacksRoom = lazyregexp.New(`(?i)no space left|quota exceeded|out of diskspace|unable to write`)

// noteIfFull reports whether err comes from a full disk. If so, the job stops writing to the store.
func (j *Job) noteIfFull(err error) bool {
	failure, fromGit := errors.AsType[*git.Error](err)
	full := fsx.IsFull(err) || fromGit && gitLacksRoom.MatchString(failure.Error())
	if full && !j.scratch.storeIsFull.Swap(true) {
		j.opts.Logger.Warn("the store's disk is full, so modules are installed without the store; "+
			"free some space, or set TFDEPS_CACHE_DIR", "store", j.opts.StoreDir)
	}
	return full
}
