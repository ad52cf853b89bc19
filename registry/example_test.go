package registry_test

import (
	"context"
	"fmt"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func ExampleClient_Versions() {
	reg, err := registrytest.New(registrytest.Options{Token: "s3cret"})
	if err != nil {
		panic(err)
	}
	defer reg.Close()
	reg.MustPublish(registrytest.Release{Addr: "example.com/acme/widget", Version: "1.10.0"})
	reg.MustPublish(registrytest.Release{Addr: "example.com/acme/widget", Version: "1.9.0"})

	tokens := map[provider.Host]string{"example.com": "s3cret"}
	client := registry.New(registry.Options{
		HTTPClient:  reg.Client(),
		Credentials: func(_ context.Context, host provider.Host) (string, error) { return tokens[host], nil },
	})
	list, err := client.Versions(
		context.Background(),
		provider.Addr{Host: "example.com", Namespace: "acme", Type: "widget"},
	)
	if err != nil {
		panic(err)
	}
	fmt.Println(list.Versions)
	// Output: [1.9.0 1.10.0]
}

func ExampleClient_ModuleLocation() {
	reg, err := registrytest.New(registrytest.Options{})
	if err != nil {
		panic(err)
	}
	defer reg.Close()
	reg.MustPublishModule(
		registrytest.Module{
			Addr:     "example.com/acme/network/aws",
			Version:  "2.0.0",
			Location: "git::https://example.com/network.git?ref=v2.0.0",
		},
	)

	addr := registry.ModuleAddr{Host: "example.com", Namespace: "acme", Name: "network", System: "aws"}
	location, err := registry.New(
		registry.Options{HTTPClient: reg.Client()},
	).ModuleLocation(
		context.Background(),
		addr,
		"2.0.0",
	)
	if err != nil {
		panic(err)
	}
	fmt.Println(location.Source)
	// Output: git::https://example.com/network.git?ref=v2.0.0
}
