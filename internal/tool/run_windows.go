package tool

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
)

// Become runs the tool in place of this process, as far as Windows allows: the
// tool gets the streams, and Ctrl-C is left to it. The caller exits with its status.
func (t Tool) Become(call Call) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	call.Stdin, call.Stdout, call.Stderr = os.Stdin, os.Stdout, os.Stderr
	return t.Run(context.Background(), call)
}

// onTerminal is always true here, since Ctrl-C reaches every process of a console.
func onTerminal() bool { return true }

func leaveGroup(*exec.Cmd) {}

func stayInGroup(*exec.Cmd) {}

// interrupt kills the process, since Windows cannot interrupt a single one.
func interrupt(p *os.Process) { _ = p.Kill() }
