package install_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

// Install a provider that no configuration names.
func ExampleInstaller_Install() {
	reg, err := registrytest.New(registrytest.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer reg.Close()
	release := reg.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "1.2.0"})
	dataDir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dataDir) }()

	installer, err := install.New(install.Options{
		Source:   registry.New(registry.Options{HTTPClient: reg.Client()}),
		Verifier: verify.New(verify.Options{}),
	})
	if err != nil {
		log.Panic(err)
	}
	defer installer.Close()
	result, err := installer.Install(context.Background(), dataDir, install.Request{
		Requirements: provider.Requirements{{Addr: release.Addr}},
	})
	if err != nil {
		log.Panic(err)
	}
	for _, p := range result.Providers {
		fmt.Println(p.Addr, p.Version, p.Platforms[0].Signer.Tier)
	}
	// Output: registry.terraform.io/acme/widget 1.2.0 self-signed
}
