// Package e2e is the fixture of the end-to-end suites, which are in the folders below it. It gives a test a user's
// machine: a home folder, an environment, a registry on loopback, the built command, the real tools and git.
//
// A suite calls [Main] from its TestMain, and each test starts with [NewMachine]:
//
//	func TestMain(m *testing.M) { e2e.Main(m) }
//
//	func TestInit(t *testing.T) {
//		m := e2e.NewMachine(t, e2e.Options{Dialect: provider.Tofu})
//		m.Registry.MustPublish(registrytest.Release{Addr: "registry.opentofu.org/acme/widget", Version: "1.0.0"})
//		m.Write("main.tf", e2e.Requiring("acme/widget"))
//		m.Script(0, "tfdeps init", "acme/widget")
//	}
//
// Any other test that runs the go command in a child process calls [TrackSources].
package e2e
