package serve

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/mirror/internal/layout"
)

func FuzzRoute(f *testing.F) {
	for _, seed := range []string{
		"/example.com/acme/widget/index.json", "xn--caf-dma.example:8443/a/b/1.0.0+x.json", "/a/b/c/1.evidence",
		"/a/b/c/terraform-provider-c_1.0.0-RC1_linux_amd64.zip",
		"/v1/modules/example.com/a/b/c/versions", "/v1/modules/key-0/example.com/a/b/c/v1.0/download",
		"/../b/c/index.json", `/a/b\../c/index.json`, "/xn--..-/b/c/index.json",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		to := parseRoute(path)
		name := to.module.path()
		if to.module.Host != "" && (!filepath.IsLocal(name) || strings.Count(name, "/") != 4) {
			t.Errorf("%q names the module %q", path, name)
		}
		if to.subject() != providerSubject {
			return
		}
		file := layout.FolderOf("", to.ref.Addr).Join(to.ref.Filename())
		if !filepath.IsLocal(file) || strings.Count(filepath.ToSlash(file), "/") != 3 {
			t.Errorf("%q names %q", path, file)
		}
	})
}
