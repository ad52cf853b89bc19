package registrytest

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tfdeps/tfdeps/provider"
)

// A DateStyle is a kind of registry's way to give the dates of releases, which the
// protocols do not carry.
type DateStyle int

// The styles.
const (
	// DatesPublic follows the public registries. For registry.opentofu.org the lists of
	// versions have "discovered". Other hosts have the endpoints of registry.terraform.io.
	DatesPublic DateStyle = iota
	// DatesHCP has the service paths and the endpoints of HCP Terraform.
	DatesHCP
	// DatesGitLab has GitLab's path for modules, and its list of a group's packages.
	DatesGitLab
	// DatesNone has no endpoint for dates.
	DatesNone
)

const (
	// sitesPath and a host come before the paths of HCP Terraform and GitLab.
	sitesPath     = "/sites/"
	hcpPath       = "/api/registry"
	gitLabModules = "/api/v4/packages/terraform/modules/v1/"

	// datesPerPage is small, so that a client must follow pages.
	datesPerPage = 2
)

// servicePaths returns where a host's services are. Each has the host in it, which is
// how one server tells the hosts apart.
func (s DateStyle) servicePaths(host string) (providers, modules string) {
	site := sitesPath + host
	switch s {
	case DatesHCP:
		return site + hcpPath + providersPath, site + hcpPath + modulesPath
	case DatesGitLab:
		return providersPath + host + "/", site + gitLabModules
	default:
		return providersPath + host + "/", modulesPath + host + "/"
	}
}

// serveAnyStyle gives the requests for a style's services the paths that the routes and the log know.
func (r *Registry) serveAnyStyle(w http.ResponseWriter, req *http.Request) {
	if rest, ok := strings.CutPrefix(req.URL.Path, sitesPath); ok {
		host, _, _ := strings.Cut(rest, "/")
		providers, modules := r.opts.Dates.servicePaths(host)
		usual := strings.NewReplacer(providers, providersPath+host+"/", modules, modulesPath+host+"/")
		req = req.Clone(req.Context())
		req.URL.Path, req.URL.RawPath = usual.Replace(req.URL.Path), ""
	}
	r.serve(w, req)
}

// isDatePath reports whether a path is that of an endpoint for dates.
func isDatePath(path string) bool {
	parts := strings.Count(path, "/")
	isRelease := strings.HasPrefix(path, providersPath) && parts == 6 || strings.HasPrefix(path, modulesPath) && parts == 7
	return strings.HasPrefix(path, "/v2/") || strings.HasPrefix(path, sitesPath) ||
		isRelease && !strings.HasSuffix(path, "/versions")
}

// dateRoutes returns the handlers of the registry's style, by pattern.
func (r *Registry) dateRoutes() map[string]http.HandlerFunc {
	const provider, module = "{host}/{namespace}/{type}", "{host}/{namespace}/{name}/{system}"
	const hcp = "{host}/api/v2/organizations/{org}/registry-providers/private/{namespace}/{type}/versions"
	return map[DateStyle]map[string]http.HandlerFunc{
		DatesPublic: {
			providersPath + provider + "/{version}": r.serveReleaseDate,
			modulesPath + module + "/{version}":     r.serveReleaseDate,
			"/v2/providers/" + provider:             r.serveIncluded,
			"/v2/modules/" + module:                 r.serveIncluded,
		},
		DatesHCP: {
			sitesPath + hcp:                     r.serveHCPVersions,
			modulesPath + module + "/{version}": r.serveReleaseDate,
		},
		DatesGitLab: {sitesPath + "{host}/api/v4/groups/{namespace}/packages": r.serveGitLabPackages},
	}[r.opts.Dates]
}

// A dated is a version of the provider or module that a request names.
type dated struct {
	version string
	date    time.Time
}

func (r *Registry) dates(req *http.Request) []dated {
	var all []dated
	releases, _ := r.releases(req)
	for _, rel := range releases {
		all = append(all, dated{rel.version.String(), rel.spec.Date})
	}
	for _, m := range r.moduleReleases(req) {
		all = append(all, dated{m.version, m.spec.Date})
	}
	return all
}

// withDate adds a date to an object, unless it is zero.
func withDate(o object, name string, date time.Time) object {
	if !date.IsZero() {
		o[name] = date.UTC().Format(time.RFC3339Nano)
	}
	return o
}

func isTofu(req *http.Request) bool {
	return req.PathValue("host") == string(provider.Tofu.DefaultHost())
}

// discovered adds the date to an entry in a list of versions, if the host does that.
func (r *Registry) discovered(req *http.Request, entry object, date time.Time) object {
	if r.opts.Dates != DatesPublic || !isTofu(req) {
		return entry
	}
	return withDate(entry, "discovered", date)
}

func (r *Registry) serveReleaseDate(w http.ResponseWriter, req *http.Request) {
	for _, d := range r.dates(req) {
		if d.version == req.PathValue("version") && !isTofu(req) {
			writeJSON(w, withDate(object{"version": d.version}, "published_at", d.date))
			return
		}
	}
	http.NotFound(w, req)
}

func (r *Registry) serveIncluded(w http.ResponseWriter, req *http.Request) {
	var included []object
	for _, d := range r.dates(req) {
		attributes := withDate(object{"version": d.version}, "published-at", d.date)
		included = append(included, object{"type": req.FormValue("include"), "attributes": attributes})
	}
	if included == nil || isTofu(req) {
		http.NotFound(w, req)
		return
	}
	writeJSON(w, object{"included": included})
}

// pageOf returns the items of a page, and the number of the next page or zero.
func pageOf(all []dated, number string) (items []dated, next int) {
	page, _ := strconv.Atoi(number) // With no number, it is the first page.
	page = min(max(page, 1), len(all)+1)
	if page*datesPerPage < len(all) {
		next = page + 1
	}
	return all[min((page-1)*datesPerPage, len(all)):min(page*datesPerPage, len(all))], next
}

func (r *Registry) serveHCPVersions(w http.ResponseWriter, req *http.Request) {
	items, next := pageOf(r.dates(req), req.FormValue("page[number]"))
	data := []object{}
	for _, d := range items {
		data = append(data, object{"attributes": withDate(object{"version": d.version}, "created-at", d.date)})
	}
	pagination := object{"next-page": nil}
	if next > 0 {
		pagination["next-page"] = next
	}
	writeJSON(w, object{"data": data, "meta": object{"pagination": pagination}})
}

func (r *Registry) serveGitLabPackages(w http.ResponseWriter, req *http.Request) {
	wanted := req.FormValue("package_name")
	name, system, _ := strings.Cut(wanted, "/")
	req.SetPathValue("name", name)
	req.SetPathValue("system", system)
	items, _ := pageOf(r.dates(req), req.FormValue("page"))
	packages := []object{}
	for _, d := range items {
		packages = append(packages, withDate(object{"name": wanted, "version": d.version}, "created_at", d.date))
	}
	writeJSON(w, packages)
}
