package oci_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/mirror/oci"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/verify"
)

func ExampleClient_Source() {
	client, err := oci.New(oci.Options{})
	if err != nil {
		log.Fatal(err)
	}
	source, err := client.Source("harbor.example.com/providers/${namespace}/${type}")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(source.Origin(provider.Addr{Host: "registry.opentofu.org", Namespace: "hashicorp", Type: "null"}))
	// Output: oci://harbor.example.com/providers/hashicorp/null
}

// This copies a package from its registry, with the credentials of "docker login".
func ExampleClient_Publish() {
	client, err := oci.New(oci.Options{Env: os.Environ()})
	if err != nil {
		log.Fatal(err)
	}
	installer, err := install.New(install.Options{
		Dialect:  provider.Tofu,
		Source:   registry.New(registry.Options{Env: os.Environ()}),
		Verifier: verify.New(verify.Options{Dialect: provider.Tofu}),
	})
	if err != nil {
		log.Fatal(err)
	}
	defer installer.Close()

	published, err := client.Publish(
		context.Background(),
		"harbor.example.com/providers/${namespace}/${type}",
		installer,
		[]mirror.Want{{
			Ref: provider.Ref{
				Addr:     provider.Addr{Host: "registry.opentofu.org", Namespace: "hashicorp", Type: "null"},
				Version:  provider.Version{Major: 3, Minor: 2, Patch: 4},
				Platform: provider.Platform{OS: "linux", Arch: "amd64"},
			},
		}},
	)
	if err != nil {
		log.Print(err)
	}
	for _, pkg := range published.Packages {
		fmt.Println(pkg.Reference, pkg.Uploaded, pkg.Error)
	}
}
