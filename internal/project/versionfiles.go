package project

import (
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/provider"
)

// These are the files by which version managers choose a tool's version.
const (
	terraformVersion = ".terraform-version"
	tofuVersion      = ".opentofu-version"
	toolVersions     = ".tool-versions"
)

// InheritedFiles returns the names of the files that apply to every root module
// in and below their folder.
func InheritedFiles() []string {
	return []string{FileName, terraformVersion, tofuVersion, toolVersions}
}

// readVersionFiles returns the tool that a folder's version files name, and one of
// those files. If they name both tools, it returns a file and no tool.
func readVersionFiles(dir string) (tool provider.Dialect, file string) {
	named := map[provider.Dialect]string{}
	for line := range strings.Lines(readVersionFile(dir, toolVersions)) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(strings.ToLower(line))
		if len(fields) < 2 {
			continue
		}
		switch fields[0] {
		case "terraform":
			named[provider.Terraform] = toolVersions
		case "opentofu", "tofu":
			named[provider.Tofu] = toolVersions
		}
	}
	if readVersionFile(dir, terraformVersion) != "" {
		named[provider.Terraform] = terraformVersion
	}
	if readVersionFile(dir, tofuVersion) != "" {
		named[provider.Tofu] = tofuVersion
	}
	forTerraform, forTofu := named[provider.Terraform], named[provider.Tofu]
	switch {
	case forTerraform != "" && forTofu != "":
		return "", filepath.Join(dir, forTerraform)
	case forTerraform != "":
		return provider.Terraform, filepath.Join(dir, forTerraform)
	case forTofu != "":
		return provider.Tofu, filepath.Join(dir, forTofu)
	}
	return "", ""
}

// readVersionFile returns "" for a file that cannot be read. It belongs to
// another program and is only a hint, so its faults do not stop tfdeps.
func readVersionFile(dir, name string) string {
	src, _ := limits.ReadFile(filepath.Join(dir, name), limits.Settings)
	return strings.TrimSpace(text.TrimBOM(string(src)))
}
