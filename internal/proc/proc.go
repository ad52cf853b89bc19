// Package proc runs other programs, such as git and credentials helpers, so
// that none can fill the memory with its output, or outlast its time or this process.
package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// ErrTimeout is wrapped by the error of a program that ran out of time.
var ErrTimeout = errors.New("timed out")

// stderrLimit is how many bytes of a program's messages are kept.
const stderrLimit = 8 << 10

// A Command says what to run, and within which bounds.
type Command struct {
	// Path is the program's file. No search is made for it.
	Path string
	Args []string
	Dir  string
	// Env is the program's whole environment. Nil means an empty one.
	Env   []string
	Stdin io.Reader

	// Stdout, if set, is given to the program, so that a slow reader loses nothing.
	// Otherwise the output is returned, and the program is stopped once it prints
	// more than Limit bytes.
	Stdout *os.File
	Limit  int
	// What names the output in the error about that limit, such as "its answer".
	What string

	// Timeout, unless it is zero, bounds the whole run.
	Timeout time.Duration
	// Detach keeps the program from the terminal, so that it cannot prompt.
	Detach bool

	// KeepLine, if set, is given each line of the program's messages as it comes, with
	// its \n or \r. Only the lines for which it returns true are returned.
	KeepLine func(line string) bool
	// Watch, if set, runs beside the program until ctx ends. An error stops the program.
	Watch func(ctx context.Context, pid int) error
}

// Output is what a program printed. Stderr holds only the start of long messages.
type Output struct {
	Stdout, Stderr []byte
}

// Run runs the program to its end. If it exits with a failure, the error is an
// [exec.ExitError], and the output is returned too. If it was stopped, the error
// says why: the context ended, time ran out, or it printed too much. Stopping
// it also stops every process that it started, and so does the death of this process.
func (c Command) Run(ctx context.Context) (Output, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if c.Timeout > 0 {
		timer := time.AfterFunc(c.Timeout, func() { stop(fmt.Errorf("%w after %s", ErrTimeout, c.Timeout)) })
		defer timer.Stop()
	}
	stdout := &cappedBuffer{limit: c.Limit}
	stdout.onOverflow = func() { stop(limits.TooLarge(c.What, int64(c.Limit))) }
	stderr := &cappedBuffer{limit: stderrLimit}

	cmd := exec.Command(c.Path, c.Args...)
	cmd.Dir = c.Dir
	cmd.Env = append([]string{}, c.Env...) // To os/exec, nil means the environment of this process.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, stdout, stderr
	if c.Stdout != nil {
		cmd.Stdout = c.Stdout
	}
	lines := &lineFilter{keep: c.KeepLine, to: stderr}
	if c.KeepLine != nil {
		cmd.Stderr = lines
	}
	// A child that the program leaves behind, such as an ssh control master, may hold the pipes open.
	cmd.WaitDelay = time.Second
	if c.Detach {
		detach(cmd)
	}

	err := c.supervise(ctx, cmd, stop)
	lines.flush()
	if ctx.Err() != nil {
		return Output{}, context.Cause(ctx)
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return Output{Stdout: stdout.data, Stderr: stderr.data}, err
}

// supervise runs cmd, and kills it when ctx ends.
func (c Command) supervise(ctx context.Context, cmd *exec.Cmd, stop context.CancelCauseFunc) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	guard := startGuard()
	defer guard.dismiss()
	if err := cmd.Start(); err != nil {
		return err
	}
	guard.watch(cmd.Process)
	spare := context.AfterFunc(ctx, func() { guard.kill(cmd.Process) })
	defer spare()
	if c.Watch != nil {
		go func() {
			if err := c.Watch(ctx, cmd.Process.Pid); err != nil {
				stop(err)
			}
		}()
	}
	return cmd.Wait()
}

// A lineFilter passes on the lines that keep accepts.
type lineFilter struct {
	keep func(line string) bool
	to   *cappedBuffer
	line []byte
}

func (f *lineFilter) Write(p []byte) (int, error) {
	for i, b := range p {
		if len(f.line) <= stderrLimit { // A longer line would be dropped anyway.
			f.line = append(f.line, b)
		}
		startsCRLF := bytes.HasPrefix(p[i:], []byte("\r\n"))
		if b == '\n' || b == '\r' && !startsCRLF {
			f.flush()
		}
	}
	return len(p), nil
}

func (f *lineFilter) flush() {
	if len(f.line) > 0 && f.keep(string(f.line)) {
		_, _ = f.to.Write(f.line)
	}
	f.line = f.line[:0]
}

// A cappedBuffer drops what is past its limit.
type cappedBuffer struct {
	data       []byte
	limit      int
	full       bool
	onOverflow func() // It may be nil.
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.full {
		return len(p), nil
	}
	b.data = append(b.data, p...)
	if len(b.data) > b.limit {
		// Keep whole lines only, since half of a secret would not be recognised as one.
		b.data = b.data[:bytes.LastIndexByte(b.data[:b.limit], '\n')+1]
		b.full = true
		if b.onOverflow != nil {
			b.onOverflow()
		}
	}
	return len(p), nil
}
