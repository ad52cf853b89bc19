package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// A Process is a program that has been started, for tests that watch it, signal it or run several at once.
type Process struct {
	Cmd *exec.Cmd

	t      testing.TB
	output strings.Builder
	ended  chan struct{}
}

// Start starts a command from [Machine.Command]. The test does not end before the process has.
func (m *Machine) Start(cmd *exec.Cmd) *Process {
	m.Helper()
	p := &Process{Cmd: cmd, t: m.T, ended: make(chan struct{})}
	cmd.Stdout = &p.output
	cmd.Stderr = &p.output
	m.Must(cmd.Start())
	go func() {
		_ = cmd.Wait() // The exit status tells what happened.
		close(p.ended)
	}()
	m.Cleanup(func() { <-p.ended })
	return p
}

// Wait waits for the process to end, and returns its exit status, which is -1 after a fatal signal.
func (p *Process) Wait() int {
	<-p.ended
	return p.Cmd.ProcessState.ExitCode()
}

// Output waits for the process to end, and returns all that it printed, in order.
func (p *Process) Output() string {
	<-p.ended
	return p.output.String()
}

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(s os.Signal) { _ = p.Cmd.Process.Signal(s) }

// Succeeds checks that the process ends with status 0, and returns its output.
func (p *Process) Succeeds() string {
	p.t.Helper()
	if status := p.Wait(); status != 0 {
		p.t.Fatalf("%q ended with status %d:\n%s", p.Cmd.Args, status, p.Output())
	}
	return p.Output()
}

// FailsWith checks that the process ends with status 1, and prints the message.
func (p *Process) FailsWith(message string) {
	p.t.Helper()
	status := p.Wait()
	if status != 1 || !strings.Contains(p.Output(), message) {
		p.t.Fatalf("%q ended with status %d, want 1 and %q:\n%s", p.Cmd.Args, status, message, p.Output())
	}
}

// Reaches waits until a condition holds, which must be before the process ends.
func (p *Process) Reaches(condition func() bool) {
	p.t.Helper()
	for !condition() {
		if !p.Running() {
			p.t.Fatalf("%q ended too soon:\n%s", p.Cmd.Args, p.Output())
		}
		time.Sleep(time.Millisecond)
	}
}
