package proc

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A guard is a job object that holds a program and all that it starts. The system
// kills them when the job's handle is closed, as it is when this process is killed.
type guard struct {
	// mu keeps kill from using a closed handle, whose number may be another job's by then.
	mu  sync.Mutex
	job windows.Handle
}

func startGuard() *guard {
	job, _ := windows.CreateJobObject(nil, nil) // Without a job, only the program itself can be killed.
	g := &guard{job: job}
	g.setLimits(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
	return g
}

func (g *guard) setLimits(flags uint32) {
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	info.BasicLimitInformation.LimitFlags = flags
	_, _ = windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
}

// watch puts the program in the job.
func (g *guard) watch(p *os.Process) {
	_ = p.WithHandle(func(process uintptr) { _ = windows.AssignProcessToJobObject(g.job, windows.Handle(process)) })
}

// kill ends the program and its descendants.
func (g *guard) kill(p *os.Process) {
	g.mu.Lock()
	defer g.mu.Unlock()
	_ = windows.TerminateJobObject(g.job, 1)
	_ = p.Kill()
}

// dismiss closes the job. What the program left running on purpose lives on.
func (g *guard) dismiss() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.setLimits(0)
	_ = windows.CloseHandle(g.job)
	g.job = 0
}

// detach starts cmd without a console, so that it cannot prompt on one.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
}

// hasTerminal reports whether a program could ask the user a question.
func hasTerminal() bool {
	var mode uint32
	return windows.GetConsoleMode(windows.Stdin, &mode) == nil
}
