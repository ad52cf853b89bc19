package cliconfig

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
)

func TestExtraArgs(t *testing.T) {
	env := []string{
		"TF_CLI_ARGS=-all",
		"TF_CLI_ARGS_init= -a  'b c'\t\"\"\n",
		"TF_CLI_ARGS_providers_lock=-p",
		"TF_CLI_ARGS_providers=-no",
	}
	equal(t, []string{"-a", "b c", "", "-all"}, must(ExtraArgs(env, "init")))
	equal(t, []string{"-p", "-all"}, must(ExtraArgs(env, "providers", "lock")))
	equal(t, []string{"-all"}, must(ExtraArgs(env)))
	equal(t, nil, must(ExtraArgs(nil, "init")))
	for value, want := range map[string]string{
		`-var "a=` + secret: `TF_CLI_ARGS: a " quote is never closed`,
		secret + `\`:        "ends in a backslash",
	} {
		_, err := ExtraArgs([]string{"TF_CLI_ARGS=" + value}, "init")
		wantError(t, err, want)
	}
}

// The real tool's fmt names an argument that is not a file, which shows how it split.
func TestWordsAreSplitAsTheRealToolDoes(t *testing.T) {
	for value, want := range map[string]string{
		`a"b c"'d e'`: "ab cd e",
		`a\ b`:        "a b",
		`"a\"b"`:      `a"b`,
		`'a\b'`:       `a\b`,
		`"a\d"`:       "ad",
		`"it's"`:      "it's",
		`$HOME`:       "$HOME",
		`é#`:          "é#",
	} {
		t.Run(value, func(t *testing.T) {
			t.Parallel()
			equal(t, []string{want}, must(splitWords(value)))
			cmd := exec.Command(realtools.Path(t, "terraform"), "fmt")
			cmd.Dir = t.TempDir()
			cmd.Env = append(realtools.Env(cmd.Dir), "TF_CLI_ARGS_fmt=-no-color "+value)
			if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), " at "+want+"\n") {
				t.Errorf("terraform says:\n%s", out)
			}
		})
	}
}

func FuzzSplitWords(f *testing.F) {
	f.Add(`-a 'b c' "d\"e" f\ g ''`)
	f.Fuzz(func(t *testing.T, s string) {
		words, err := splitWords(s)
		if err != nil {
			return
		}
		var quoted strings.Builder
		for _, word := range words {
			quoted.WriteString("'" + strings.ReplaceAll(word, "'", `'\''`) + "' ")
		}
		equal(t, words, must(splitWords(quoted.String())))
	})
}
