package cliconfig

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/provider"
)

func (l *loader) onWindows() bool { return l.Platform.OS == "windows" }

// findHome returns the folder that holds the main file, or "".
func (l *loader) findHome() string {
	variable := "HOME"
	if l.onWindows() {
		variable = "APPDATA"
	}
	home := l.folderFrom(variable)
	if l.AccountHome && (home == "" || runtime.GOOS == "windows") {
		return cmp.Or(accountHome(), home)
	}
	return home
}

// folderFrom returns the folder that a variable names, or "".
func (l *loader) folderFrom(variable string) string {
	if value := l.env.Get(variable); value != "" {
		if dir, err := absolute(cmp.Or(l.StartDir, l.Dir), value); err == nil {
			return dir
		}
	}
	return ""
}

// tofuFolder returns tofu's own folder below that of an XDG variable, or "".
func (l *loader) tofuFolder(variable string) string {
	if l.Dialect != provider.Tofu {
		return ""
	}
	return below(l.folderFrom(variable), "opentofu")
}

// mainFile returns the default main file, or "" if there is none.
func (l *loader) mainFile() string {
	names := []string{".tofurc", ".terraformrc"}
	if l.onWindows() {
		names = []string{"tofu.rc", "terraform.rc"}
	}
	paths := []string{below(l.home, names[1])}
	if l.Dialect == provider.Tofu {
		paths = slices.Insert(paths, 0, below(l.home, names[0]))
	}
	if !l.onWindows() {
		paths = append(paths, below(l.tofuFolder("XDG_CONFIG_HOME"), "tofurc"))
	}
	if i := slices.IndexFunc(paths, exists); i >= 0 {
		return paths[i]
	}
	return ""
}

// userFolder returns ~/.terraform.d or its counterpart, or "".
func (l *loader) userFolder() string {
	if l.onWindows() {
		return below(l.home, "terraform.d")
	}
	return below(l.home, ".terraform.d")
}

// folderFiles returns the files of the configuration folder, in name order.
func (l *loader) folderFiles() (paths []string) {
	dir := l.userFolder()
	if !exists(dir) && !l.onWindows() {
		dir = l.tofuFolder("XDG_CONFIG_HOME")
	}
	if !isFolder(dir) {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && l.err == nil {
		l.skip("the folder of the CLI configuration", err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".json"), ".tfrc") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// pluginFolders returns the user's own folders of plugins. Some may be "".
func (l *loader) pluginFolders() []string {
	return []string{below(l.userFolder(), "plugins"), below(l.tofuFolder("XDG_DATA_HOME"), "plugins")}
}

func (l *loader) helperDirs() (dirs []string) {
	for _, dir := range l.pluginFolders() {
		if dir != "" {
			dirs = append(dirs, dir, filepath.Join(dir, l.Platform.String()))
		}
	}
	return dirs
}

func (l *loader) impliedMirrors() (found []string) {
	for _, dir := range append(l.pluginFolders(), l.systemFolders()...) {
		if isFolder(dir) && !slices.Contains(found, dir) {
			found = append(found, dir)
		}
	}
	return found
}

// systemFolders returns the plugin folders that follow each system's convention.
func (l *loader) systemFolders() (dirs []string) {
	switch l.Platform.OS {
	case "windows":
		return []string{below(l.home, "HashiCorp/Terraform/plugins")}
	case "darwin":
		const support = "Library/Application Support/io.terraform/plugins"
		return []string{below(l.home, support), "/" + support}
	}
	user := l.env.Get("XDG_DATA_HOME")
	if !filepath.IsAbs(user) {
		user = below(l.home, ".local/share")
	}
	shared := filepath.SplitList(cmp.Or(l.env.Get("XDG_DATA_DIRS"), "/usr/local/share:/usr/share"))
	for _, base := range append([]string{user}, shared...) {
		if filepath.IsAbs(base) {
			dirs = append(dirs, below(base, "terraform/plugins"))
		}
	}
	return dirs
}

// below joins a path to dir. If there is no dir, there is no such path either.
func below(dir, path string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.FromSlash(path))
}

// exists reports whether a path can be seen. It is false for a path that the process
// may not look at, as is often so of the home folder in a container.
func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
