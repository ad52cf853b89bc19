package registrytest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/hashes"
)

const (
	discoveryPath   = "/.well-known/terraform.json"
	providersPath   = "/v1/providers/"
	modulesPath     = "/v1/modules/"
	filesPath       = "/files/providers/"
	moduleFilesPath = "/files/modules/"

	sumsName      = "SHA256SUMS"
	signatureName = "SHA256SUMS.sig"
)

func (r *Registry) newRoutes() http.Handler {
	const provider, module = "{host}/{namespace}/{type}/", "{host}/{namespace}/{name}/{system}/"
	mux := http.NewServeMux()
	route := func(pattern string, private bool, handler http.HandlerFunc) {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, req *http.Request) {
			if private && r.opts.Token != "" && req.Header.Get("Authorization") != "Bearer "+r.opts.Token {
				http.Error(w, "a valid token is required", http.StatusUnauthorized)
				return
			}
			handler(w, req)
		})
	}
	route(discoveryPath, false, r.serveDiscovery)
	route(providersPath+provider+"versions", true, r.serveVersions)
	route(providersPath+provider+"{version}/download/{os}/{arch}", true, r.servePackage)
	route(filesPath+provider+"{version}/{file}", r.opts.TokenForFiles, r.serveFile)
	route(modulesPath+module+"versions", true, r.serveModuleVersions)
	route(modulesPath+module+"{version}/download", true, r.serveModuleLocation)
	route(moduleFilesPath+module+"{version}/module.zip", r.opts.TokenForFiles, r.serveModuleArchive)
	for pattern, handler := range r.dateRoutes() {
		route(pattern, true, handler)
	}
	return mux
}

func (r *Registry) serveDiscovery(w http.ResponseWriter, req *http.Request) {
	writeJSON(w, r.services("", strings.TrimSuffix(strings.ToLower(req.Host), ":443")))
}

// object is a JSON object of a reply.
type object = map[string]any

func writeJSON(w http.ResponseWriter, reply any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply) // It fails only when the client has gone.
}

func pathValues(req *http.Request, names ...string) string {
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = req.PathValue(name)
	}
	return strings.Join(values, "/")
}

func (r *Registry) fileURL(origin, path string) string {
	return strings.TrimSuffix(cmp.Or(r.opts.FilesURL, origin), "/") + (&url.URL{Path: path}).EscapedPath()
}

func (r *Registry) releases(req *http.Request) (list []*release, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	list, known = r.providers[pathValues(req, "host", "namespace", "type")]
	return list, known
}

// release returns an empty release if the request names none that is published.
func (r *Registry) release(req *http.Request) *release {
	list, _ := r.releases(req)
	for _, rel := range list {
		if rel.version.String() == req.PathValue("version") {
			return rel
		}
	}
	return &release{}
}

func (rel *release) protocols() []string {
	if rel.spec.Protocols == nil {
		return []string{"5.0"}
	}
	return rel.spec.Protocols
}

func (r *Registry) serveVersions(w http.ResponseWriter, req *http.Request) {
	list, known := r.releases(req)
	if !known {
		http.NotFound(w, req)
		return
	}
	versions := []object{}
	var warnings []string
	for _, rel := range list {
		var platforms []object
		for _, name := range slices.Sorted(maps.Keys(rel.offers)) {
			os, arch, _ := strings.Cut(name, "_")
			platforms = append(platforms, object{"os": os, "arch": arch})
		}
		entry := object{"version": rel.version, "protocols": rel.protocols(), "platforms": platforms}
		versions = append(versions, r.discovered(req, entry, rel.spec.Date))
		for _, warning := range rel.spec.Warnings {
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	writeJSON(w, object{"versions": versions, "warnings": warnings})
}

func (r *Registry) servePackage(w http.ResponseWriter, req *http.Request) {
	rel := r.release(req)
	os, arch := req.PathValue("os"), req.PathValue("arch")
	offer, ok := rel.offers[os+"_"+arch]
	if !ok {
		http.NotFound(w, req)
		return
	}
	fileURL := func(name string) string {
		folder := filesPath + pathValues(req, "host", "namespace", "type", "version")
		return r.fileURL("https://"+req.Host, folder+"/"+name)
	}
	keys := []object{}
	if key := rel.listedKey; key != nil {
		keys = append(
			keys,
			object{"key_id": key.ID(), "ascii_armor": key.Armor(), "trust_signature": rel.spec.TrustSignature},
		)
	}
	reply := object{
		"protocols":             rel.protocols(),
		"os":                    os,
		"arch":                  arch,
		"filename":              offer.filename,
		"shasum":                offer.ZH.Digest(),
		"download_url":          fileURL(offer.filename),
		"shasums_url":           fileURL(rel.prefix + sumsName),
		"shasums_signature_url": fileURL(rel.prefix + signatureName),
		"signing_keys":          object{"gpg_public_keys": keys},
	}
	if rel.spec.ReportHashes {
		packages := object{}
		for name, o := range rel.offers {
			packages[name] = object{"hashes": hashes.NewSet(o.ZH, o.H1), "package_size": o.Size}
		}
		reply["packages"] = packages
	}
	writeJSON(w, reply)
}

func (r *Registry) serveFile(w http.ResponseWriter, req *http.Request) {
	if file, ok := r.release(req).files[req.PathValue("file")]; ok {
		file.ServeHTTP(w, req)
	} else {
		http.NotFound(w, req)
	}
}
