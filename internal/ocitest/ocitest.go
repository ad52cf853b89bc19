// Package ocitest runs a real OCI registry for tests: Debian's docker-registry,
// on loopback, with TLS and a password. Start with [Start].
package ocitest

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/cliconfig"
	"github.com/tfdeps/tfdeps/internal/realtools"
)

// The one account of every registry.
const (
	Username = "publisher"
	Password = "oci-test-password"

	// passwordHash is the bcrypt of Password, at the lowest cost.
	passwordHash = "$2a$04$lp6HqsM6wqmwt5zqUNpsKeS67u5cg/kibLsk2V1ErX4p6kV84cKGO"
)

// A Registry is a running registry, which wants the password for every request.
type Registry struct {
	// Host is "127.0.0.1:PORT".
	Host string
	// CertFile is for SSL_CERT_FILE. The certificate is that of httptest, so it is
	// also good for registrytest and for httptest.NewTLSServer.
	CertFile string
	// Client trusts the certificate, and sends no password.
	Client *http.Client

	storage string
}

// Start starts an empty registry, and stops it when the test ends. It skips the
// test as [realtools.System] does.
func Start(t testing.TB) *Registry {
	t.Helper()
	program, dir := realtools.System(t, "docker-registry"), t.TempDir()
	r := &Registry{CertFile: filepath.Join(dir, "cert.pem"), storage: filepath.Join(dir, "storage")}

	lender := httptest.NewTLSServer(nil)
	lender.Close()
	r.Client = lender.Client()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	for name, data := range map[string][]byte{
		"cert.pem":   pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		"key.pem":    pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"htpasswd":   []byte(Username + ":" + passwordHash + "\n"),
		"config.yml": fmt.Appendf(nil, config, r.storage),
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}

	cmd := exec.CommandContext(t.Context(), program, "serve", "config.yml")
	cmd.Dir, cmd.Env = dir, realtools.Env(dir)
	log, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		r.Client.CloseIdleConnections()
		_ = cmd.Wait() // the end of the test's context killed it
	})
	hung := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	defer hung.Stop()
	r.Host = awaitAddress(t, log)
	return r
}

const config = `version: 0.1
log: {level: info, accesslog: {disabled: true}}
storage:
  filesystem: {rootdirectory: %q}
  delete: {enabled: true}
auth:
  htpasswd: {realm: ocitest, path: htpasswd}
http:
  addr: 127.0.0.1:0
  secret: ocitest
  relativeurls: true
  tls: {certificate: cert.pem, key: key.pem}
`

var listening = regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)`)

// awaitAddress reads the log until it names the port, and discards the rest.
func awaitAddress(t testing.TB, log io.Reader) string {
	t.Helper()
	var seen strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if m := listening.FindStringSubmatch(lines.Text()); m != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return m[1]
		}
		seen.WriteString(lines.Text() + "\n")
	}
	t.Fatalf("docker-registry did not start:\n%s", &seen)
	return ""
}

// Credentials returns the account as a CLI configuration gives it.
func (r *Registry) Credentials() cliconfig.OCIConfig {
	account := cliconfig.OCICredentials{Prefix: r.Host, Username: Username, Password: Password}
	return cliconfig.OCIConfig{Credentials: []cliconfig.OCICredentials{account}}
}

// CLIConfig returns the account as an oci_credentials block.
func (r *Registry) CLIConfig() string {
	return fmt.Sprintf("oci_credentials %q {\n  username = %q\n  password = %q\n}\n", r.Host, Username, Password)
}

// BlobPath returns the file in which the registry keeps a blob or a manifest, for
// a test that damages it. The digest is "sha256:HEX", or a zh hash.
func (r *Registry) BlobPath(digest string) string {
	_, hex, _ := strings.Cut(digest, ":")
	return filepath.Join(r.storage, "docker", "registry", "v2", "blobs", "sha256", hex[:2], hex, "data")
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
