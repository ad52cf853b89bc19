package proc_test

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/proc"
	"github.com/tfdeps/tfdeps/internal/realtools"
)

func shell(t *testing.T, script string) proc.Command {
	t.Helper()
	return proc.Command{Path: realtools.System(t, "sh"), Args: []string{"-c", script}, Limit: 100, What: "its answer"}
}

func TestFailureComesWithWhatWasPrinted(t *testing.T) {
	t.Setenv("OF_THIS_PROCESS", "leaked")
	command := shell(t, `read line; echo "$line$OF_THIS_PROCESS"; echo why >&2; exit 3`)
	command.Stdin = strings.NewReader("question\n")
	out, err := command.Run(t.Context())
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 3 {
		t.Errorf("got %v, want exit status 3", err)
	}
	if string(out.Stdout) != "question\n" || string(out.Stderr) != "why\n" {
		t.Errorf("got %q and %q", out.Stdout, out.Stderr)
	}
}

func TestEndlessOutputStopsTheProgram(t *testing.T) {
	_, err := shell(t, `while :; do echo more; done`).Run(t.Context())
	if !errors.Is(err, limits.ErrExceeded) {
		t.Errorf("got %v, want a limit", err)
	}
}

func TestLongMessagesAreCutBetweenLines(t *testing.T) {
	out, err := shell(t, `i=0; while [ $i -lt 2000 ]; do echo secret >&2; i=$((i+1)); done`).Run(t.Context())
	if want := strings.Repeat("secret\n", 8192/7); err != nil || string(out.Stderr) != want {
		t.Errorf("got %d bytes and %v, want %d", len(out.Stderr), err, len(want))
	}
}

func TestTimeoutStopsTheProgram(t *testing.T) {
	command := shell(t, `while :; do :; done`)
	command.Timeout = 10 * time.Millisecond
	if _, err := command.Run(t.Context()); !errors.Is(err, proc.ErrTimeout) {
		t.Errorf("got %v, want a time-out", err)
	}
}
