package schema

import (
	"strings"

	"github.com/tfdeps/tfdeps/internal/env"
	"github.com/tfdeps/tfdeps/internal/lazyregexp"
	"github.com/tfdeps/tfdeps/internal/tool"
	"github.com/tfdeps/tfdeps/provider"
)

// neededToStart matches the variables that the real tool, or a version manager in
// front of it, may need in order to run at all.
var neededToStart = lazyregexp.New(`(?i)^(` + strings.Join([]string{
	`PATH|HOME|USER|LOGNAME|TMPDIR|LANG|LC_\w+|XDG_\w+|(DY)?LD_LIBRARY_PATH|NIX_LD\w*`,
	`SystemRoot|SystemDrive|windir|ComSpec|PATHEXT|TMP|TEMP|USERPROFILE|(LOCAL)?APPDATA|ProgramData`,
	`(TFDEPS|TFENV|TOFUENV|TENV|ASDF|MISE|AQUA|PROTO)_\w+|TERRAFORM_CLI_PATH|TOFU_CLI_PATH`,
}, "|") + `)$`)

// secret matches those among them that hold a credential, such as TENV_GITHUB_TOKEN.
var secret = lazyregexp.New(`(?i)TOKEN|PASS|SECRET|KEY|AUTH|CREDENTIAL`)

// withoutCredentials returns the environment of the real tool and of the provider
// that it runs. No list could name every cloud's credentials, so it holds only
// what is known to be needed. That also keeps an answer from depending on who asked.
func withoutCredentials(all env.List) env.List {
	kept := env.List{}
	for _, variable := range all {
		name, _, _ := strings.Cut(variable, "=")
		if neededToStart.MatchString(name) && !secret.MatchString(name) {
			kept = append(kept, variable)
		}
	}
	return kept
}

// pinRelease returns the variables that hold tfenv, tofuenv and tenv to a release.
// They follow -chdir, and would not find the root's version file from a scratch root.
func pinRelease(release tool.Release) []string {
	switch {
	case release.Version.IsZero():
		return nil
	case release.Dialect == provider.Tofu:
		return []string{"TOFUENV_TOFU_VERSION=" + release.Version.String()}
	}
	return []string{"TFENV_TERRAFORM_VERSION=" + release.Version.String()}
}
