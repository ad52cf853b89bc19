//go:build unix

package standin

import (
	"strings"
	"testing"
	"time"

	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func TestMinAgeBindsTheRealTool(t *testing.T) {
	with(t, current, func(t *testing.T, w *world) {
		publish := func(name, version string, daysAgo int) {
			date := time.Now().AddDate(0, 0, -daysAgo)
			w.registry.MustPublish(registrytest.Release{Addr: w.addr(name), Version: version, Date: date})
		}
		publish(widget, "1.1.0", 30)
		publish(extra, "1.1.0", 1)
		m := w.standIn()
		m.need(widget)
		m.httpBackend(m.stateOf(extra))
		m.Write(".tfdeps.hcl", `policy { min_age = "7d" }`)

		// Only the remote state needs this provider, so the backend step chooses its version.
		m.fails("init", "the state needs "+w.addr(extra), "1.1.0 is too young")
		lacks(t, strings.Join(m.installed(), " "), extra)
		publish(extra, "1.0.0", 30)
		m.tool(0, "init", "1.0.0 is used, because "+w.addr(extra)+" 1.1.0 is too young")
		contains(t, strings.Join(m.installed(), " "), extra+"/1.0.0")
		lacks(t, strings.Join(m.installed(), " "), extra+"/1.1.0")
		m.tool(0, "init -upgrade")
		lacks(t, strings.Join(m.installed(), " "), extra+"/1.1.0")

		m.fails("get -unknown-flag", "would bypass min_age")
		m.need(widget, extra+" 1.1.0")
		m.fails("init -upgrade", "1.1.0 is too young")
	})
}
