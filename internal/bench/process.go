package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const superviseRole = "supervise"

// usage is what one process took.
type usage struct {
	Time, CPU time.Duration
	// Memory is the peak resident size of the process or of its largest child.
	Memory int64
	// Status is the exit status.
	Status int
}

// supervise runs a program and writes its usage to a file. It interrupts the
// program when standard input ends.
//
// A new process's peak memory starts at that of its parent, and the benchmark
// is large. So each tool is started by a fresh copy of it, which is small: about
// 10 MB is the least that can be reported.
func supervise(usageFile string, argv []string) error {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		// Each of these fails only if the other side has gone already.
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = cmd.Process.Signal(os.Interrupt)
		time.Sleep(15 * time.Second)
		_ = cmd.Process.Kill()
	}()
	err := cmd.Wait()
	state := cmd.ProcessState
	used := usage{Time: time.Since(start), CPU: state.UserTime() + state.SystemTime(), Memory: peakMemory(state)}
	used.Status = state.ExitCode()
	return errors.Join(err, writeJSON(usageFile, used))
}

// A process is a program that runs under [supervise], with its output in a file.
type process struct {
	argv      []string
	dir       string // of the output and usage files
	interrupt context.CancelFunc
	done      chan struct{}
	err       error
}

func startProcess(ctx context.Context, scratch, workDir string, env []string, argv ...string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{argv: argv, done: make(chan struct{})}
	if p.dir, err = os.MkdirTemp(scratch, "process-"); err != nil {
		return nil, err
	}
	out, err := os.Create(filepath.Join(p.dir, "output"))
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd := exec.Command(self, append([]string{superviseRole, filepath.Join(p.dir, "usage")}, argv...)...)
	cmd.Dir = workDir
	cmd.Env = env
	cmd.Stdout = out
	cmd.Stderr = out
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ctx, p.interrupt = context.WithTimeout(ctx, 15*time.Minute)
	context.AfterFunc(ctx, func() { _ = stdin.Close() }) // Wait may have closed it.
	go func() {
		p.err = cmd.Wait()
		p.interrupt()
		close(p.done)
	}()
	return p, nil
}

func (p *process) output() []byte {
	out, err := os.ReadFile(filepath.Join(p.dir, "output"))
	if err != nil {
		return []byte(err.Error())
	}
	return out
}

func (p *process) wait() (u usage, err error) {
	<-p.done
	if p.err != nil {
		return u, commandError(p.argv, p.err, p.output())
	}
	return p.usage()
}

// usage returns what a process that has ended took, even if it failed.
func (p *process) usage() (u usage, err error) {
	err = readJSON(filepath.Join(p.dir, "usage"), &u)
	return u, err
}

// output runs a command that is not measured, and returns what it printed.
func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", commandError(cmd.Args, err, out)
	}
	return string(out), nil
}

func commandError(argv []string, err error, out []byte) error {
	const shown = 2000
	return fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, bytes.TrimSpace(out[max(0, len(out)-shown):]))
}
