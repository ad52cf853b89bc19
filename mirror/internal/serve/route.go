package serve

import (
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps/internal/modmirror"
	"github.com/tfdeps/tfdeps/mirror/internal/layout"
	"github.com/tfdeps/tfdeps/provider"
)

// maxSegment is the longest name that a file system holds.
const maxSegment = 255

type routeKind int

const (
	noRoute routeKind = iota
	healthRoute
	readyRoute
	metricsRoute
	indexRoute
	documentRoute
	evidenceRoute
	archiveRoute
	moduleVersionsRoute
	moduleDownloadRoute
	moduleArchiveRoute
	moduleFileRoute
)

// A route is what a request's path asks for. Only parsed values reach the file
// system or a source, never the path itself.
type route struct {
	kind routeKind
	ref  provider.Ref
	// module and key are set for the module registry protocol, and file for the stored format of modules.
	module moduleRelease
	key    string
	file   string
}

// subject says what the request is about, for events.
func (r route) subject() string {
	switch {
	case r.ref.Addr != (provider.Addr{}):
		return providerSubject
	case r.module.Host != "" || r.file != "":
		return moduleSubject
	}
	return otherSubject
}

func (r route) isArchive() bool {
	return r.kind == archiveRoute || r.kind == moduleArchiveRoute || strings.HasSuffix(r.file, ".zip")
}

// serviceRoute returns the kind of a path that has one segment.
func serviceRoute(name string) routeKind {
	switch name {
	case "healthz":
		return healthRoute
	case "readyz":
		return readyRoute
	case "metrics":
		return metricsRoute
	}
	return noRoute
}

// parseRoute takes a path with or without the first slash, as [http.StripPrefix] may leave it.
func parseRoute(path string) route {
	path = strings.TrimPrefix(path, "/")
	if len(path) <= 2*maxSegment && modmirror.IsPath(path) {
		return route{kind: moduleFileRoute, file: strings.Clone(path)}
	}
	parts := strings.SplitN(path, "/", 5)
	if rest, ok := strings.CutPrefix(path, modulesPrefix); ok && len(parts) == 5 {
		return parseModuleRoute(rest)
	}
	if len(parts) == 1 {
		return route{kind: serviceRoute(parts[0])}
	}
	if len(parts) != 4 || len(parts[0]) > maxSegment || len(parts[3]) > maxSegment {
		return route{}
	}
	host, err := layout.ParseURLHost(parts[0])
	if err != nil {
		return route{}
	}
	addr, err := provider.ParseAddr(string(host)+"/"+parts[1]+"/"+parts[2], provider.Terraform)
	if err != nil || !filepath.IsLocal(layout.FolderOf("", addr).Path) {
		return route{}
	}
	// A copy, so that what is remembered does not hold on to the whole request line.
	return parseFileRoute(addr, strings.Clone(parts[3]))
}

func parseFileRoute(addr provider.Addr, name string) route {
	if name == layout.IndexName {
		return route{kind: indexRoute, ref: provider.Ref{Addr: addr}}
	}
	if ref, ok := layout.ParseArchiveName(addr, name); ok && ref.Filename() == name {
		return route{kind: archiveRoute, ref: ref}
	}
	kind := documentRoute
	stem, ok := strings.CutSuffix(name, layout.DocumentSuffix)
	if !ok {
		kind = evidenceRoute
		stem, ok = strings.CutSuffix(name, layout.EvidenceSuffix)
	}
	if v, err := provider.ParseVersion(stem); ok && err == nil {
		return route{kind: kind, ref: provider.Ref{Addr: addr, Version: v}}
	}
	return route{}
}
