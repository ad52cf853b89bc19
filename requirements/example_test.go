package requirements_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"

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
