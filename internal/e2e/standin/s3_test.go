//go:build unix

package standin

import (
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/internal/realtools"
)

// startS3 runs SeaweedFS on loopback until the test ends, and returns its URL. It has a bucket named "states".
func startS3(t *testing.T) string {
	m := e2e.NewMachine(t, e2e.Options{})
	m.Write("s3.json", `{"identities": [
		{"name": "test", "credentials": [{"accessKey": "dummy", "secretKey": "dummy"}], "actions": ["Admin"]},
		{"name": "anonymous", "actions": ["Admin"]}
	]}`)
	args := []string{
		"server", "-dir=" + m.Dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.electionTimeout=1s", "-master.volumeSizeLimitMB=8", "-volume.minFreeSpace=0",
		"-filer", "-filer.localSocket=" + m.Path("filer.sock"),
		"-s3", "-s3.config=s3.json", "-s3.localSocket=" + m.Path("s3.sock"), "-s3.port.iceberg=0",
	}
	ports := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args,
			fmt.Sprintf("-%s.port=%d", part, ports[2*i]),
			fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
	}
	m.Export("AWS_EC2_METADATA_DISABLED", "true")
	server := m.Start(m.Command(realtools.Path(t, "weed"), args...))

	url := fmt.Sprintf("http://127.0.0.1:%d", ports[0])
	server.Reaches(func() bool {
		time.Sleep(100 * time.Millisecond)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, url+"/states", nil)
		m.Must(err)
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer reply.Body.Close()
		if reply.StatusCode/100 == 4 {
			t.Fatalf("making the bucket: %s", reply.Status)
		}
		return reply.StatusCode == http.StatusOK
	})
	return url
}

func freePorts(t *testing.T, count int) (ports []int) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		e2e.Check(t, err)
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

func TestS3(t *testing.T) {
	t.Parallel()
	url := startS3(t)
	for _, r := range current {
		t.Run(string(r), func(t *testing.T) {
			w := newWorld(t, r)
			w.publishReal()
			w.alike(func(m *machine) {
				m.Export("AWS_EC2_METADATA_DISABLED", "true")
				m.Export("AWS_ACCESS_KEY_ID", "dummy")
				m.Export("AWS_SECRET_ACCESS_KEY", "dummy")
				m.useRealProviders()
				m.backend("s3", fmt.Sprintf(`bucket = "states"
					key = "%s/%t"
					region = "us-east-1"
					endpoints = { s3 = %q }
					use_path_style = true
					skip_credentials_validation = true
					skip_metadata_api_check = true
					skip_requesting_account_id = true
					skip_s3_checksum = true`, r, m.standsIn, url))
				m.ok("init")
				m.tool(0, "apply -auto-approve -no-color", "2 added")

				// In a new checkout, only the state in the bucket needs the null provider.
				m.Remove(".terraform", lockName)
				m.Write("child/main.tf", "")
				m.okAsking("init")
				m.tool(2, "plan -detailed-exitcode -no-color", "1 to destroy")
			})
		})
	}
}
