//go:build unix

package proc

import (
	"os/exec"
	"syscall"
)

// detach starts cmd in a session of its own. It cannot then open
// the terminal, and cancelling reaches every process that it started.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
