package install

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
)

// An executable is the file in a package that the real tools will run.
type executable struct {
	dir string
	// candidates are the names that qualify, in order. The first is the one.
	candidates []string
	mode       fs.FileMode
}

func findExecutable(ref provider.Ref, dir string) (executable, error) {
	exe := executable{dir: dir}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return exe, err
	}
	prefix := "terraform-provider-" + ref.Addr.Type
	for _, e := range entries {
		rest, ok := strings.CutPrefix(e.Name(), prefix)
		if ok && !e.IsDir() && (rest == "" || rest[0] == '_' || rest[0] == '.') {
			exe.candidates = append(exe.candidates, e.Name())
		}
	}
	if len(exe.candidates) == 0 {
		return exe, fmt.Errorf(
			"the package has no executable: a file named %s, alone or followed by \"_\" or \".\", must be at its top",
			prefix)
	}
	info, err := os.Stat(exe.path())
	if err != nil {
		return exe, err
	}
	exe.mode = info.Mode().Perm()
	return exe, nil
}

func (e executable) path() string { return filepath.Join(e.dir, e.candidates[0]) }

func (e executable) runnable() bool { return e.mode&0o100 != 0 || runtime.GOOS == "windows" }

// makeRunnable lets whoever may read the file run it.
func (e executable) makeRunnable() error {
	if e.runnable() {
		return nil
	}
	return os.Chmod(e.path(), e.mode|0o100|e.mode&0o044>>2)
}

func (e executable) warnings(ref provider.Ref) []string {
	if len(e.candidates) < 2 {
		return nil
	}
	return []string{
		fmt.Sprintf("%s has more than one file that could be its executable: %q. "+
			"The real tools run the first; remove the others from %s.", ref, e.candidates, e.dir),
	}
}
