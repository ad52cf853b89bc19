package provider_test

import (
	"fmt"
	"log"

	"github.com/tfdeps/tfdeps/provider"
)

func ExampleParseAddr() {
	for _, dialect := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		addr, err := provider.ParseAddr("Acme/Widget", dialect)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(addr)
	}
	// Output:
	// registry.terraform.io/acme/widget
	// registry.opentofu.org/acme/widget
}

func ExampleConstraints_Newest() {
	constraints, err := provider.ParseConstraints("!= 1.4, ~> 1.2")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(constraints)
	fmt.Println(constraints.Newest([]provider.Version{
		{Major: 1, Minor: 3}, {Major: 1, Minor: 4}, {Major: 1, Minor: 5, Prerelease: "rc1"}, {Major: 2},
	}))
	// Output:
	// ~> 1.2, != 1.4.0
	// 1.3.0 true
}

func ExamplePattern_Match() {
	private := provider.Addr{Host: "example.com", Namespace: "acme", Type: "widget"}
	for _, s := range []string{"*/*", "*/*/*"} {
		pattern, err := provider.ParsePattern(s, provider.Terraform)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(pattern, pattern.Match(private))
	}
	// Output:
	// registry.terraform.io/*/* false
	// */*/* true
}
