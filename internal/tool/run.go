package tool

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"time"
)

// A Call is one run of the real tool.
type Call struct {
	// Dir is the absolute folder in which the tool is started.
	Dir  string
	Args []string
	// Env holds variables to add to the user's.
	Env []string
	// MayNest says that the command can run the tool again, as a provisioner may.
	MayNest bool

	// A stream that is a file is given to the tool itself, so it sees the terminal.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// terminalGrace is how long a tool that has had a terminal's Ctrl-C gets to stop.
const terminalGrace = 15 * time.Second

// Run runs the tool and waits for it. A failure of the tool is an [exec.ExitError].
//
// When ctx ends, the tool is interrupted. Except on Windows it is never killed, since it may be
// copying a state. A second interrupt would make it stop at once, so it must get
// only one. On a terminal, Ctrl-C reaches the tool directly, and Run sends its own
// only if the tool goes on for long. Elsewhere, the tool is kept out of this
// process's group, so that the only interrupt is the one that Run sends.
func (t Tool) Run(ctx context.Context, call Call) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	cmd := exec.Command(t.Path, call.Args...)
	cmd.Dir = call.Dir
	cmd.Env = t.environ(call)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = call.Stdin, call.Stdout, call.Stderr
	cmd.WaitDelay = time.Second // A child that the tool leaves behind may hold the pipes open.
	grace := terminalGrace
	if !onTerminal() {
		grace = 0
		leaveGroup(cmd)
	} else {
		stayInGroup(cmd)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	stopWatching := context.AfterFunc(ctx, func() {
		time.AfterFunc(grace, func() { interrupt(cmd.Process) })
	})
	defer stopWatching()
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}
