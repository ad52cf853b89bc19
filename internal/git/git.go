// Package git is the one place that finds and runs the git program.
//
// Git is run for two purposes, which need different settings. A [Reader] reads
// a repository of the user's, and leaves the user's configuration in force. A
// [Fetcher] fills a throwaway repository, and overrides whatever would make the
// files differ from one machine to the next.
package git

import (
	"fmt"

	"github.com/tfdeps/tfdeps/internal/env"
)

// noPrompt keeps git itself from asking for a password on the terminal.
const noPrompt = "GIT_TERMINAL_PROMPT=0"

// find looks for git on the PATH of environ, not on that of the process. The
// error names the purpose, and wraps [os/exec.ErrNotFound].
func find(environ env.List, purpose string) (string, error) {
	program, err := environ.LookPath("git")
	if err != nil {
		return "", fmt.Errorf("%s needs git; install it, or add its folder to the PATH: %w", purpose, err)
	}
	return program, nil
}
