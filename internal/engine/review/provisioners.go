package review

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/fsx"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/root"
	"github.com/tfdeps/tfdeps/internal/text"
)

// provisionerPlugins names the root's folders that hold a provisioner's program.
// No lock covers one. The real tools start it during plan if any module uses a
// provisioner of that name, even in place of a built-in one such as local-exec.
func provisionerPlugins(r root.Root) []audit.Finding {
	isPlugin := func(entry fs.DirEntry) bool {
		return !entry.IsDir() && strings.HasPrefix(strings.ToLower(entry.Name()), "terraform-provisioner-")
	}
	var unchecked []audit.Finding
	for _, dir := range pluginFolders(r) {
		entries, _ := os.ReadDir(dir) // The real tools pass over what they cannot list, too.
		if !slices.ContainsFunc(entries, isPlugin) {
			continue
		}
		message := fmt.Sprintf("%s holds a program named terraform-provisioner-*, which was not checked: "+
			"no lock covers it, and plan may run it", dir)
		unchecked = append(unchecked, audit.Finding{
			Code:    audit.ProvisionerPlugin,
			Path:    dir,
			Message: text.Line(message),
			Remedy:  "Delete it, unless you know where it came from.",
		})
	}
	return unchecked
}

// pluginFolders returns the places that a checkout can fill or name, and in which
// the real tools look for provisioners on some platform.
func pluginFolders(r root.Root) []string {
	dirs := []string{r.Dir}
	for _, parent := range []string{fsx.From(r.Dir, cliconfig.LocalMirror), r.DataPath("plugins")} {
		platforms, _ := os.ReadDir(parent)
		for _, platform := range platforms {
			dirs = append(dirs, filepath.Join(parent, platform.Name()))
		}
	}
	// The real tools stop at a plugin_path that is there and is not a list of strings.
	var named []string
	if data, err := limits.ReadFile(r.DataPath("plugin_path"), limits.Settings); err == nil {
		_ = json.Unmarshal(data, &named)
	}
	for _, dir := range named {
		if !filepath.IsAbs(dir) {
			dir = r.Dir + string(filepath.Separator) + dir // Cleaning it could change where a link leads.
		}
		dirs = append(dirs, dir)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}
