//go:build unix

package buckets

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/buckettest"
	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/provider"
)

var netZip = buckettest.Zip("sub/main.tf", "# new\n")

func objects() map[string]string {
	return map[string]string{
		"net.zip":               netZip,
		"odd name+(1)=é.zip":    netZip,
		"packed":                netZip,
		"folder/main.tf":        "# top\n",
		"folder/a b+c.txt":      "text",
		"folder/deep/main.tf":   "# deep\n",
		"folder/deep/empty.txt": "",
	}
}

// calls returns a call of each kind of package in a bucket.
func calls(bucket string) string {
	sum := sha256.Sum256([]byte(netZip))
	return e2e.Calling("archive", fmt.Sprintf("%s/net.zip//sub?checksum=sha256:%x", bucket, sum)) +
		e2e.Calling("odd", bucket+"/odd%20name+(1)=%C3%A9.zip//sub") +
		e2e.Calling("packed", bucket+"/packed//sub?archive=zip") +
		e2e.Calling("folder", bucket+"/folder") +
		e2e.Calling("below", bucket+"/folder//deep")
}

func TestS3Server(t *testing.T) {
	t.Parallel()
	server := e2e.StartS3(t)
	for key, content := range objects() {
		put, err := http.NewRequestWithContext(t.Context(), http.MethodPut,
			server+"/states/"+(&url.URL{Path: key}).EscapedPath(), strings.NewReader(content))
		e2e.Check(t, err)
		reply, err := http.DefaultClient.Do(put)
		e2e.Check(t, err)
		e2e.Check(t, reply.Body.Close())
		if reply.StatusCode != http.StatusOK {
			t.Fatalf("storing %s: %s", key, reply.Status)
		}
	}
	const keys = "?aws_access_key_id=long&aws_access_key_secret=dummy/secret%2Bkey"
	for _, dialect := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		t.Run(string(dialect), func(t *testing.T) {
			m := newMachine(t, dialect)
			m.Export("AWS_ENDPOINT_URL_S3", server)
			m.Write("main.tf", calls("s3::https://s3-eu-west-1.amazonaws.com/states")+
				e2e.Calling("bare", "states.s3.amazonaws.com/net.zip//sub")+
				e2e.Calling("hosted", "s3::https://states.s3.eu-west-1.amazonaws.com/folder")+
				e2e.Calling("keys", "s3.amazonaws.com/states/net.zip//sub"+keys))
			alike(m)

			// The real tools ask for a bucket named "s3" here, and tofu would use HTTPS for the last.
			m.Write("main.tf", e2e.Calling("bare", "states.s3.eu-west-1.amazonaws.com/net.zip//sub")+
				e2e.Calling("dotted", "s3::https://s3.eu-west-1.amazonaws.com/states/folder")+
				e2e.Calling("plain", "s3::"+server+"/states/folder?region=home"))
			m.Script(0, "tfdeps init && "+m.Tool()+" plan")

			m.Export("AWS_SECRET_ACCESS_KEY", "wrong")
			m.Script(1, "tfdeps get -update", "refused the credentials")
		})
	}
}

func TestMocks(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		for bucket, old := range map[string]string{
			"s3::https://s3.amazonaws.com/b":               "?version=7",
			"gcs::https://www.googleapis.com/storage/v1/b": "#7",
		} {
			m := newMachine(t, dialect)
			mock := &buckettest.Server{Objects: objects()}
			mock.Objects["net.zip@7"] = buckettest.Zip("main.tf", "# old\n")
			server := serve(t, mock)
			m.Export("AWS_ENDPOINT_URL", server)
			m.Export("STORAGE_EMULATOR_HOST", strings.TrimPrefix(server, "http://"))
			m.Write("main.tf", calls(bucket)+e2e.Calling("old", bucket+"/net.zip"+old))
			alike(m)
			equal(m, m.Read(".terraform/modules/old/main.tf"), "# old\n")

			// Offline makes no request, and a lock needs none.
			m.Script(0, "tfdeps lock -modules")
			mock.Requests()
			m.Script(1, "tfdeps get -update -offline", "offline")
			m.Script(0, "rm -r .terraform && tfdeps init")
			equal(m, len(mock.Requests()), 0)
		}
	})
}

func TestOnlyTheFolderIsFetched(t *testing.T) {
	t.Parallel()
	m := newMachine(t, provider.Terraform)
	server := serve(t, &buckettest.Server{Objects: map[string]string{
		"vpc/main.tf": "", "vpc/dir/": "", "vpc-old/o.tf": "",
		"vpc/../up.tf": "", "vpc/a/../../../far.tf": "", "one.tf": "",
	}})
	m.Export("STORAGE_EMULATOR_HOST", server)
	for _, bucket := range []string{"s3::" + server + "/b", "www.googleapis.com/storage/v1/b"} {
		m.Write("main.tf", e2e.Calling("m", bucket+"/vpc"))
		m.Script(0, "tfdeps get", "left out objects", "count=2")
		equal(m, installed(m), map[string]string{"m/main.tf": ""})

		m.Write("main.tf", e2e.Calling("m", bucket+"/one.tf"))
		m.Script(1, "tfdeps get", `no object below "one.tf/"`)
	}
}

func TestSecretKeys(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		const secret = "dummy-secret"
		const keys = "aws_access_key_id=dummy&aws_access_key_secret=" + secret + "&aws_access_token=" + secret + "2"
		const manifest = ".terraform/modules/modules.json"
		m := newMachine(t, dialect)
		bucket := "s3::" + serve(t, &buckettest.Server{Objects: objects()}) + "/b/"
		run := func(status int, command string) {
			t.Helper()
			if output := m.Script(status, "tfdeps "+command+" 2>&1"); strings.Contains(output, secret) {
				t.Errorf("%s shows the key:\n%s", command, output)
			}
		}
		for _, failing := range []string{
			"none.zip?", "net.zip//none?", "net.zip&", "net.zip?version=1?", "net.zip?%zz&",
		} {
			m.Write("main.tf", e2e.Calling("m", bucket+failing+keys))
			run(1, "init -verbose")
			run(1, "init -json")
		}

		m.Write("main.tf", e2e.Calling("m", bucket+"net.zip//sub?"+keys))
		m.Script(0, "tfdeps get", "holds a secret key")
		for _, command := range []string{
			"init -upgrade -verbose", "lock -modules", "init -upgrade -json", "providers", "audit", "list", "sbom",
		} {
			run(0, command)
		}
		for name, content := range filesBelow(m, m.Home) {
			if strings.Contains(content, secret) && name != "work/main.tf" && name != "work/"+manifest {
				t.Errorf("%s holds the key", name)
			}
		}
		info, err := os.Stat(m.Path(manifest))
		m.Must(err)
		equal(m, info.Mode().Perm(), 0o600)

		// This is why modules.json must have the key.
		m.Script(0, m.Tool()+" plan")
		m.Write(manifest, strings.ReplaceAll(m.Read(manifest), secret, "hidden"))
		m.Script(1, m.Tool()+" plan -no-color", "Module source has changed")
	})
}
