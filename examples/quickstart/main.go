// Quickstart installs a provider from a signed registry that runs inside this
// process, and shows the lock file. It needs no network.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

const configuration = `
terraform {
  required_providers {
    widget = { source = "acme/widget", version = "~> 1.2" }
  }
}
`

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	registry, err := registrytest.New(registrytest.Options{})
	if err != nil {
		return err
	}
	defer registry.Close()
	for _, version := range []string{"1.2.0", "1.3.1", "2.0.0"} {
		registry.MustPublish(registrytest.Release{Addr: "acme/widget", Version: version})
	}

	root, err := os.MkdirTemp("", "quickstart")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(root) }()
	if err := os.WriteFile(filepath.Join(root, "main.tf"), []byte(configuration), 0o644); err != nil {
		return err
	}

	// With no options, this would use the real registry and your own settings.
	client, err := tfdeps.New(tfdeps.Options{HTTPClient: registry.Client(), Env: []string{}})
	if err != nil {
		return err
	}
	result, err := client.Init(ctx, root, tfdeps.InitOptions{})
	if err != nil {
		return err
	}
	for _, p := range result.Providers {
		fmt.Fprintf(out, "Installed %s %s (%s)\n", p.Addr, p.Version, p.Platforms[0].Signer)
	}
	fmt.Fprintf(out, "\n%s", result.Lock.Format())
	return nil
}
