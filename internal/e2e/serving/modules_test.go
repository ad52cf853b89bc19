//go:build unix

package serving

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// A gitHost serves the repositories in a machine's home folder. Those below /private need a login,
// and those below /moved redirect to the URL in movedTo.
type gitHost struct {
	*httptest.Server
	machine  e2e.Machine
	movedTo  atomic.Value
	requests atomic.Int32
}

func newGitHost(m e2e.Machine) *gitHost {
	git, err := exec.LookPath("git")
	if err != nil {
		m.Skip(err)
	}
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + m.Home, "GIT_HTTP_EXPORT_ALL=1"},
	}
	g := &gitHost{machine: m}
	g.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.requests.Add(1)
		_, password, _ := r.BasicAuth()
		switch {
		case strings.HasPrefix(r.URL.Path, "/private") && password != "git-secret":
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasPrefix(r.URL.Path, "/moved"):
			rest := strings.TrimPrefix(r.RequestURI, "/moved")
			http.Redirect(w, r, fmt.Sprint(g.movedTo.Load(), rest), http.StatusFound)
		default:
			backend.ServeHTTP(w, r)
		}
	}))
	m.Cleanup(g.Close)
	return g
}

func (g *gitHost) host() string { return g.Listener.Addr().String() }

// publish makes a repository. If submodule is not empty, the repository has one from that URL,
// at the commit of the repository "plain".
func (g *gitHost) publish(name string, files map[string]string, submodule string) (url string) {
	m := g.machine
	m.Dir = m.Home + "/" + name
	e2e.WriteFiles(m, m.Dir, files)
	m.Commit("first")
	if submodule != "" {
		m.Write(".gitmodules", fmt.Sprintf("[submodule \"sub\"]\npath = sub\nurl = %s\n", submodule))
		m.Must(os.Mkdir(m.Path("sub"), 0o755))
		commit := strings.TrimSpace(m.Git("-C", m.Home+"/plain", "rev-parse", "HEAD"))
		m.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+",sub")
		m.Commit("second")
	}
	return g.URL + "/" + name
}

func publishAt(m e2e.Machine, addr, location string) {
	m.Registry.MustPublishModule(registrytest.Module{Addr: addr, Version: "1.0.0", Location: location})
}

func newOperator(t *testing.T, opts e2e.Options) e2e.Machine {
	m := e2e.NewMachine(t, opts)
	m.Export("GIT_SSL_CAINFO", m.CertFile())
	return m
}

// publishEstate publishes acme/app/aws, which is a folder of a git repository. It calls a
// sibling folder and the archive acme/net/aws, which needs the provider acme/widget.
func publishEstate(m e2e.Machine, git *gitHost) {
	host := string(m.Dialect.DefaultHost())
	m.Registry.MustPublish(registrytest.Release{Addr: host + "/acme/widget", Version: "1.0.0"})
	m.Registry.MustPublishModule(registrytest.Module{
		Addr: host + "/acme/net/aws", Version: "v1.2.0",
		Archive: registrytest.Archive{Files: map[string]string{"main.tf": e2e.Requiring("acme/widget")}},
	})
	repository := git.publish("app", map[string]string{
		"modules/app/main.tf":    e2e.Calling("common", "../common") + e2e.Calling("net", "acme/net/aws"),
		"modules/common/main.tf": "# common\n",
	}, "")
	publishAt(m, host+"/acme/app/aws", "git::"+repository+"//modules/app?ref=main")
}

// newClient returns a machine whose only CLI configuration is config.
func newClient(operator e2e.Machine, config string) e2e.Machine {
	m := e2e.NewMachine(operator.T, e2e.Options{Dialect: operator.Dialect, Registry: operator.Registry})
	m.Write(m.ConfigFile(), config)
	m.Write("main.tf", e2e.Calling("app", "acme/app/aws", `version = "~> 1.0"`))
	return m
}

func wantEstate(m e2e.Machine) {
	m.Helper()
	m.Read(".terraform/modules/app/modules/common/main.tf")
	manifest := m.Read(".terraform/modules/modules.json")
	if !strings.Contains(manifest, `"Source":"`+string(m.Dialect.DefaultHost())+`/acme/net/aws"`) {
		m.Errorf("modules.json lacks the original addresses:\n%s", manifest)
	}
}

func TestRealToolsGetModules(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		m := newOperator(t, e2e.Options{Dialect: dialect})
		git := newGitHost(m)
		publishEstate(m, git)
		flags := []string{"-allow-source=" + string(dialect.DefaultHost()) + "=" + git.host(), "mirror"}
		s := startServer(m, flags...)

		client := newClient(m, s.CLIConfig)
		client.Script(0, m.Tool()+" init")
		wantEstate(client)
		s.wantMetrics("", map[string]int{`cache_misses_total{kind="module"}`: 2})
		// This asks the provider's own registry, which the host block must not hide.
		client.Script(0, m.Tool()+" providers lock -platform=darwin_arm64")

		m.Registry.Close()
		git.Close()
		for _, config := range []string{s.CLIConfig, startServer(m, flags...).CLIConfig} {
			client = newClient(m, config)
			client.Script(0, m.Tool()+" init")
			wantEstate(client)
		}
	})
}

func TestRealToolsWithTokens(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		host := dialect.DefaultHost()
		origin := registrytest.Start(t, registrytest.Options{Token: "servers-secret"})
		m := newOperator(t, e2e.Options{Dialect: dialect, Registry: origin})
		credentials := func(host, token string) string {
			return fmt.Sprintf("credentials %q {\n  token = %q\n}\n", host, token)
		}
		m.Configure(credentials(string(host), "servers-secret"))
		git := newGitHost(m)
		publishEstate(m, git)
		m.Write("token", "mirrors-secret")
		s := startServer(m, "-token-file=token", "-allow-source="+string(host)+"="+git.host(), "mirror")
		if s.CLIConfig != "" {
			t.Errorf("a server with a token printed\n%s", s.CLIConfig)
		}

		config := m.Script(0, "tfdeps serve -token-file=token -print-config -url="+s.URL)
		_, key, _ := strings.Cut(config, "/key-")
		mirrorHost := strings.Trim(strings.TrimPrefix(s.URL, "https://"), "/")
		tokens := credentials(string(host), "clients-secret") + credentials(mirrorHost, "mirrors-secret")
		client := newClient(m, config+tokens)
		client.Script(0, m.Tool()+" init")
		wantEstate(client)

		s.want(http.StatusUnauthorized, "v1/modules/"+string(host)+"/acme/net/aws/versions", "servers-secret")
		s.stop()
		if log := s.logged(); strings.Contains(log+config, "-secret") || strings.Contains(log, key[:16]) {
			t.Errorf("a secret is shown:\n%s\n%s", config, log)
		}
		m.Script(1, "grep -r -e -secret mirror")
		for _, request := range origin.Requests() {
			if sent := request.Header.Get("Authorization"); sent != "" && sent != "Bearer servers-secret" {
				t.Errorf("%s got %q", request.Path, sent)
			}
		}
	})
}

func TestServesAFolderFromMirrorModules(t *testing.T) {
	e2e.InBothDialects(t, func(t *testing.T, dialect provider.Dialect) {
		m := newOperator(t, e2e.Options{Dialect: dialect})
		m.Export("TFDEPS_DIALECT", dialect.String())
		git := newGitHost(m)
		publishEstate(m, git)
		direct := e2e.Calling("direct", "git::"+git.URL+"/app//modules/common?ref=main")
		m.Write("main.tf", e2e.Calling("app", "acme/app/aws")+direct)
		m.Script(0, "tfdeps mirror -modules ../carried")
		m.Registry.Close()
		git.Close()
		const policy = "policy {\n  modules {\n    allow = [\"acme/*\", \"git::%s/*\"]\n  }\n}\n"
		m.Write("policy.hcl", fmt.Sprintf(policy, git.URL))
		s := startServer(m, "-offline", "-policy=policy.hcl", "../carried")

		client := newClient(m, s.CLIConfig)
		client.Script(0, m.Tool()+" init")
		wantEstate(client)

		client = newClient(m, "")
		client.Write("direct.tf", direct)
		client.Export("TFDEPS_MODULE_MIRROR", s.URL)
		client.Script(0, "tfdeps -dialect="+dialect.String()+" get")
		wantEstate(client)
		client.Read(".terraform/modules/direct/modules/common/main.tf")
	})
}

func TestGitReachesOnlyNamedHosts(t *testing.T) {
	t.Parallel()
	const public, private = "registry.terraform.io", "registry.example.com"
	m := newOperator(t, e2e.Options{Hosts: []provider.Host{public, private}})
	named, unnamed := newGitHost(m), newGitHost(m)
	m.Write(m.Home+"/.netrc", "machine 127.0.0.1 login git password git-secret\n")
	files := map[string]string{"main.tf": "# module\n"}
	plain := named.publish("plain", files, "")
	named.movedTo.Store(unnamed.URL + "/plain")
	needsLogin := named.publish("private", files, "")
	s := startServer(m, "-allow="+private,
		"-allow-source="+public+"="+named.host(), "-allow-source="+private+"="+named.host(), "mirror")

	for _, c := range []struct {
		module, repository string
		status             int
	}{
		{public + "/acme/near", named.publish("near", files, plain), http.StatusOK},
		{public + "/acme/far", named.publish("far", files, unnamed.URL+"/plain"), http.StatusForbidden},
		{public + "/acme/local", named.publish("local", files, m.Home+"/plain"), http.StatusForbidden},
		{public + "/acme/moved", named.URL + "/moved", http.StatusBadGateway},
		{private + "/acme/moved", named.URL + "/moved", http.StatusBadGateway},
		{public + "/acme/login", needsLogin, http.StatusBadGateway},
		{private + "/acme/login", needsLogin, http.StatusOK},
	} {
		publishAt(m, c.module+"/aws", "git::"+c.repository)
		s.want(c.status, "v1/modules/"+c.module+"/aws/1.0.0/module.zip", "")
	}
	if n := unnamed.requests.Load(); n > 0 {
		t.Errorf("a host that was not named got %d requests", n)
	}
}

func TestReplicasShareModules(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"1GB", "1kB"} {
		m := e2e.NewMachine(t, e2e.Options{})
		const releases = 4
		for i := range releases {
			m.Registry.MustPublishModule(registrytest.Module{
				Addr: "acme/net/aws", Version: fmt.Sprintf("1.%d.0", i),
				Archive: registrytest.Archive{Files: map[string]string{"main.tf": fmt.Sprint("# release ", i)}},
			})
		}
		servers := startReplicas(m, "-max-size="+limit, "shared")
		var wg sync.WaitGroup
		for client := range 2 * len(servers) {
			wg.Go(func() {
				for i := range 3 * releases {
					n := (i + client) % releases
					path := fmt.Sprintf("v1/modules/registry.terraform.io/acme/net/aws/1.%d.0/module.zip", n)
					zip := servers[client%len(servers)].want(http.StatusOK, path, "")
					if !strings.Contains(zip, fmt.Sprint("# release ", n)) {
						t.Errorf("%s is %q", path, zip)
					}
				}
			})
		}
		wg.Wait()
		if n := m.Registry.Requests().Count(registrytest.KindModuleArchive); limit == "1GB" && n != releases {
			t.Errorf("there were %d downloads of %d releases", n, releases)
		}
		for _, s := range servers {
			s.stop()
		}
		m.Script(0, "tfdeps mirror -verify -allow-unchecked shared")
	}
}

func TestPrintedBlockKeepsAHostsOtherServices(t *testing.T) {
	t.Parallel()
	m := e2e.NewMachine(t, e2e.Options{})
	host := string(m.Registry.Host())
	m.Script(0, "tfdeps serve -print-config -url=https://mirror.example.com/m -allow="+host,
		`"modules.v1"   = "https://mirror.example.com/m/v1/modules/`+host+`/"`, `"providers.v1" = "https://`+host+"/")

	m.Registry.ResetRequests()
	config := startServer(m, "-allow="+host, "mirror").CLIConfig
	if n := len(m.Registry.Requests()); n > 0 || !strings.Contains(config, "# This hides") {
		t.Errorf("a starting server made %d requests, and printed\n%s", n, config)
	}
	m.Script(1, "tfdeps serve -print-config -url=mirror.example.com", "must be like")
	m.Script(1, "tfdeps serve -allow-source=git.example.com", "a registry and a host")
}

func TestALockHoldsWithAndWithoutTheServer(t *testing.T) {
	t.Parallel()
	m := newOperator(t, e2e.Options{Dialect: provider.Terraform})
	git := newGitHost(m)
	repository := git.publish("app", map[string]string{
		"main.tf": e2e.Calling("common", "./linked"), "common/main.tf": "# common\n",
	}, "")
	m.Script(0, "cd ~/app && ln -s common linked && ln -s linked/main.tf copy.tf")
	author := m
	author.Dir = m.Home + "/app"
	author.Commit("links")
	publishAt(m, "registry.terraform.io/acme/app/aws", "git::"+repository+"?ref=main")
	s := startServer(m, "-allow-source=registry.terraform.io="+git.host(), "mirror")

	const lock = ".terraform.modules.lock.hcl"
	direct := newOperator(t, e2e.Options{Dialect: m.Dialect, Registry: m.Registry})
	direct.Write("main.tf", e2e.Calling("app", "acme/app/aws", `version = "~> 1.0"`))
	direct.Script(0, "tfdeps lock -modules")
	served := newClient(m, s.CLIConfig)
	served.Write(lock, direct.Read(lock))
	served.Script(0, "tfdeps init && terraform plan")

	// The real tool's copy has files in the place of links. That is no edit, unless their content differs.
	const realCopy = "rm -r .terraform; terraform get; test -f .terraform/modules/app/copy.tf && "
	served.Script(0, realCopy+"tfdeps init && ! test -e .terraform/modules/.tfdeps-replaced")
	served.Script(0, realCopy+"echo '# edited' >.terraform/modules/app/copy.tf && tfdeps init", "may hold edits")

	served = newClient(m, s.CLIConfig)
	served.Script(0, "tfdeps lock -modules")
	direct.Write(lock, served.Read(lock))
	direct.Script(0, "rm -rf .terraform && TFDEPS_CACHE_DIR=~/other tfdeps init")
}
