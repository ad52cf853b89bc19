package registrytest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/provider"
)

// A Module is one version of a registry module, to be published.
type Module struct {
	// Addr is "[host/]namespace/name/system". The default host is registry.terraform.io.
	Addr string
	// Version is listed as it is written. A "v" before it is optional in requests.
	Version string
	// Archive is the module's package.
	Archive Archive
	// Location, if set, is given as the package's address in place of Archive's URL.
	Location string
	// Reply is the form in which the location is given.
	Reply ModuleReply
	// Date is as in [Release].
	Date time.Time
}

// A ModuleReply is a form of the module protocol's download reply.
type ModuleReply int

// The forms that registries use. Both real tools accept the first two.
const (
	// ReplyHeader is 204 with X-Terraform-Get.
	ReplyHeader ModuleReply = iota
	// ReplyHeaderAndJSON is 200 with the header and a JSON location.
	ReplyHeaderAndJSON
	// ReplyHeaderOK is 200 with the header and an empty body, which tofu refuses.
	ReplyHeaderOK
	// ReplyJSON is 200 with only a JSON location, which terraform refuses.
	ReplyJSON
	// ReplyDirect is ReplyJSON with use_registry_credentials set to false.
	ReplyDirect
	// ReplyDirectWithToken is ReplyJSON with use_registry_credentials set to true.
	ReplyDirectWithToken
)

type moduleRelease struct {
	spec    Module
	version string // It has no leading "v".
	path    string // The archive is served at this path.
	archive blob
}

// PublishModule adds a version of a module, or replaces it. It returns the URL
// of the archive, which also serves as the source of a plain HTTP module.
func (r *Registry) PublishModule(spec Module) (archiveURL string, err error) {
	key, m, err := buildModule(spec)
	if err != nil {
		return "", fmt.Errorf("publishing module %s %s: %w", spec.Addr, spec.Version, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	rest := slices.DeleteFunc(
		slices.Clone(r.modules[key]),
		func(old *moduleRelease) bool { return old.version == m.version },
	)
	r.modules[key] = append(rest, m)
	return r.fileURL(r.URL(), m.path), nil
}

// MustPublishModule is like [Registry.PublishModule], but panics on an error.
func (r *Registry) MustPublishModule(spec Module) (archiveURL string) {
	archiveURL, err := r.PublishModule(spec)
	if err != nil {
		panic(err)
	}
	return archiveURL
}

func buildModule(spec Module) (key string, m *moduleRelease, err error) {
	parts := strings.Split(spec.Addr, "/")
	if len(parts) == 3 {
		parts = slices.Insert(parts, 0, string(provider.Terraform.DefaultHost()))
	}
	m = &moduleRelease{spec: spec, version: strings.TrimPrefix(spec.Version, "v")}
	switch {
	case len(parts) != 4 || slices.Contains(parts, ""):
		return "", nil, errors.New("write the address as [host/]namespace/name/system")
	case m.version == "" || strings.Contains(m.version, "/"):
		return "", nil, errors.New("give a version, such as 1.2.3")
	case spec.Reply < ReplyHeader || spec.Reply > ReplyDirectWithToken:
		return "", nil, fmt.Errorf("unknown ModuleReply %d", spec.Reply)
	}
	host, err := provider.ParseHost(parts[0])
	if err != nil {
		return "", nil, err
	}
	key = host.ASCII() + "/" + strings.Join(parts[1:], "/")
	m.path = moduleFilesPath + key + "/" + m.version + "/module.zip"
	m.archive, err = spec.Archive.blob()
	return key, m, err
}

func (r *Registry) moduleReleases(req *http.Request) []*moduleRelease {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.modules[pathValues(req, "host", "namespace", "name", "system")]
}

// moduleRelease answers 404 and returns nil if there is no such version.
func (r *Registry) moduleRelease(w http.ResponseWriter, req *http.Request) *moduleRelease {
	for _, m := range r.moduleReleases(req) {
		if m.version == strings.TrimPrefix(req.PathValue("version"), "v") {
			return m
		}
	}
	http.NotFound(w, req)
	return nil
}

func (r *Registry) serveModuleVersions(w http.ResponseWriter, req *http.Request) {
	var versions []object
	for _, m := range r.moduleReleases(req) {
		versions = append(versions, r.discovered(req, object{"version": m.spec.Version}, m.spec.Date))
	}
	if versions == nil {
		http.NotFound(w, req)
		return
	}
	writeJSON(w, object{"modules": []object{{"versions": versions}}})
}

func (r *Registry) serveModuleLocation(w http.ResponseWriter, req *http.Request) {
	m := r.moduleRelease(w, req)
	if m == nil {
		return
	}
	form := m.spec.Reply
	location := cmp.Or(m.spec.Location, r.fileURL("https://"+req.Host, m.path))
	if form == ReplyHeader || form == ReplyHeaderAndJSON || form == ReplyHeaderOK {
		w.Header().Set("X-Terraform-Get", location)
	}
	switch form {
	case ReplyHeader:
		w.WriteHeader(http.StatusNoContent)
	case ReplyHeaderOK:
		w.WriteHeader(http.StatusOK)
	case ReplyHeaderAndJSON, ReplyJSON:
		writeJSON(w, object{"location": location})
	case ReplyDirect, ReplyDirectWithToken:
		writeJSON(w, object{"location": location, "use_registry_credentials": form == ReplyDirectWithToken})
	}
}

func (r *Registry) serveModuleArchive(w http.ResponseWriter, req *http.Request) {
	if m := r.moduleRelease(w, req); m != nil {
		m.archive.ServeHTTP(w, req)
	}
}
