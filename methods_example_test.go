package tfdeps_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// A demo is a repository and a registry for the examples. The registry has acme/widget
// 1.4.0, 1.5.0 and 2.0.0, and the module acme/net/aws 1.0.0. The root module envs/dev
// asks for the widget ">= 1.0", and envs/prod for "1.4.0" and for the module.
type demo struct {
	dir      string
	registry *registrytest.Registry
	opts     tfdeps.Options
	client   *tfdeps.Client
}

func newDemo() *demo {
	registry, err := registrytest.New(registrytest.Options{})
	orPanic(err)
	for _, version := range []string{"1.4.0", "1.5.0", "2.0.0"} {
		registry.MustPublish(registrytest.Release{Addr: "acme/widget", Version: version})
	}
	registry.MustPublishModule(registrytest.Module{
		Addr: "acme/net/aws", Version: "1.0.0", Archive: registrytest.Archive{Files: map[string]string{"main.tf": ""}},
	})
	d := &demo{registry: registry}
	d.dir, err = os.MkdirTemp("", "example")
	orPanic(err)
	d.write("envs/dev/main.tf", widgetConfig(">= 1.0"))
	d.write("envs/prod/main.tf", widgetConfig("1.4.0")+callsNet("~> 1.0"))
	d.opts = tfdeps.Options{Dir: d.dir, Env: []string{}, HTTPClient: registry.Client(), CacheDir: d.path(".store")}
	d.client, err = tfdeps.New(d.opts)
	orPanic(err)
	return d
}

func widgetConfig(constraints string) string {
	return fmt.Sprintf(`terraform {
  required_providers {
    widget = { source = "acme/widget", version = %q }
  }
}
`, constraints)
}

func callsNet(constraint string) string {
	return fmt.Sprintf("module \"net\" {\n  source  = \"acme/net/aws\"\n  version = %q\n}\n", constraint)
}

func (d *demo) path(name string) string { return filepath.Join(d.dir, name) }

func (d *demo) write(name, content string) {
	orPanic(os.MkdirAll(filepath.Dir(d.path(name)), 0o777))
	orPanic(os.WriteFile(d.path(name), []byte(content), 0o666))
}

// locked gives both root modules their lock files.
func (d *demo) locked() *demo {
	_, err := d.client.LockAll(context.Background(), []string{"envs/..."}, tfdeps.LockOptions{})
	orPanic(err)
	return d
}

func (d *demo) close() {
	d.registry.Close()
	_ = os.RemoveAll(d.dir)
}

func orPanic(err error) {
	if err != nil {
		panic(err)
	}
}

func ExampleClient_Init() {
	d := newDemo()
	defer d.close()
	ctx, client := context.Background(), d.client

	result, err := client.Init(ctx, "envs/prod", tfdeps.InitOptions{})
	if err != nil {
		panic(err)
	}
	for _, p := range result.Providers {
		fmt.Println(p.Addr, p.Version)
	}
	// Output: registry.terraform.io/acme/widget 1.4.0
}

func ExampleClient_UpdateLock() {
	d := newDemo()
	defer d.close()
	ctx, client := context.Background(), d.client

	lock := []byte(`provider "registry.terraform.io/acme/widget" {
  version     = "1.4.0" # reviewed by the platform team
  constraints = "~> 1.0"
}
`)
	result, err := client.UpdateLock(ctx, lock, "acme/widget", tfdeps.UpdateLockOptions{
		Platforms: []provider.Platform{{OS: "darwin", Arch: "arm64"}, {OS: "linux", Arch: "amd64"}},
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Provider.Previous, "->", result.Provider.Version)
	fmt.Println(strings.Split(string(result.Content), "\n")[1])
	// Output:
	// 1.4.0 -> 1.5.0
	//   version     = "1.5.0" # reviewed by the platform team
}

func ExampleErrorCode() {
	d := newDemo()
	defer d.close()
	ctx, client := context.Background(), d.client
	d.write("envs/next/main.tf", callsNet("~> 9.0"))

	_, err := client.Init(ctx, "envs/next", tfdeps.InitOptions{})
	fmt.Println(tfdeps.ErrorCode(err))
	var conflict *modules.ConflictError
	if errors.As(err, &conflict) {
		fmt.Println(conflict.Key, "wants", conflict.Constraint, "of", conflict.Available)
	}
	// Output:
	// version_conflict
	// net wants ~> 9.0 of [1.0.0]
}

func Example_httpStatus() {
	d := newDemo()
	defer d.close()
	ctx, client := context.Background(), d.client
	d.registry.Inject(registrytest.Fault{Kind: registrytest.KindVersions, Status: http.StatusForbidden})

	_, err := client.Init(ctx, "envs/dev", tfdeps.InitOptions{})
	var reply *provider.StatusError
	if errors.As(err, &reply) {
		fmt.Println("the server answered", reply.Status)
	}
	// Output: the server answered 403
}

func ExampleClient_Get() {
	d := newDemo()
	defer d.close()
	ctx, client := context.Background(), d.client

	result, err := client.Get(ctx, "envs/prod", tfdeps.GetOptions{})
	orPanic(err)
	for _, m := range result.Modules {
		fmt.Println(m.Key, m.Version)
	}

	outcomes, err := client.GetAll(ctx, []string{"envs/..."}, tfdeps.GetOptions{})
	orPanic(err)
	fmt.Println(len(outcomes), "roots have their modules")
	// Output:
	// net 1.0.0
	// 2 roots have their modules
}

func ExampleClient_LockAll() {
	d := newDemo()
	defer d.close()

	outcomes, err := d.client.LockAll(context.Background(), []string{"envs/..."}, tfdeps.LockOptions{DryRun: true})
	orPanic(err)
	for _, o := range outcomes {
		fmt.Println(filepath.Base(o.Dir), "would change:", o.Result.Changed)
	}
	// Output:
	// dev would change: true
	// prod would change: true
}

func ExampleClient_AuditAll() {
	d := newDemo().locked()
	defer d.close()

	outcomes, err := d.client.AuditAll(context.Background(), []string{"envs/..."}, tfdeps.AuditOptions{})
	orPanic(err)
	for _, o := range outcomes {
		fmt.Println(filepath.Base(o.Dir), "has", len(o.Result.Findings), "findings")
	}
	// Output:
	// dev has 0 findings
	// prod has 0 findings
}

func ExampleClient_Providers() {
	d := newDemo()
	defer d.close()
	ctx, client := context.Background(), d.client

	result, err := client.Providers(ctx, "envs/dev", tfdeps.ProvidersOptions{})
	orPanic(err)
	fmt.Println(result.Root.Providers[0])

	outcomes, err := client.ProvidersAll(ctx, []string{"envs/..."}, tfdeps.ProvidersOptions{})
	orPanic(err)
	for _, o := range outcomes {
		fmt.Println(filepath.Base(o.Dir), "calls", len(o.Result.Root.Children))
	}
	// Output:
	// root module requires >= 1.0.0 (main.tf:3)
	// dev calls 0
	// prod calls 1
}

func ExampleClient_Why() {
	d := newDemo().locked()
	defer d.close()
	ctx, client := context.Background(), d.client

	opts := tfdeps.WhyOptions{Provider: "acme/widget"}
	result, err := client.Why(ctx, "envs/prod", opts)
	orPanic(err)
	fmt.Println(result.Requirements[0])

	outcomes, err := client.WhyAll(ctx, []string{"envs/..."}, opts)
	orPanic(err)
	for _, o := range outcomes {
		fmt.Println(filepath.Base(o.Dir), "has", o.Result.Locked)
	}
	// Output:
	// root module requires 1.4.0 (main.tf:3)
	// dev has 2.0.0
	// prod has 1.4.0
}

func ExampleClient_Outdated() {
	d := newDemo().locked()
	defer d.close()
	ctx, client := context.Background(), d.client

	result, err := client.Outdated(ctx, "envs/prod", tfdeps.OutdatedOptions{})
	orPanic(err)
	fmt.Println("locked", result.Providers[0].Locked, "latest", result.Providers[0].Latest)

	outcomes, err := client.OutdatedAll(ctx, []string{"envs/..."}, tfdeps.OutdatedOptions{})
	orPanic(err)
	for _, o := range outcomes {
		fmt.Println(filepath.Base(o.Dir), "may have", o.Result.Providers[0].Allowed)
	}
	// Output:
	// locked 1.4.0 latest 2.0.0
	// dev may have 2.0.0
	// prod may have 1.4.0
}

func ExampleClient_Upgrade() {
	d := newDemo().locked()
	defer d.close()

	opts := tfdeps.UpgradeOptions{Names: []string{"acme/widget"}, To: tfdeps.ReachMinor}
	result, err := d.client.Upgrade(context.Background(), []string{"envs/prod"}, opts)
	orPanic(err)
	for _, move := range result.Moves {
		fmt.Println(move.From, "->", move.To, "in", len(result.Files), "files")
	}
	// Output: 1.4.0 -> 1.5.0 in 2 files
}

func ExampleClient_Migrate() {
	d := newDemo().locked()
	defer d.close()
	ctx, client := context.Background(), d.client
	d.registry.MustPublish(registrytest.Release{Addr: "registry.opentofu.org/acme/widget", Version: "2.0.0"})

	opts := tfdeps.MigrateOptions{To: provider.Tofu, DryRun: true}
	result, err := client.Migrate(ctx, "envs/dev", opts)
	orPanic(err)
	fmt.Println(result.Providers[0].To, result.Providers[0].Version)

	outcomes, err := client.MigrateAll(ctx, []string{"envs/dev"}, opts)
	orPanic(err)
	fmt.Println("complete:", outcomes[0].Result.Complete)
	// Output:
	// registry.opentofu.org/acme/widget 2.0.0
	// complete: true
}

func ExampleClient_Diff() {
	d := newDemo().locked()
	defer d.close()

	before, after := d.path("envs/prod/.terraform.lock.hcl"), d.path("envs/dev/.terraform.lock.hcl")
	result, err := d.client.Diff(context.Background(), before, after, tfdeps.DiffOptions{})
	orPanic(err)
	for _, change := range result.Roots[0].Changes {
		fmt.Println(change.Addr, change.Old.Version, "->", change.New.Version)
	}
	// Output: registry.terraform.io/acme/widget 1.4.0 -> 2.0.0
}

// This needs git on the PATH, and a repository as the working directory.
func ExampleClient_DiffGit() {
	client, err := tfdeps.New(tfdeps.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := client.DiffGit(context.Background(), "origin/main...", ".", tfdeps.DiffOptions{Recursive: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Markdown())
}

func ExampleClient_List() {
	d := newDemo().locked()
	defer d.close()

	result, err := d.client.List(context.Background(), []string{"envs/..."}, tfdeps.ListOptions{})
	orPanic(err)
	for _, p := range result.Providers {
		fmt.Println(p.Addr, p.Version, "in", filepath.Base(p.Dirs[0]))
	}
	// Unordered output:
	// registry.terraform.io/acme/widget 1.4.0 in prod
	// registry.terraform.io/acme/widget 2.0.0 in dev
}

func ExampleClient_Roots() {
	d := newDemo()
	defer d.close()

	result, err := d.client.Roots(context.Background(), []string{"./..."})
	orPanic(err)
	for _, dir := range result.Roots {
		fmt.Println(filepath.ToSlash(dir))
	}
	// Output:
	// envs/dev
	// envs/prod
}

func ExampleClient_Config() {
	d := newDemo()
	defer d.close()
	d.write(".tfdeps.hcl", `dialect = "tofu"`)

	result, err := d.client.Config(context.Background(), "envs/prod")
	orPanic(err)
	fmt.Println(result.Dialect)
	// Output: tofu
}

func ExampleClient_Store() {
	d := newDemo()
	defer d.close()

	if store := d.client.Store(); store != nil {
		fmt.Println("packages are kept in", filepath.Base(store.Dir()))
	}
	// Output: packages are kept in .store
}

// This needs the real terraform or tofu on the PATH.
func ExampleClient_Schemas() {
	client, err := tfdeps.New(tfdeps.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := client.Schemas(context.Background(), "envs/prod", os.Stdout, tfdeps.SchemasOptions{}); err != nil {
		log.Fatal(err)
	}
}

// mirrored writes what both root modules need to a mirror, and returns its folder.
func (d *demo) mirrored() string {
	_, err := d.client.Mirror(context.Background(), d.path("mirror"), []string{"envs/..."}, tfdeps.MirrorOptions{})
	orPanic(err)
	return d.path("mirror")
}

func ExampleClient_Mirror() {
	d := newDemo().locked()
	defer d.close()

	opts := tfdeps.MirrorOptions{Platforms: []provider.Platform{{OS: "linux", Arch: "amd64"}}}
	result, err := d.client.Mirror(context.Background(), d.path("mirror"), []string{"envs/..."}, opts)
	orPanic(err)
	fmt.Println(len(result.Packages), "packages")
	// Output: 2 packages
}

func ExampleClient_VerifyMirror() {
	d := newDemo().locked()
	defer d.close()

	report, err := d.client.VerifyMirror(context.Background(), d.mirrored())
	orPanic(err)
	fmt.Println(len(report.Packages), "packages,", len(report.Findings), "findings")
	// Output: 2 packages, 0 findings
}

func ExampleClient_PruneMirror() {
	d := newDemo().locked()
	defer d.close()

	keep := []string{"envs/prod"}
	result, err := d.client.PruneMirror(context.Background(), d.mirrored(), keep, tfdeps.PruneMirrorOptions{})
	orPanic(err)
	fmt.Println(len(result.Removed), "release removed")
	// Output: 1 release removed
}

func ExampleClient_MirrorHandler() {
	d := newDemo()
	defer d.close()
	ctx, client := context.Background(), d.client

	handler, err := client.MirrorHandler(ctx, mirror.HandlerOptions{})
	orPanic(err)
	defer handler.Close()
	ask := func() int {
		reply := httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodGet, "/registry.terraform.io/acme/widget/index.json", nil)
		handler.ServeHTTP(reply, request)
		return reply.Code
	}
	fmt.Println(ask())

	// From now on, clients need a token.
	orPanic(client.ReloadMirrorHandler(ctx, handler, mirror.HandlerOptions{Token: "a-long-and-random-token"}))
	fmt.Println(ask())
	// Output:
	// 200
	// 401
}

func ExampleClient_MirrorCLIConfig() {
	d := newDemo()
	defer d.close()

	opts := tfdeps.MirrorCLIConfigOptions{URL: "https://mirror.example.com/"}
	config, err := d.client.MirrorCLIConfig(context.Background(), opts)
	orPanic(err)
	fmt.Println(strings.Contains(config, "network_mirror"))
	// Output: true
}
