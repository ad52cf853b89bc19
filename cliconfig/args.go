package cliconfig

import (
	"errors"
	"fmt"
	"strings"

	environment "github.com/tfdeps/tfdeps/internal/env"
)

// ExtraArgs returns the arguments that the environment adds to a command, such
// as "init" or "providers", "lock": those of TF_CLI_ARGS_init or
// TF_CLI_ARGS_providers_lock, then those of TF_CLI_ARGS. They belong between the
// command and the arguments that were typed.
//
// The values are split like shell words, with quotes and backslashes. Nothing
// in them is expanded.
func ExtraArgs(env []string, command ...string) ([]string, error) {
	variables := []string{"TF_CLI_ARGS"}
	if len(command) > 0 {
		suffix := strings.NewReplacer(" ", "_", "-", "_").Replace(strings.Join(command, " "))
		variables = []string{"TF_CLI_ARGS_" + suffix, "TF_CLI_ARGS"}
	}
	var args []string
	for _, variable := range variables {
		words, err := splitWords(environment.List(env).Get(variable))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", variable, err)
		}
		args = append(args, words...)
	}
	return args, nil
}

// splitWords splits s as a shell would. As in the real tools, a backslash escapes
// any character outside single quotes. The errors do not quote s, which may set a
// secret variable.
func splitWords(s string) (words []string, err error) {
	var word []byte
	var quote byte // This is the quotation mark that is open, or 0.
	inWord := false
	for i := 0; i < len(s); i++ {
		c := s[i]
		isSpace := strings.IndexByte(" \t\r\n", c) >= 0
		switch {
		case c == '\\' && quote != '\'':
			i++
			if i == len(s) {
				return nil, errors.New("it ends in a backslash; double it, or use single quotes")
			}
			word = append(word, s[i])
			inWord = true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
			inWord = true
		case quote != 0 || !isSpace:
			word = append(word, c)
			inWord = true
		case inWord:
			words = append(words, string(word))
			word = word[:0]
			inWord = false
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("a %c quote is never closed", quote)
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, nil
}
