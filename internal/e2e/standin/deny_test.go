//go:build unix

package standin

import (
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestDenialsBindTheRealTool(t *testing.T) {
	with(t, current, func(t *testing.T, w *world) {
		w.registry.MustPublish(registrytest.Release{Addr: w.addr(widget), Version: "1.1.0"})
		for _, version := range []string{"1.0.0", "1.1.0"} {
			w.registry.MustPublish(registrytest.Release{Addr: w.addr(extra), Version: version})
		}
		m := w.standIn()
		m.need(widget)
		m.httpBackend(m.stateOf(extra))
		m.Write(".tfdeps.hcl", "policy {\n  deny = [\""+w.addr(extra)+"@1.1.0\"]\n  modules { allow = [] }\n}\n")

		// Only the remote state needs this provider, so the backend step chooses its version.
		m.tool(0, "init", "1.0.0 is used, because")
		contains(t, strings.Join(m.installed(), " "), extra+"/1.0.0")
		lacks(t, strings.Join(m.installed(), " "), extra+"/1.1.0")

		m.fails("get -unknown-flag", "would bypass the rules for modules")
		m.Write("net.tf", e2e.Calling("net", w.addr("acme/net")+"/any"))
		m.fails("get", "modules.allow")
		m.fails("init", "modules.allow")
	})
}
