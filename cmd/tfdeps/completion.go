package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
)

// completionScripts pass the words up to the cursor back to "completion -words",
// so that they never go out of date. Where it offers nothing, the shell offers files.
var completionScripts = map[string]string{
	"bash": `_tfdeps() {
  local words IFS=$' \t\n'
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ "${COMP_LINE:COMP_POINT-1:1}" == " " ]] && words+=("")
  COMPREPLY=($(command tfdeps completion -words -- "${words[@]:1}" 2>/dev/null))
  if [[ "${COMPREPLY[*]}" == *= ]]; then compopt -o nospace 2>/dev/null; fi
  return 0
}
complete -o default -F _tfdeps tfdeps
`,
	"zsh": `#compdef tfdeps
_tfdeps() {
  local -a offered
  offered=(${(f)"$(command tfdeps completion -words -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#offered )); then
    compadd -S '' -- ${(M)offered:#*=}
    compadd -- ${offered:#*=}
  else
    compset -P '-*='
    _files
  fi
}
if [[ "$funcstack[1]" == _tfdeps ]]; then _tfdeps "$@"; else compdef _tfdeps tfdeps; fi
`,
	"fish": `function __tfdeps_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    command tfdeps completion -words -- $words[2..-1] "$current" 2>/dev/null
end
complete -c tfdeps -a '(__tfdeps_complete)'
`,
}

func completionCommand() command {
	return command{
		name:    "completion",
		args:    "bash|zsh|fish",
		summary: "Print a script that completes commands and flags",
		help: `
Prints the script for a shell. Load it from the shell's start-up file:

    source <(tfdeps completion bash)    # or zsh, after compinit
    tfdeps completion fish | source`,
		setup: func(a *app, f *flag.FlagSet) action {
			words := f.Bool("words", false, "Print what the last argument can become, as the scripts ask.")
			return func(_ context.Context, args []string) error {
				if *words {
					offered := complete(args)
					document := struct {
						Words []string `json:"words"`
					}{offered}
					return show(a, document, nil, func(w io.Writer) { fmt.Fprintln(w, strings.Join(offered, "\n")) })
				}
				if len(args) != 1 || completionScripts[args[0]] == "" {
					return usageError{"completion", errors.New("name one shell: bash, zsh or fish")}
				}
				document := struct {
					Script string `json:"script"`
				}{completionScripts[args[0]]}
				return show(a, document, nil, func(w io.Writer) { fmt.Fprint(w, document.Script) })
			}
		},
	}
}

// complete returns the commands or flags that the last of the words can become.
func complete(words []string) []string {
	if len(words) == 0 {
		words = []string{""}
	}
	last := words[len(words)-1]
	named := slices.DeleteFunc(slices.Clone(words[:len(words)-1]), func(word string) bool {
		return strings.HasPrefix(word, "-") || word == "help"
	})
	candidates := nextWords(named)
	if strings.HasPrefix(last, "-") {
		candidates = flagsAfter(named)
	}
	offered := []string{}
	for _, candidate := range candidates {
		if strings.HasPrefix(candidate, last) && !slices.Contains(offered, candidate) {
			offered = append(offered, candidate)
		}
	}
	return offered
}

// nextWords returns the words that continue the name of some command.
func nextWords(named []string) []string {
	if slices.Equal(named, []string{"completion"}) {
		return slices.Sorted(maps.Keys(completionScripts))
	}
	var next []string
	for _, cmd := range commands() {
		for _, name := range []string{cmd.name, cmd.realName} {
			words := strings.Fields(name)
			if len(words) > len(named) && slices.Equal(words[:len(named)], named) {
				next = append(next, words[len(named)])
			}
		}
	}
	return next
}

// flagsAfter returns the flags that may follow the words. One that takes a value ends in "=".
func flagsAfter(named []string) []string {
	cmd := standInCommand(provider.Terraform) // Its flags are those that come before a command.
	if len(named) > 0 {
		var err error
		cmd, _, err = findCommand(named)
		if err != nil || cmd.verbatim {
			return nil
		}
	}
	f := newFlagSet()
	blank := newApp(io.Discard, io.Discard)
	cmd.setup(blank, f)
	blank.globalFlags(f)
	var names []string
	f.VisitAll(func(fl *flag.Flag) {
		switch {
		case fl.Usage == "": // It is accepted and ignored.
		case isBool(fl):
			names = append(names, "-"+fl.Name)
		default:
			names = append(names, "-"+fl.Name+"=")
		}
	})
	return names
}
