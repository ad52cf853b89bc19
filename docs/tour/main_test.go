//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// A step is one command of the tour, and the lines that the page shows below it.
type step struct {
	command string
	output  string
}

// endOfStep begins the line that the script prints after each command. The exit status follows it.
const endOfStep = "@@@ "

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	progressLine = regexp.MustCompile(`(?m)^(Downloading|Fetching) .*\n`)
)

func TestTheTourDoesWhatItShows(t *testing.T) {
	page, err := os.ReadFile(filepath.Join("..", "tour.md"))
	e2e.Check(t, err)
	connected, airGapped, found := strings.Cut(string(page), "Press Ctrl-C in the first terminal")
	if !found {
		t.Fatal("the tour no longer stops the registry")
	}

	// The machine has the built command on its PATH, which stands for the page's "go build".
	m := e2e.NewMachine(t, e2e.Options{})
	dir := filepath.Join(m.Home, "tfdeps-tour")
	registry, err := start(dir)
	e2e.Check(t, err)
	defer registry.Close()

	follow(t, &m, stepsOf(t, connected))
	registry.Close()
	follow(t, &m, stepsOf(t, airGapped))

	if _, err := start(dir); err == nil {
		t.Error("a second start wrote over the first one's folder")
	}
}

// stepsOf returns the commands in the console blocks of a part of the page.
func stepsOf(t *testing.T, text string) []step {
	t.Helper()
	var steps []step
	for _, block := range consoleBlock.FindAllStringSubmatch(text, -1) {
		for line := range strings.Lines(block[1]) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				steps = append(steps, step{command: strings.TrimSpace(command)})
			} else {
				steps[len(steps)-1].output += line
			}
		}
	}
	if len(steps) == 0 {
		t.Fatal("this part of the tour has no commands")
	}
	return steps
}

// follow runs the steps in one shell, as a reader would. A command must succeed unless the page shows its exit status.
func follow(t *testing.T, m *e2e.Machine, steps []step) {
	t.Helper()
	var script strings.Builder
	script.WriteString("exec 2>&1\n. ~/tfdeps-tour/env.sh\n")
	for _, s := range steps {
		// The subshell puts the status back, for a following "echo $?".
		script.WriteString(s.command + "\nstatus=$?; echo \"" + endOfStep + "$status\"; (exit $status)\n")
	}
	rest, _, _ := m.Shell(script.String())

	for i, s := range steps {
		var output, status string
		output, rest, _ = strings.Cut(rest, endOfStep)
		status, rest, _ = strings.Cut(rest, "\n")
		output = progressLine.ReplaceAllString(output, "")

		pattern := strings.ReplaceAll(regexp.QuoteMeta(s.output), "…", ".+")
		if !regexp.MustCompile("^" + pattern + "$").MatchString(output) {
			t.Fatalf("$ %s\nprinted:\n%s\nbut the page shows:\n%s", s.command, output, s.output)
		}
		showsStatus := i+1 < len(steps) && steps[i+1].command == "echo $?"
		if status != "0" && !showsStatus {
			t.Fatalf("$ %s\nended with the status %q", s.command, status)
		}
	}
}
