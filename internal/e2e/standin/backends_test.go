//go:build unix

package standin

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// stateOf returns a state with one resource of each provider.
func (m *machine) stateOf(names ...string) string {
	var resources []string
	for _, name := range names {
		resources = append(resources, fmt.Sprintf(`{
			"mode": "managed", "type": "%s_thing", "name": "a", "provider": "provider[\"%s\"]",
			"instances": [{"schema_version": 0, "attributes": {}}]
		}`, path.Base(name), m.world.addr(name)))
	}
	return fmt.Sprintf(`{"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "test", "outputs": {},
		"resources": [%s]}`, strings.Join(resources, ","))
}

// backend gives the root module a backend, with these lines in its block.
func (m *machine) backend(kind string, lines ...string) {
	m.Write("backend.tf", fmt.Sprintf("terraform {\n  backend %q {\n%s\n  }\n}\n", kind, strings.Join(lines, "\n")))
}

// A stateServer is the server of an http backend.
type stateServer struct {
	url   string
	mutex sync.Mutex
	state string
}

// serveState starts a server with a state, or with none if that is empty.
func (m *machine) serveState(state string) *stateServer {
	s := &stateServer{state: state}
	s.url = m.serve(s)
	return s
}

func (m *machine) serve(handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	m.Cleanup(server.Close)
	return server.URL
}

// httpBackend gives the root module an http backend that holds a state.
func (m *machine) httpBackend(state string) *stateServer {
	s := m.serveState(state)
	m.backend("http", fmt.Sprintf("address = %q", s.url))
	return s
}

func (s *stateServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch state := s.get(); {
	case r.Method == http.MethodPost:
		body, _ := io.ReadAll(r.Body)
		s.set(string(body))
	case state == "":
		http.NotFound(w, r)
	default:
		fmt.Fprint(w, state)
	}
}

func (s *stateServer) get() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.state
}

func (s *stateServer) set(state string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.state = state
}

// cloud gives the root module a cloud block, whose server has one workspace with no state.
func (m *machine) cloud() { m.serveCloud() }

// serveCloud is cloud, and returns the server's own host. Its registry is that of cloud.test.
func (m *machine) serveCloud() string {
	services := m.Registry.Hosts("cloud.test")["cloud.test"]
	discovery := fmt.Sprintf(`{"tfe.v2": "/api/v2/", "modules.v1": %q, "providers.v1": %q}`,
		services["modules.v1"], services["providers.v1"])
	replies := map[string]string{
		"/api/v2/ping": "",
		"/api/v2/organizations/acme/entitlement-set": `{"data": {"id": "org-1", "type": "entitlement-sets",
			"attributes": {"operations": true, "state-storage": true}}}`,
		"/api/v2/organizations/acme/workspaces/prod": `{"data": {"id": "ws-1", "type": "workspaces",
			"attributes": {"name": "prod", "execution-mode": "local", "terraform-version": "latest"}}}`,
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/.well-known/terraform.json" {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, discovery)
			return
		}
		w.Header().Set("Content-Type", "application/vnd.api+json")
		w.Header().Set("TFP-API-Version", "2.6")
		reply, ok := replies[r.URL.Path]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, reply)
	}))
	m.Cleanup(server.Close)
	m.Configure(fmt.Sprintf(`
host "cloud.test" { services = { "tfe.v2" = "%s/api/v2/" } }
credentials "cloud.test" { token = "dummy" }`, server.URL))
	m.Write("backend.tf", `terraform {
  cloud {
    hostname     = "cloud.test"
    organization = "acme"
    workspaces { name = "prod" }
  }
}`)
	return server.Listener.Addr().String()
}

func TestTheGenericHostIsTheClouds(t *testing.T) {
	with(t, []release{tofu}, func(t *testing.T, w *world) {
		w.registry.MustPublish(registrytest.Release{Addr: "cloud.test/acme/widget", Version: "1.0.0"})
		w.registry.MustPublishModule(registrytest.Module{
			Addr: "cloud.test/acme/net/any", Version: "1.0.0",
			Archive: registrytest.Archive{Files: map[string]string{"main.tf": e2e.Requiring("localterraform.com/acme/widget")}},
		})
		theirs, ours := w.plain(), w.standIn()
		for _, m := range []*machine{theirs, ours} {
			host := m.serveCloud()
			m.Configure(fmt.Sprintf(`credentials %q { token = "dummy" }`, host))
			m.Write("backend.tf", strings.Replace(m.Read("backend.tf"), "cloud.test", host, 1))
			m.Export("HTTPS_PROXY", w.registry.URL()) // A request for the generic name itself would end here.
			m.Write("main.tf", e2e.Calling("net", "localterraform.com/acme/net/any"))
			lacks(t, m.tool(0, "init -input=false"), handOverNotice)
		}
		equal(t, "the lock", ours.lock(), theirs.lock())
	})
}
