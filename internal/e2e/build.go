package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
)

// The state of one suite's run.
var (
	scratch  string // the folder that Main makes
	building sync.Once
	program  string // the built command, once a test has asked for it
	buildErr error
)

// Main runs a suite's tests and exits. It removes what the tests shared.
func Main(m *testing.M) {
	status, err := runSuite(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func runSuite(m *testing.M) (status int, err error) {
	scratch, err = os.MkdirTemp("", "tfdeps-e2e")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	// Some tests run the command as another user.
	if err := os.Chmod(scratch, 0o755); err != nil {
		return 0, err
	}
	status = m.Run()
	if program == "" {
		return status, nil
	}
	return status, checkStillCurrent()
}

// Scratch returns a folder that lasts for the whole suite, for files that are costly to make.
func Scratch(t testing.TB) string {
	t.Helper()
	if scratch == "" {
		t.Fatal("this suite's TestMain must call e2e.Main")
	}
	return scratch
}

// Tfdeps returns the path of the command, which is built once for the suite. A system that has no Go is given a
// finished build in TFDEPS_E2E_COMMAND.
func Tfdeps(t testing.TB) string {
	t.Helper()
	if given := os.Getenv("TFDEPS_E2E_COMMAND"); given != "" {
		return filepath.Clean(given)
	}
	Scratch(t)
	root := realtools.ModuleRoot(t)
	building.Do(func() {
		// This cannot be done in Main: Go records what a test reads only while the tests are running.
		buildErr = visitSources(root)
		if buildErr == nil {
			program, buildErr = build()
		}
	})
	Check(t, buildErr)
	return program
}

// TrackSources makes the test's cached result depend on every file of the module.
//
// Go reuses a test's result until the test's binary changes, or a file that the test itself looked at. It does not see
// what a child process reads. So a test that runs "go build" or "go list" would go on passing after the code had
// changed, unless it calls this function. [Tfdeps] and [NewMachine] do so already.
func TrackSources(t testing.TB) {
	t.Helper()
	Check(t, visitSources(realtools.ModuleRoot(t)))
}

// visitSources lists every folder below root. For each folder that a test lists, Go records the name, size and
// modification time of every entry, so it notices a file that is changed, added or deleted.
func visitSources(root string) error {
	// The separator at the end makes the walk enter a root that is a symbolic link.
	return filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case entry.Type() == fs.ModeSymlink:
			// A listing describes only the link. Asking about its target records that too, even if it is missing.
			_, _ = os.Stat(path)
		}
		return nil
	})
}

func build() (string, error) {
	bin := filepath.Join(scratch, "bin") + string(filepath.Separator)
	const program = "github.com/tfdeps/tfdeps/cmd/tfdeps"
	// Linking is much quicker without the debugger's tables.
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", bin, program)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the command: %w\n%s", err, out)
	}
	return exec.LookPath(bin + "tfdeps")
}

// checkStillCurrent fails if the command's code was edited while the tests ran. Go looks at the files when the suite
// has ended, so it would otherwise record a pass for code that was never tested.
func checkStillCurrent() error {
	tested, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	if _, err := build(); err != nil {
		return err
	}
	current, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	if !bytes.Equal(tested, current) {
		return errors.New("the command's code changed while the tests ran; run them again")
	}
	return nil
}
