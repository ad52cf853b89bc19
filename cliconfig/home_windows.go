package cliconfig

import "golang.org/x/sys/windows"

// accountHome returns the account's roaming AppData folder, or "".
func accountHome() string {
	dir, err := windows.KnownFolderPath(windows.FOLDERID_RoamingAppData, 0)
	if err != nil {
		return ""
	}
	return dir
}
