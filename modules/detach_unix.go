//go:build unix

package modules

import (
	"os/exec"
	"syscall"
)

// detach starts cmd in a session of its own. Neither git nor ssh can then open
// the terminal, and cancelling reaches every process that git started.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
