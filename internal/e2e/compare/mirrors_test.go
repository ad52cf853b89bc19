package compare

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/ocitest"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// The mirrors here are written without tfdeps, so that its reader is not judged by its writer.

func zipName(p registrytest.Package) string {
	return fmt.Sprintf("terraform-provider-%s_%s_%s.zip", p.Ref.Addr.Type, p.Ref.Version, p.Ref.Platform)
}

func packed(releases ...*registrytest.Published) files {
	content := files{}
	for _, r := range releases {
		for _, p := range r.Packages {
			content[path.Join(r.Addr.String(), zipName(p))] = string(p.Zip)
		}
	}
	return content
}

func (w *world) unpacked(releases ...*registrytest.Published) files {
	content := files{}
	for _, r := range releases {
		for platform, p := range r.Packages {
			archive, err := zip.NewReader(bytes.NewReader(p.Zip), p.Size)
			e2e.Check(w.t, err)
			for _, f := range archive.File {
				if !f.FileInfo().IsDir() {
					data, err := fs.ReadFile(archive, f.Name)
					e2e.Check(w.t, err)
					content[path.Join(r.Addr.String(), r.Version.String(), platform, f.Name)] = string(data)
				}
			}
		}
	}
	return content
}

// folderOf returns a new folder with the files.
func (w *world) folderOf(contents ...files) string {
	dir := w.folder()
	for _, content := range contents {
		e2e.WriteFiles(w.t, dir, content)
	}
	return dir
}

// A listing gives the hashes that a network mirror lists for a package.
type listing func(registrytest.Package) []hashes.Hash

func listH1(p registrytest.Package) []hashes.Hash   { return []hashes.Hash{p.H1} }
func listZH(p registrytest.Package) []hashes.Hash   { return []hashes.Hash{p.ZH} }
func listBoth(p registrytest.Package) []hashes.Hash { return []hashes.Hash{p.H1, p.ZH} }
func listNone(registrytest.Package) []hashes.Hash   { return nil }

// indexed returns the files of a network mirror, with one version of each provider.
func (w *world) indexed(list listing, releases ...*registrytest.Published) files {
	type archive struct {
		URL    string        `json:"url"`
		Hashes []hashes.Hash `json:"hashes,omitempty"`
	}
	content := packed(releases...)
	for _, r := range releases {
		archives := map[string]archive{}
		for platform, p := range r.Packages {
			archives[platform] = archive{zipName(p), list(p)}
		}
		data, err := json.Marshal(archives)
		e2e.Check(w.t, err)
		content[fmt.Sprintf("%s/index.json", r.Addr)] = fmt.Sprintf(`{"versions": {"%s": {}}}`, r.Version)
		content[fmt.Sprintf("%s/%s.json", r.Addr, r.Version)] = fmt.Sprintf(`{"archives": %s}`, data)
	}
	return content
}

// serve returns a URL, with a final slash, whose certificate is the registry's.
func (w *world) serve(h http.Handler) string {
	server := httptest.NewTLSServer(h)
	w.t.Cleanup(server.Close)
	return server.URL + "/"
}

func (w *world) serveFolder(dir string) string { return w.serve(http.FileServer(http.Dir(dir))) }

func (w *world) serveMirror(list listing, releases ...*registrytest.Published) string {
	return w.serveFolder(w.folderOf(w.indexed(list, releases...)))
}

// rewrite changes the registry's successful replies of one kind.
func (w *world) rewrite(kind registrytest.Kind, change func(body string) string) (undo func()) {
	return w.registry.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if registrytest.KindOf(r) != kind {
				next.ServeHTTP(rw, r)
				return
			}
			reply := httptest.NewRecorder()
			next.ServeHTTP(reply, r)
			rw.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
			rw.WriteHeader(reply.Code)
			_, _ = io.WriteString(rw, change(reply.Body.String()))
		})
	})
}

func installation(methods ...string) string {
	return "provider_installation {\n" + strings.Join(methods, "") + "}\n"
}

func method(name string, arguments ...string) string {
	return fmt.Sprintf("  %s {\n    %s\n  }\n", name, strings.Join(arguments, "\n    "))
}

func direct(rules ...string) string { return method("direct", rules...) }

func folderMirror(dir string, rules ...string) string {
	return method("filesystem_mirror", append(rules, fmt.Sprintf("path = %q", dir))...)
}

func networkMirror(url string, rules ...string) string {
	return method("network_mirror", append(rules, fmt.Sprintf("url = %q", url))...)
}

func ociTemplate(r *ocitest.Registry) string { return r.Host + "/${hostname}/${namespace}/${type}" }

func ociMirror(r *ocitest.Registry) string {
	return method("oci_mirror", fmt.Sprintf("repository_template = %q", ociTemplate(r)))
}

// publishOCI starts an OCI registry, and has tfdeps copy the mirrored releases to it.
func (w *world) publishOCI() *ocitest.Registry {
	r := ocitest.Start(w.t)
	m := w.ours()
	e2e.WriteFiles(w.t, m.Home, files{".tofurc": w.registry.CLIConfig() + r.CLIConfig()})
	m.need(widget+" 1.0.0", gadget+" 1.0.0")
	m.ok("mirror", "-platform="+here, "-platform="+second, "oci://"+ociTemplate(r))
	return r
}

func devOverride(name, dir string) string {
	return method("dev_overrides", fmt.Sprintf("%q = %q", name, dir))
}

func credentials(url, token string) string {
	return fmt.Sprintf("credentials %q { token = %q }\n", strings.Trim(strings.TrimPrefix(url, "https:"), "/"), token)
}

// stored packs files with no compression, all with one mode.
func stored(t *testing.T, mode fs.FileMode, content files) []byte {
	var buf bytes.Buffer
	archive := zip.NewWriter(&buf)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		header := &zip.FileHeader{Name: name}
		header.SetMode(mode)
		entry, err := archive.CreateHeader(header)
		e2e.Check(t, err)
		_, err = io.WriteString(entry, content[name])
		e2e.Check(t, err)
	}
	e2e.Check(t, archive.Close())
	return buf.Bytes()
}
