package e2e

import (
	"fmt"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/internal/realtools"
)

// StartS3 runs SeaweedFS on loopback until the test ends, and returns its URL. It has a bucket named "states".
// It checks the signature of a request that has one. The access key "dummy" has the secret "dummy",
// and "long" has the secret "dummy/secret+key".
func StartS3(t *testing.T) string {
	m := NewMachine(t, Options{})
	m.Write("s3.json", `{"identities": [
		{"name": "test", "credentials": [{"accessKey": "dummy", "secretKey": "dummy"}], "actions": ["Admin"]},
		{"name": "long", "credentials": [{"accessKey": "long", "secretKey": "dummy/secret+key"}], "actions": ["Admin"]},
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
		Check(t, err)
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}
