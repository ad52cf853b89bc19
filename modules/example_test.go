package modules_test

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/requirements"
)

// Install a root's modules through a fetcher of one's own, and work out their lock.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	config := `module "network" { source = "catalog://platform/network?tag=v1" }`
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(config), 0o666); err != nil {
		log.Panic(err)
	}

	catalog := func(_ context.Context, req modules.FetchRequest) (modules.FetchResult, error) {
		err := os.WriteFile(filepath.Join(req.Dir, "main.tf"), []byte(`variable "cidr" {}`), 0o666)
		return modules.FetchResult{}, err
	}
	installer := modules.New(modules.Options{
		Env:      os.Environ(),
		Fetchers: map[string]modules.Fetcher{"catalog": modules.FetcherFunc(catalog)},
	})
	defer installer.Close()

	root, err := installer.Open(dir, modules.RootOptions{Record: true})
	if err != nil {
		log.Panic(err)
	}
	_, loadErr := requirements.Load(context.Background(), dir, requirements.Options{Resolver: root})
	result, err := root.Finish() // even if the Load failed
	if err := cmp.Or(loadErr, err); err != nil {
		log.Panic(err)
	}
	for _, m := range result.Modules {
		fmt.Println(m.Key, m.Dir, result.Lock.Calls[m.Key].Hash)
	}
	// Output: network .terraform/modules/network h1:EEdfHU/wTkpdvcyOHAAYLEs11c7BTG6jLX07RHrDVsY=
}

func ExampleParseSource() {
	for _, s := range []string{
		"acme/network/aws",
		"github.com/acme/modules/vpc?ref=v1",
		"https://me:secret@example.com/vpc.zip?signature=secret",
	} {
		source, err := modules.ParseSource(s, provider.Tofu)
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(source.Kind(), source.Redacted())
	}
	// Output:
	// registry registry.opentofu.org/acme/network/aws
	// package git::https://github.com/acme/modules.git//vpc?ref=v1
	// package https://example.com/vpc.zip
}
