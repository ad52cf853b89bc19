package tfdeps_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// checkout writes a root module for each name, which asks for acme/widget at the
// given versions. The options point at it, and at a registry in this process.
func checkout(roots map[string]string) (opts tfdeps.Options, remove func()) {
	files := fstest.MapFS{}
	for name, versions := range roots {
		files[name+"/main.tf"] = &fstest.MapFile{Data: fmt.Appendf(nil, `terraform {
  required_providers {
    widget = { source = "acme/widget", version = %q }
  }
}`, versions)}
	}
	registry, startErr := registrytest.New(registrytest.Options{})
	dir, err := os.MkdirTemp("", "example")
	if err := errors.Join(startErr, err, os.CopyFS(dir, files)); err != nil {
		log.Fatal(err)
	}
	registry.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "1.4.0"})
	registry.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "2.0.0"})
	return tfdeps.Options{Dir: dir, Env: []string{}, HTTPClient: registry.Client()}, func() { registry.Close(); _ = os.RemoveAll(dir) }
}

func Example() {
	opts, remove := checkout(map[string]string{"envs/prod": "~> 1.0"})
	defer remove()

	client, err := tfdeps.New(opts) // The zero Options behave as the command does.
	if err != nil {
		panic(err)
	}
	result, err := client.Init(context.Background(), "envs/prod", tfdeps.InitOptions{})
	if err != nil {
		panic(err)
	}
	for _, p := range result.Providers {
		fmt.Println(p.Addr, p.Version, p.Platforms[0].Signer.Tier)
	}
	// Output: registry.terraform.io/acme/widget 1.4.0 self-signed
}

func ExampleClient_InitAll() {
	opts, remove := checkout(map[string]string{"envs/dev": ">= 2.0", "envs/next": ">= 3.0", "envs/prod": "~> 1.0"})
	defer remove()

	client, err := tfdeps.New(opts)
	if err != nil {
		panic(err)
	}
	outcomes, _ := client.InitAll(context.Background(), []string{"envs/..."}, tfdeps.InitOptions{})
	for _, o := range outcomes {
		if conflict, ok := errors.AsType[*provider.ConflictError](o.Err); ok {
			fmt.Println(filepath.Base(o.Dir), "has none of", conflict.Available)
		} else if o.Err == nil {
			fmt.Println(filepath.Base(o.Dir), "has", o.Result.Providers[0].Version)
		}
	}
	// Output:
	// dev has 2.0.0
	// next has none of [1.4.0 2.0.0]
	// prod has 1.4.0
}

func ExampleClient_Lock() {
	opts, remove := checkout(map[string]string{"envs/prod": "~> 1.0"})
	defer remove()

	client, err := tfdeps.New(opts)
	if err != nil {
		panic(err)
	}
	platforms := []provider.Platform{{OS: "darwin", Arch: "arm64"}, {OS: "linux", Arch: "amd64"}}
	result, err := client.Lock(context.Background(), "envs/prod", tfdeps.LockOptions{Platforms: platforms})
	if err != nil {
		panic(err)
	}
	for _, p := range result.Providers[0].Platforms {
		fmt.Println("locked for", p.Platform)
	}
	// Output:
	// locked for darwin_arm64
	// locked for linux_amd64
}
