package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/realtools"
)

// Tool returns the path of the real terraform or tofu, whichever the machine's dialect names. It skips the test as
// [realtools.Path] does.
func (m *Machine) Tool() string {
	m.Helper()
	return realtools.Path(m, m.Dialect.String())
}

// Command prepares a program to run in the working folder, with the machine's environment. The program is a path, such
// as one from [Tfdeps] or [Machine.Tool]. It is killed if it outlives the test.
func (m *Machine) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.Context(), program, args...)
	cmd.Dir = m.Dir
	if m.Dialect != "" {
		cmd.Env = []string{"TFDEPS_DIALECT=" + m.Dialect.String()}
	}
	cmd.Env = slices.Concat(cmd.Env, m.env)
	return cmd
}

// Emulator returns the program that runs this suite and its command, if they were built for another processor.
// Otherwise it returns "".
func Emulator() string { return os.Getenv("TFDEPS_E2E_EMULATOR") }

// Emulated is like [Machine.Command], for a program that needs the [Emulator] if there is one.
func (m *Machine) Emulated(program string, args ...string) *exec.Cmd {
	if Emulator() == "" {
		return m.Command(program, args...)
	}
	return m.Command(Emulator(), append([]string{program}, args...)...)
}

// Exec runs a command to its end. It fails the test only if the command could not be started.
func (m *Machine) Exec(cmd *exec.Cmd) (stdout, stderr string, status int) {
	m.Helper()
	var out, errOut strings.Builder
	cmd.Stdout = &out
	cmd.Stderr = &errOut
	err := cmd.Run()
	if cmd.ProcessState == nil {
		m.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// Shell runs a script with sh, as [Machine.Exec] runs a command.
func (m *Machine) Shell(script string) (stdout, stderr string, status int) {
	m.Helper()
	return m.Exec(m.Command(realtools.System(m, "sh"), "-c", script))
}

// Script runs a script with sh, checks its exit status, and returns its standard output. Each of wants must be in that
// output or in the standard error.
func (m *Machine) Script(wantStatus int, script string, wants ...string) string {
	m.Helper()
	stdout, stderr, status := m.Shell(script)
	output := stdout + stderr
	if status != wantStatus {
		m.Fatalf("%s: status %d, want %d\n%s", script, status, wantStatus, output)
	}
	for _, want := range wants {
		if !strings.Contains(output, want) {
			m.Fatalf("%s: the output lacks %q\n%s", script, want, output)
		}
	}
	m.Logf("$ %s\n%s", script, output)
	return stdout
}

// Git runs git in the working folder, and returns its standard output. It must succeed.
func (m *Machine) Git(args ...string) string {
	m.Helper()
	author := []string{"-c", "user.name=test", "-c", "user.email=test@example.com"}
	cmd := m.Command(realtools.System(m, "git"), slices.Concat(author, args)...)
	stdout, stderr, status := m.Exec(cmd)
	if status != 0 {
		m.Fatalf("git %q: status %d\n%s%s", args, status, stdout, stderr)
	}
	return stdout
}

// Commit commits everything in the working folder. If that is not yet a repository, it becomes one, on the branch main.
func (m *Machine) Commit(message string) {
	m.Helper()
	m.Git("init", "--quiet", "--initial-branch=main")
	m.Git("add", "--all")
	m.Git("commit", "--quiet", "--message", message)
}
