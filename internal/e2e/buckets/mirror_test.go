//go:build unix

package buckets

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/buckettest"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/provider"
)

func TestAcrossAnAirGap(t *testing.T) {
	t.Parallel()
	const secret = "dummy-secret"
	m := withRepository(t, provider.Terraform)
	server := httptest.NewServer(&buckettest.Server{Objects: objects()})
	defer server.Close()
	m.Export("STORAGE_EMULATOR_HOST", server.URL)
	m.Write("main.tf",
		e2e.Calling("s3", "s3::"+server.URL+"/b/folder?aws_access_key_id=dummy&aws_access_key_secret="+secret)+
			e2e.Calling("gcs", "www.googleapis.com/storage/v1/b/net.zip//sub")+
			e2e.Calling("hg", "hg::file://"+m.Home+"/net?rev=v1"))
	output := m.Script(0, "exec 2>&1; tfdeps lock -modules && tfdeps init && tfdeps mirror -modules -verbose ~/mirror")
	want := installed(m)

	server.Close()
	m.Export("TFDEPS_MODULE_MIRROR", m.Home+"/mirror")
	output += m.Script(0, "exec 2>&1; rm -r .terraform ~/net && TFDEPS_CACHE_DIR=~/other tfdeps init -verbose")
	equal(m, installed(m), want)
	m.Script(0, "terraform plan")
	equal(m, strings.Contains(output, secret), false)
	for name, content := range filesBelow(m, m.Home) {
		mustHoldIt := name == "work/main.tf" || name == "work/.terraform/modules/modules.json"
		if strings.Contains(name+content, secret) && !mustHoldIt {
			t.Errorf("%s holds the key", name)
		}
	}
}

func TestRequirePinned(t *testing.T) {
	t.Parallel()
	m := withRepository(t, provider.Terraform)
	mock := &buckettest.Server{Objects: objects()}
	mock.Objects["net.zip@7"] = buckettest.Zip("main.tf", "")
	server := serve(t, mock)
	m.Export("STORAGE_EMULATOR_HOST", server)
	m.Write(".tfdeps.hcl", "policy {\n  modules {\n    require_pinned = true\n  }\n}\n")
	s3, gcs, hg := "s3::"+server+"/b/", "gcs::https://www.googleapis.com/storage/v1/b/", "hg::file://"+m.Home+"/net"
	changeset := m.Script(0, `hg log -R ~/net -r v1 -T '{node}'`)
	m.Script(0, `cd ~/net && hg bookmark -i both && hg log -r v1 -T '{node} both\n' >>.hgtags &&
		hg branch -q tags/v1 && hg commit -m three`)
	for _, source := range []string{
		s3 + "net.zip?version=7", gcs + "net.zip#7", hg + "?rev=" + changeset, hg + "?rev=v1",
	} {
		m.Write("main.tf", e2e.Calling("m", source))
		m.Script(0, "tfdeps get")
	}
	for _, source := range []string{
		s3 + "net.zip", s3 + "folder?version=7", gcs + "folder#7",
		hg + "?rev=default", hg + "?rev=tip", hg + "?rev=both", hg + "?rev=tags/v1",
	} {
		m.Write("main.tf", e2e.Calling("m", source))
		m.Script(1, "tfdeps get", "modules.require_pinned")
	}
}
