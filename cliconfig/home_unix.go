//go:build !windows

package cliconfig

import (
	"os/user"
	"path/filepath"
)

// accountHome returns the account's home folder, or "".
func accountHome() string {
	account, err := user.Current()
	if err != nil || !filepath.IsAbs(account.HomeDir) {
		return ""
	}
	return account.HomeDir
}
