package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
)

func TestCompletionOffersCommandsAndFlags(t *testing.T) {
	for line, want := range map[string]string{
		"in":                 "init",
		"-chdir=x cache p":   "prune",
		"providers lo":       "lock",
		"providers lock -pl": "-platform=",
		"init -rec":          "-recursive",
		"-rec":               "-recursive",
		"tofu init -rec":     "",
		"completion z":       "zsh",
		"hash ":              "",
	} {
		if got := complete(strings.Split(line, " ")); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q is completed by %q, want %q", line, got, want)
		}
	}
}

// TestShellsComplete has each shell complete "tfdeps lock -pl". The tfdeps on the PATH is that of TestMain.
func TestShellsComplete(t *testing.T) {
	for shell, script := range map[string]string{
		"bash": `source <(tfdeps completion bash); COMP_LINE='tfdeps lock -pl'; COMP_POINT=15; _tfdeps; echo "${COMPREPLY[@]}"`,
		// The builtins of completion work only in the line editor, so these stand in for them.
		"zsh": `compdef() { :; }; compadd() { shift ${@[(i)--]}; print -rn -- $@; }
			source <(tfdeps completion zsh); words=(tfdeps lock -pl); CURRENT=3; _tfdeps`,
		"fish": `tfdeps completion fish | source; complete -C 'tfdeps lock -pl'`,
	} {
		t.Run(shell, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), realtools.System(t, shell), "-c", script)
			cmd.Env = realtools.Env(t.TempDir())
			output, err := cmd.CombinedOutput()
			if err != nil || strings.TrimSpace(string(output)) != "-platform=" {
				t.Errorf("got %q, %v", output, err)
			}
		})
	}
}
