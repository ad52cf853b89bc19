package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
)

func TestMain(m *testing.M) { Main(m) }

// The go command has each test binary write a log of what it opened, and reuses the result only while all of that is
// unchanged. This test runs itself again with such a log, and reads it.
func TestTheTestCacheIsToldOfTheSources(t *testing.T) {
	const inChild = "TFDEPS_E2E_CHILD"
	for name, use := range map[string]func(*testing.T){
		"TrackSources": func(t *testing.T) { TrackSources(t) },
		"NewMachine":   func(t *testing.T) { NewMachine(t, Options{}) },
	} {
		t.Run(name, func(t *testing.T) {
			if os.Getenv(inChild) != "" {
				use(t)
				return
			}
			self, err := os.Executable()
			Check(t, err)
			logFile := filepath.Join(t.TempDir(), "log")
			cmd := exec.CommandContext(t.Context(), self, "-test.run="+t.Name(), "-test.testlogfile="+logFile)
			cmd.Env = append(os.Environ(), inChild+"=1")
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}

			opened := openedPaths(t, logFile)
			for _, dir := range []string{".", "cmd/tfdeps", "verify", "internal/fsx"} {
				if !opened[filepath.Join(realtools.ModuleRoot(t), dir)] {
					t.Errorf("a change in the folder %s would not outdate a cached result", dir)
				}
			}
		})
	}
}

func openedPaths(t *testing.T, logFile string) map[string]bool {
	t.Helper()
	log, err := os.ReadFile(logFile)
	Check(t, err)
	opened := map[string]bool{}
	for line := range strings.SplitSeq(string(log), "\n") {
		if path, found := strings.CutPrefix(line, "open "); found {
			opened[filepath.Clean(path)] = true
		}
	}
	return opened
}
