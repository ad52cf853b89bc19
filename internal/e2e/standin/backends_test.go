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
func (m *machine) cloud() {
	replies := map[string]string{
		"/api/v2/ping": "",
		"/api/v2/organizations/acme/entitlement-set": `{"data": {"id": "org-1", "type": "entitlement-sets",
			"attributes": {"operations": true, "state-storage": true}}}`,
		"/api/v2/organizations/acme/workspaces/prod": `{"data": {"id": "ws-1", "type": "workspaces",
			"attributes": {"name": "prod", "execution-mode": "local", "terraform-version": "latest"}}}`,
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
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
}
