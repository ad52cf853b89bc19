//go:build unix

package proc

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// guardScript reads a program's process ID, and then waits for a line that says the
// program has ended. If its input is closed first, it kills the program, its
// descendants, and any process group that it leads. Each process is stopped
// before its children are listed, so that it starts no more.
const guardScript = `
read pid && [ "$pid" ] || exit
read ended && exit
end() {
	kill -s STOP "$1" || return
	for child in $(cat /proc/"$1"/task/*/children || pgrep -P "$1"); do end "$child"; done
	kill -s KILL "$1"
}
end "$pid"
kill -s KILL -- "-$pid"
`

// A guard is a shell that kills a program and all that it started. A process that
// is killed can run no code, but the system closes its pipes, and the guard sees that.
type guard struct {
	shell *exec.Cmd
	// orders is nil if there is no shell, as in a container that holds only this program.
	orders io.WriteCloser
	ended  sync.Once
}

func startGuard() *guard {
	shell := exec.Command("/bin/sh", "-c", guardScript)
	shell.Dir = "/"
	shell.Env = []string{"PATH=/usr/bin:/bin"}
	// In a session of its own, it survives a signal that is sent to this process's group.
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	orders, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return &guard{}
	}
	return &guard{shell: shell, orders: orders}
}

// watch tells the guard which program it is for.
func (g *guard) watch(p *os.Process) {
	if g.orders != nil {
		fmt.Fprintln(g.orders, p.Pid)
	}
}

// kill ends the program and its descendants.
func (g *guard) kill(p *os.Process) {
	if g.orders == nil {
		_ = syscall.Kill(-p.Pid, syscall.SIGKILL) // This reaches the children of a detached program.
	}
	g.end("")
	_ = p.Kill()
}

// dismiss sends the guard away. What the program left running on purpose, such as
// an ssh control master or a credentials cache, lives on.
func (g *guard) dismiss() { g.end("\n") }

func (g *guard) end(lastOrder string) {
	if g.orders == nil {
		return
	}
	g.ended.Do(func() {
		_, _ = io.WriteString(g.orders, lastOrder)
		_ = g.orders.Close()
		_ = g.shell.Wait()
	})
}

// detach starts cmd in a session of its own, so that it cannot open the terminal.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// hasTerminal reports whether a program could ask the user a question.
func hasTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	_ = terminal.Close()
	return true
}
