package compare

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestFlagsAboutResourcesChangeNothing(t *testing.T) {
	inBoth(t, func(t *testing.T, w *world) {
		theirs, ours := w.pair(func(m *machine) { m.write(files{"other/main.tf": "broken"}) })
		flag := "-target=widget_thing.a"
		if w.isTofu() {
			flag = `-exclude=module.a["x"].widget_thing.a`
		}
		for _, m := range []*machine{theirs, ours} {
			m.fails("init", "-plugin-dir=")
			m.ok("init", flag)
		}
		equal(t, "lock", ours.lock(), theirs.lock())
		for _, command := range []string{"init", "get", "lock", "providers"} {
			ours.ok(command, "-concise", "-deprecation=module:none", "-compact-warnings", "-consolidate-errors=false")
		}
	})
}

func TestJSONInto(t *testing.T) {
	t.Parallel()
	m := newWorld(t, provider.Tofu).ours()
	var document struct {
		Providers []json.RawMessage
		Error     json.RawMessage
	}
	contains(t, m.ok("init", "-json-into=out.json"), "Ready for")
	m.Must(json.Unmarshal([]byte(m.Read("out.json")), &document))
	equal(t, "providers", len(document.Providers), 2)

	m.need(widget + " 9.0.0")
	m.fails("init", "-json-into=out.json")
	m.Must(json.Unmarshal([]byte(m.Read("out.json")), &document))
	contains(t, string(document.Error), "9.0.0")
}

func TestLockFromAnOCIMirror(t *testing.T) {
	t.Parallel()
	w := newWorld(t, provider.Tofu)
	r := w.publishOCI()
	_, template, _ := strings.Cut(ociMirror(r), `repository_template = "`)
	template, _, _ = strings.Cut(template, `"`)
	for _, spelling := range []string{template, strings.ReplaceAll(template, "$", "")} {
		m := w.ours()
		m.Configure(r.CLIConfig())
		m.need(widget + " ~> 1.0")
		log := w.requests(func() { m.ok("providers", "lock", "-oci-mirror="+spelling) })
		contains(t, m.lock(), `"1.0.0"`)
		equal(t, "requests to the registry", len(log), 0)
	}
}

func TestGitHostWithNoUser(t *testing.T) {
	inBoth(t, func(t *testing.T, w *world) {
		c := newCatalogue(w, "", "")
		// This stands in for ssh, and serves the repository only if it is asked for rightly.
		ssh := filepath.Join(w.folder(), "ssh")
		script := fmt.Sprintf("#!/bin/sh\ncase \" $*\" in *\" work git-upload-pack 'acme/net.git'\") "+
			"exec git upload-pack %q;; esac\nexit 1\n", c.author.Dir)
		e2e.Check(t, os.WriteFile(ssh, []byte(script), 0o755))
		theirs, ours := w.pair(func(m *machine) {
			m.Export("GIT_SSH_COMMAND", ssh)
			m.write(files{"main.tf": e2e.Calling("net", "git::work:acme/net.git//mod?ref=v1")})
			m.ok("get")
		})
		for _, name := range []string{"modules.json", "net/mod/says.txt"} {
			name = ".terraform/modules/" + name
			equal(t, name, ours.Read(name), theirs.Read(name))
		}
	})
}

func TestAModuleIsPinnedToItsBuild(t *testing.T) {
	inBoth(t, func(t *testing.T, w *world) {
		for _, build := range []string{"a", "b", "c"} {
			w.publishModule(w.addr("acme/net/aws"), "1.0.0+"+build, files{"main.tf": "", "says.txt": build})
		}
		m := w.ours()
		for _, build := range []string{"b", "a"} {
			m.write(files{"main.tf": e2e.Calling("net", "acme/net/aws", `version = "1.0.0+`+build+`"`)})
			m.ok("get")
			equal(t, "build", m.Read(".terraform/modules/net/says.txt"), build)
		}
	})
}

func TestGenericHostsStandForEachRootsCloud(t *testing.T) {
	t.Parallel()
	w := newWorld(t, provider.Tofu)
	m := w.ours()
	m.Remove("main.tf")
	config := `credentials "one.test" { token = "one" }` + "\n"
	roots := []struct{ name, version, generic, block string }{
		{"one", "1.0.0", "localterraform.com", `cloud { hostname = "one.test" }`},
		{"two", "2.0.0", "localterraform.com", "cloud {\ntoken = \"two\"\n}"},
		{"three", "3.0.0", "localtofu.com", "backend \"remote\" {\nhostname = \"three.test\"\ntoken = \"three\"\n}"},
	}
	for _, root := range roots {
		host := root.name + ".test"
		r := registrytest.Start(t, registrytest.Options{Token: root.name})
		r.MustPublish(registrytest.Release{Addr: host + "/acme/widget", Version: root.version})
		r.MustPublishModule(registrytest.Module{
			Addr: host + "/acme/net/any", Version: root.version,
			Archive: registrytest.Archive{Files: files{"main.tf": e2e.Requiring(root.generic + "/acme/widget")}},
		})
		config += r.CLIConfig(provider.Host(host))
		m.Write(m.CertFile(), read(t, m.CertFile())+string(r.CertPEM()))
		m.write(files{root.name + "/main.tf": "terraform {\n" + root.block + "\n}\n" +
			e2e.Calling("net", root.generic+"/acme/net/any")})
	}
	m.Configure(config)
	m.Export("HTTPS_PROXY", w.registry.URL()) // A request for the generic name itself would end here.
	m.Export("TF_CLOUD_HOSTNAME", "two.test")
	for _, command := range []string{"lock", "providers", "outdated", "audit", "init"} {
		m.ok(command, "-recursive")
	}
	for _, root := range roots {
		contains(t, m.Read(root.name+"/"+lockName), `"`+root.generic+`/acme/widget"`, root.version)
	}
}

func TestMessagesNameRemoteModules(t *testing.T) {
	t.Parallel()
	w := newWorld(t, provider.Terraform)
	for version, inner := range map[string]string{
		"1.0.0": e2e.Requiring(widget+" >= 2.0") + "future {}\n",
		"2.0.0": "broken {",
		"3.0.0": e2e.Calling("gone", "../gone"),
	} {
		w.publishModule(w.addr("acme/net/aws"), version, files{"main.tf": e2e.Calling("in", "./in"), "in/main.tf": inner})
		for _, command := range []string{"lock", "providers", "init"} {
			m := w.ours()
			m.write(files{"net.tf": e2e.Calling("net", "acme/net/aws", `version = "`+version+`"`)})
			_, out := m.run(command)
			contains(t, out, ".terraform/modules/net/in/main.tf:")
			lacks(t, out, "../../", os.TempDir())
			if version == "1.0.0" && command != "providers" {
				contains(t, out, "from "+w.addr("acme/net/aws")+" 1.0.0")
			}
		}
	}
}
