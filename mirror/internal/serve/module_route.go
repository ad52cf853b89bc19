package serve

import (
	"strings"

	goversion "github.com/hashicorp/go-version"

	"github.com/tfdeps/tfdeps/internal/modaddr"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

const (
	// modulesPrefix starts the paths of the module registry protocol. A key may follow, and
	// then comes the origin's host, which the clients do not send.
	modulesPrefix = "v1/modules/"
	keyPrefix     = "key-"
	// moduleArchiveName must end as it does, since that tells the clients to unpack it.
	moduleArchiveName = "module.zip"
	// maxVersion leaves room in a file's name for more than the version.
	maxVersion = 128
)

// A moduleRelease is a registry module with a version in normal form, or with none.
type moduleRelease struct {
	modaddr.Module
	version string
}

// parseModuleRoute parses what follows modulesPrefix.
func parseModuleRoute(path string) route {
	parts := strings.SplitN(path, "/", 8)
	var key string
	if strings.HasPrefix(parts[0], keyPrefix) && !strings.Contains(parts[0], ".") { // A host has a dot.
		key, parts = parts[0], parts[1:]
	}
	if len(parts) < 5 || len(parts) > 6 {
		return route{}
	}
	for i, part := range parts {
		if len(part) > maxSegment {
			return route{}
		}
		parts[i] = strings.Clone(part) // What is remembered must not hold on to the whole request line.
	}
	module, ok := parseModule(parts[:4])
	if !ok {
		return route{}
	}
	to := route{key: key, module: moduleRelease{Module: module}}
	if len(parts) == 5 && parts[4] == "versions" {
		to.kind = moduleVersionsRoute
		return to
	}
	to.module.version = normalVersion(parts[4])
	switch {
	case len(parts) != 6 || to.module.version == "":
		return route{}
	case parts[5] == "download":
		to.kind = moduleDownloadRoute
	case parts[5] == moduleArchiveName:
		to.kind = moduleArchiveRoute
	default:
		return route{}
	}
	return to
}

// parseModule takes a host, a namespace, a name and a system. They must mean a registry's
// module and nothing else, as an address that git or a subdirectory could be read into would.
func parseModule(parts []string) (modaddr.Module, bool) {
	host, err := layout.ParseURLHost(parts[0])
	if err != nil {
		return modaddr.Module{}, false
	}
	want := modaddr.Module{Host: host, Namespace: parts[1], Name: parts[2], System: parts[3]}
	source, err := modaddr.Parse(string(host)+"/"+strings.Join(parts[1:], "/"), provider.Terraform)
	return want, err == nil && source.Kind == modaddr.Registry && source.Module == want
}

// normalVersion returns "" for what is not a version.
func normalVersion(written string) string {
	if len(written) > maxVersion {
		return ""
	}
	v, err := goversion.NewVersion(written)
	if err != nil {
		return ""
	}
	return v.String()
}

// path returns the release's path below modulesPrefix.
func (r moduleRelease) path() string {
	return strings.Join([]string{r.Host.ASCII(), r.Namespace, r.Name, r.System, r.version}, "/")
}
