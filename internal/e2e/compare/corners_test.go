package compare

import (
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// These are the places where two features meet.

func TestCorners(t *testing.T) {
	scripts{
		"relative paths after -chdir": func(m *machine) {
			m.write(files{"sub/main.tf": e2e.Requiring(widget)})
			m.write(packedIn("sub/m", m.mirrored()...))
			m.ok("-chdir=sub", "init", "-plugin-dir=m")
			m.ok("-chdir=sub", "providers", "lock", "-fs-mirror=m", "-platform="+second)
			m.ok("-chdir=sub", "providers", "mirror", "out")
			m.Remove("sub/.terraform/providers")
			m.Configure(installation(folderMirror("m")))
			m.ok("-chdir=sub", "init")
			m.note("files", tree(m.t, m.Dir, ".hcl", ".json", ".zip", "plugin_path"))
		},
		"a lock with CRLF and a BOM": func(m *machine) {
			m.ok("init")
			m.write(files{lockName: "\ufeff" + strings.ReplaceAll(m.lock(), "\n", "\r\n")})
			m.Remove(".terraform")
			m.ok("init")
			m.ok("providers", "lock")
		},
		"readonly and the state": func(m *machine) {
			m.ok("init")
			m.need(widget + " ~> 1.0")
			m.write(files{"terraform.tfstate": stateOf(m.addr(gadget))})
			m.ok("init", "-lockfile=readonly")
			m.write(files{"terraform.tfstate": stateOf(m.addr(extra))})
			m.fails("init", "-lockfile=readonly")
		},
		"a state from the other tool": func(m *machine) {
			m.registry.MustPublish(registrytest.Release{Addr: "registry.opentofu.org/acme/old", Version: "1.0.0"})
			m.registry.MustPublish(registrytest.Release{Addr: "registry.terraform.io/acme/old", Version: "1.0.0"})
			for _, host := range []string{"registry.terraform.io", "registry.opentofu.org"} {
				m.write(files{"terraform.tfstate": stateOf(host + "/acme/old")})
				m.ok("init")
				contains(m.t, m.lock(), "acme/old")
			}
		},
		"dev_overrides and the other commands": func(m *machine) {
			m.Configure(installation(devOverride(widget, m.folder()), direct()))
			m.mirror()
			m.ok("providers", "lock")
		},
		"dev_overrides, the state and an upgrade": func(m *machine) {
			m.lockedAt1()
			m.Remove(".terraform")
			m.write(files{"terraform.tfstate": stateOf(m.addr(widget))})
			m.Configure(installation(devOverride(widget, m.folder()), direct()))
			m.ok("init")
			m.ok("init", "-upgrade")
		},
		"-get=false": func(m *machine) {
			m.publishModule(m.addr("acme/net/aws"), "1.0.0", files{"main.tf": e2e.Requiring(extra)})
			m.write(files{"main.tf": e2e.Calling("net", "acme/net/aws")})
			m.says(m.fails("init", "-get=false"), "module.net", "-get=false")
			m.ok("get")
			m.ok("init", "-get=false", "-upgrade")
		},
		"prereleases and metadata": func(m *machine) {
			for _, version := range []string{"3.0.0-rc1", "2.1.0+b1"} {
				m.publish(registrytest.Release{Addr: widget, Version: version})
			}
			for _, constraint := range []string{">= 2", "3.0.0-rc1"} {
				m.need(widget + " " + constraint)
				m.ok("init", "-upgrade")
				m.mirror()
			}
			m.need(widget)
			m.fails("init")
		},
		"a release for a future protocol": func(m *machine) {
			m.publish(registrytest.Release{Addr: widget, Version: "1.2.0", Protocols: []string{"99.0"}})
			m.says(m.fails("init"), "protocol")
			m.fails("providers", "lock")
		},
		"a locked version that is gone": func(m *machine) {
			m.write(files{lockName: "provider \"" + m.addr(widget) + "\" {\n  version = \"1.0.5\"\n}\n"})
			m.says(m.fails("init"), "1.0.5", "withdrawn")
			m.fails("providers", "lock")
			m.ok("init", "-upgrade")
		},
		"the state and no configuration": func(m *machine) {
			m.ok("init")
			m.Remove("main.tf")
			m.write(files{"terraform.tfstate": stateOf(m.addr(extra))})
			m.ok("init")
		},
		"a mirror and stale entries": func(m *machine) {
			m.lockedAt1()
			m.need(widget)
			m.mirror()
			m.need(widget + " > 1")
			m.fails("providers", "mirror", "out")
		},
	}.run(t)
}
