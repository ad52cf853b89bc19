package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/windows"
)

// This test runs itself as a parent, which runs it again as a child and prints the child's process ID.
func TestStoppingAProgramEndsItsChild(t *testing.T) {
	const role = "TFDEPS_TEST_ROLE"
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	args := []string{"-test.run=" + t.Name()}
	switch os.Getenv(role) {
	case "parent":
		child := exec.Command(self, args...)
		child.Env = []string{role + "=child"}
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		fmt.Fprintln(os.Stderr, child.Process.Pid)
		fallthrough
	case "child":
		time.Sleep(time.Hour)
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var child windows.Handle
	var openErr error
	parent := Command{Path: self, Args: args, Env: []string{role + "=parent"}, Limit: 1000}
	parent.KeepLine = func(line string) bool {
		var pid uint32
		if _, openErr = fmt.Sscan(line, &pid); openErr == nil {
			child, openErr = windows.OpenProcess(windows.SYNCHRONIZE, false, pid)
		}
		stop()
		return true
	}
	if _, err := parent.Run(ctx); !errors.Is(err, context.Canceled) || openErr != nil {
		t.Fatalf("Run = %v; opening the child: %v", err, openErr)
	}
	// If the child lives on, the test runs out of time.
	_, err = windows.WaitForSingleObject(child, windows.INFINITE)
	if err := errors.Join(err, windows.CloseHandle(child)); err != nil {
		t.Fatal(err)
	}
}
