package verify_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

func Example() {
	reg, err := registrytest.New(registrytest.Options{})
	if err != nil {
		panic(err)
	}
	defer reg.Close()
	release := reg.MustPublish(registrytest.Release{
		Addr: "acme/widget", Version: "1.0.0", Platforms: []string{"darwin_arm64", "linux_amd64"},
	})

	ctx := context.Background()
	pkg, err := registry.New(registry.Options{HTTPClient: reg.Client()}).Package(ctx, release.Packages["linux_amd64"].Ref)
	if err != nil {
		panic(err)
	}
	verdict, err := verify.New(verify.Options{}).Verify(ctx, pkg.Ref, pkg.Evidence)
	if err != nil {
		panic(err)
	}
	fmt.Println(verdict.Signer.Tier)
	for _, file := range verdict.Files {
		fmt.Println(file.Platform)
	}
	// Output:
	// self-signed
	// darwin_arm64
	// linux_amd64
}

func ExamplePolicy_Wrap() {
	verifier := verify.Policy{Name: "CI", DenyUnsigned: true}.Wrap(verify.New(verify.Options{}))

	// A plain mirror gives no evidence.
	ref := provider.Ref{Addr: provider.Addr{Host: "example.com", Namespace: "acme", Type: "widget"}}
	_, err := verifier.Verify(context.Background(), ref, provider.Evidence{})
	if breach, ok := errors.AsType[*verify.PolicyError](err); ok {
		fmt.Println(breach.Policy, breach.Rule, breach.Addr)
	}
	// Output: CI allow_unsigned example.com/acme/widget
}
