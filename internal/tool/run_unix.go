//go:build unix

package tool

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// Become replaces this process by the tool, which so gets its streams, its
// signals and its place. It returns only if that fails.
func (t Tool) Become(call Call) error {
	environ := t.environ(call) // It depends on the folder that is about to be left.
	if err := os.Chdir(call.Dir); err != nil {
		return err
	}
	err := syscall.Exec(t.Path, append([]string{t.Path}, call.Args...), environ)
	return &os.PathError{Op: "running", Path: t.Path, Err: err}
}

// onTerminal reports whether this process is in the foreground of a terminal.
func onTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

func leaveGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	endWithParent(cmd.SysProcAttr)
}

func stayInGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	endWithParent(cmd.SysProcAttr)
}

// interrupt also reaches the real tool behind a wrapper script, if the process leads a group.
func interrupt(p *os.Process) {
	if p.Signal(syscall.Signal(0)) != nil {
		return // It has ended, and its number may be another's by now.
	}
	if syscall.Kill(-p.Pid, syscall.SIGINT) != nil {
		_ = p.Signal(os.Interrupt)
	}
}
