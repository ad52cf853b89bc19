//go:build unix

package serving

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// A server is one process of "tfdeps serve".
type server struct {
	*testing.T
	URL       string `json:"url"`
	CLIConfig string `json:"cli_config"`

	cmd    *exec.Cmd
	wait   func() error
	log    string // It is the path of the file.
	client *http.Client
}

// startServer serves HTTPS with the certificate that every machine trusts, from copies in cert.pem and key.pem.
func startServer(m e2e.Machine, args ...string) *server {
	m.Helper()
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	writeCertificate(m, donor.TLS.Certificates[0])

	s := &server{T: m.T, client: donor.Client()}
	flags := []string{"serve", "-json", "-listen=127.0.0.1:0", "-tls-cert=cert.pem", "-tls-key=key.pem"}
	s.cmd = m.Command(e2e.Tfdeps(m), append(flags, args...)...)
	log, err := os.CreateTemp(m.Home, "log")
	m.Must(err)
	defer log.Close()
	s.log, s.cmd.Stderr = log.Name(), log
	stdout, err := s.cmd.StdoutPipe()
	m.Must(err)
	m.Must(s.cmd.Start())
	s.wait = sync.OnceValue(s.cmd.Wait)
	m.Cleanup(func() { _ = s.wait() }) // The test's context has killed it by then.
	if err := json.NewDecoder(stdout).Decode(s); err != nil || s.URL == "" {
		m.Fatalf("serve did not start: %v\n%s", err, s.logged())
	}
	return s
}

func writeCertificate(m e2e.Machine, certificate tls.Certificate) {
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	m.Must(err)
	m.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	m.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})))
}

func (s *server) logged() string {
	data, err := os.ReadFile(s.log)
	e2e.Check(s, err)
	return string(data)
}

// signal sends a signal, and waits for one more line with message in the log.
func (s *server) signal(signal os.Signal, message string) {
	s.Helper()
	before := strings.Count(s.logged(), message)
	e2e.Check(s, s.cmd.Process.Signal(signal))
	s.await(message, func() bool { return strings.Count(s.logged(), message) > before })
}

func (s *server) await(what string, condition func() bool) {
	s.Helper()
	for began := time.Now(); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			s.Fatalf("gave up waiting for %q:\n%s", what, s.logged())
		}
	}
}

func (s *server) stop() {
	s.Helper()
	s.signal(syscall.SIGTERM, "shutting down")
	e2e.Check(s, s.wait())
}

// fetch asks for a path, with a token unless that is empty.
func (s *server) fetch(path, token string) (status int, body string, err error) {
	req, err := http.NewRequestWithContext(s.Context(), http.MethodGet, s.URL+path, nil)
	if err != nil {
		return 0, "", err
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	reply, err := s.client.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	return reply.StatusCode, string(data), err
}

// want checks the status of a reply, and returns its body. Any goroutine may call it.
func (s *server) want(status int, path, token string) string {
	s.Helper()
	got, body, err := s.fetch(path, token)
	if err != nil || got != status {
		s.Errorf("GET %s: %d %.200q, %v; want %d\n%s", path, got, body, err, status, s.logged())
	}
	return body
}

// metric returns the value of one series, which is named without the common prefix.
func (s *server) metric(series, token string) int {
	s.Helper()
	page := s.want(http.StatusOK, "metrics", token)
	_, rest, _ := strings.Cut(page, "\ntfdeps_serve_"+series+" ")
	written, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.Atoi(written)
	if err != nil {
		s.Fatalf("%s: %v in\n%s", series, err, page)
	}
	return value
}

func (s *server) wantMetrics(token string, want map[string]int) {
	s.Helper()
	for series, value := range want {
		// A request is counted just after its last byte is sent.
		s.await(series+" "+strconv.Itoa(value), func() bool { return s.metric(series, token) >= value })
		if got := s.metric(series, token); got != value {
			s.Errorf("%s is %d, want %d", series, got, value)
		}
	}
}
