package tfdeps_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// userMachine returns options for an empty folder, an empty store and a registry in this process.
func userMachine() (opts tfdeps.Options, remove func()) {
	registry, err := registrytest.New(registrytest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	publishWidgetAndNet(registry)
	store := filepath.Join(dir, "store")
	opts = tfdeps.Options{Dir: dir, CacheDir: store, Env: []string{}, HTTPClient: registry.Client()}
	return opts, func() {
		registry.Close()
		_ = os.RemoveAll(dir)
	}
}

func publishWidgetAndNet(registry *registrytest.Registry) {
	files := registrytest.Archive{Files: map[string]string{"main.tf": "# net", "modules/vpc/main.tf": "# vpc"}}
	for _, version := range []string{"1.4.0", "2.0.0"} {
		registry.MustPublish(registrytest.Release{Addr: "acme/widget", Version: version})
		registry.MustPublishModule(registrytest.Module{Addr: "acme/net/aws", Version: version, Archive: files})
	}
}

func ExampleClient_Provider() {
	opts, remove := userMachine()
	defer remove()

	client, err := tfdeps.New(opts)
	if err != nil {
		panic(err)
	}
	// With Dir, pruning the store cannot remove the executable.
	linux := provider.Platform{OS: "linux", Arch: "amd64"}
	p, err := client.Provider(context.Background(), "acme/widget", "~> 1.0",
		tfdeps.ProviderOptions{Dir: "plugins", Platform: linux})
	if err != nil {
		panic(err)
	}
	fmt.Println(p.Version, filepath.Base(p.Executable), p.Signer.Tier, len(p.Hashes))
	// Output: 1.4.0 terraform-provider-widget_v1.4.0 self-signed 2
}

func ExampleClient_Module() {
	opts, remove := userMachine()
	defer remove()

	client, err := tfdeps.New(opts)
	if err != nil {
		panic(err)
	}
	m, err := client.Module(context.Background(), "acme/net/aws//modules/vpc", "~> 1.0", tfdeps.ModuleOptions{})
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(m.PackageDir) }()
	content, err := os.ReadFile(filepath.Join(m.Dir, "main.tf"))
	if err != nil {
		panic(err)
	}
	fmt.Println(m.Version, m.Hash.Scheme(), string(content))
	// Output: 1.4.0 h1 # vpc
}

// partnersOnly refuses what HashiCorp does not vouch for.
type partnersOnly struct{ next provider.Verifier }

func (p partnersOnly) Verify(ctx context.Context, ref provider.Ref, e provider.Evidence) (*provider.Verdict, error) {
	verdict, err := p.next.Verify(ctx, ref, e)
	if err == nil && !verdict.Signer.Tier.AtLeast(provider.TierPartner) {
		fmt.Println(ref.Addr, "is only", verdict.Signer.Tier)
		return nil, provider.ErrUntrusted
	}
	return verdict, err
}

func ExampleOptions_wrapVerifier() {
	opts, remove := userMachine()
	defer remove()

	opts.WrapVerifier = func(next provider.Verifier) provider.Verifier { return partnersOnly{next} }
	client, err := tfdeps.New(opts)
	if err != nil {
		panic(err)
	}
	_, err = client.Provider(context.Background(), "acme/widget", "", tfdeps.ProviderOptions{})
	fmt.Println("refused:", err != nil)
	// Output:
	// registry.terraform.io/acme/widget is only self-signed
	// refused: true
}

// A countingSource counts the packages that are asked for.
type countingSource struct {
	provider.Source
	count *atomic.Int64
}

func (c countingSource) Package(ctx context.Context, ref provider.Ref) (*provider.Package, error) {
	c.count.Add(1)
	return c.Source.Package(ctx, ref)
}

func ExampleOptions_wrapSource() {
	opts, remove := userMachine()
	defer remove()

	var count atomic.Int64
	opts.WrapSource = func(next provider.Source) provider.Source { return countingSource{next, &count} }
	client, err := tfdeps.New(opts)
	if err != nil {
		panic(err)
	}
	for range 2 { // The second time, the package is in the store.
		if _, err := client.Provider(context.Background(), "acme/widget", "", tfdeps.ProviderOptions{}); err != nil {
			panic(err)
		}
	}
	fmt.Println(count.Load())
	// Output: 2
}

func ExampleWithCall() {
	opts, remove := userMachine()
	defer remove()

	opts.Progress = func(e provider.Event) {
		if e.Kind == provider.DownloadStarted {
			fmt.Println(e.Call, "downloads", e.Ref.Addr)
		}
	}
	client, err := tfdeps.New(opts)
	if err != nil {
		panic(err)
	}
	ctx := tfdeps.WithCall(context.Background(), "request-42")
	if _, err := client.Provider(ctx, "acme/widget", "", tfdeps.ProviderOptions{}); err != nil {
		panic(err)
	}
	// Output: request-42 downloads registry.terraform.io/acme/widget
}
