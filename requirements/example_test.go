package requirements_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"
	"testing/fstest"

	"github.com/tfdeps/tfdeps/requirements"
)

func ExampleLoad() {
	config, err := requirements.Load(context.Background(), "testdata/repository/prod", requirements.Options{})
	if err != nil {
		log.Fatal(err)
	}
	all := config.Requirements()
	for _, addr := range all.Addrs() {
		fmt.Println(addr)
		for _, r := range all.For(addr) {
			fmt.Println(" ", r)
		}
	}
	// Output:
	// registry.terraform.io/hashicorp/aws
	//   root module requires ~> 6.0 (main.tf:5)
	//   module.network requires >= 6.2.0 (../modules/network/main.tf:3)
	// registry.terraform.io/hashicorp/random
	//   module.network requires any version (../modules/network/main.tf:7)
}

func ExampleFindRoots() {
	ctx := context.Background()
	opts := requirements.Options{Cache: new(requirements.Cache)}
	roots, err := requirements.FindRoots(ctx, "testdata/repository", opts)
	if err != nil {
		log.Fatal(err)
	}
	for _, root := range roots {
		config, err := requirements.Load(ctx, root, opts)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(filepath.ToSlash(root), "needs", len(config.Requirements().Addrs()), "providers")
	}
	// Output: testdata/repository/prod needs 2 providers
}

func ExampleLoadFS() {
	ctx := context.Background()

	files := fstest.MapFS{
		"envs/prod/main.tf":   {Data: []byte(`module "net" { source = "../../modules/net" }`)},
		"modules/net/main.tf": {Data: []byte(`resource "aws_vpc" "main" {}`)},
	}
	config, err := requirements.LoadFS(ctx, files, "envs/prod", requirements.Options{})
	if err != nil {
		panic(err)
	}
	for _, r := range config.Requirements() {
		fmt.Println(r.Addr, "-", r)
	}
	// Output: registry.terraform.io/hashicorp/aws - module.net requires any version (../../modules/net/main.tf:1)
}

// skipRemote leaves unread each module that is not local.
type skipRemote struct{}

func (skipRemote) Resolve(context.Context, requirements.Call) (requirements.Resolved, error) {
	return requirements.Resolved{Unread: true}, nil
}

func ExampleLoadFS_remoteModules() {
	ctx := context.Background()
	files := fstest.MapFS{"main.tf": {Data: []byte(`module "vpc" {
  source  = "acme/vpc/aws"
  version = "~> 5.0"
}`)}}

	config, err := requirements.LoadFS(ctx, files, ".", requirements.Options{Resolver: skipRemote{}})
	if err != nil {
		panic(err)
	}
	for _, m := range config.Root.Children {
		fmt.Println(m.Name, m.Source, m.Constraint)
	}
	// Output: module.vpc acme/vpc/aws ~> 5.0
}
