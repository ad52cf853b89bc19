package registrytest_test

import (
	"fmt"
	"log"
	"net/http"

	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func Example() {
	reg, err := registrytest.New(registrytest.Options{}) // in a test: registrytest.Start
	if err != nil {
		log.Fatal(err)
	}
	defer reg.Close()

	published := reg.MustPublish(registrytest.Release{
		Addr:      "example.com/acme/widget",
		Version:   "1.2.0",
		Platforms: []string{"linux_amd64", "darwin_arm64"},
	})
	pkg := published.Packages["linux_amd64"]
	fmt.Println(pkg.Ref.Filename())
	fmt.Println(pkg.H1)
	// Output:
	// terraform-provider-widget_1.2.0_linux_amd64.zip
	// h1:XIXKeDEJO2SkLhqjWgafEwTGyuI++8DonaaJ7G4Oin0=
}

func ExampleRegistry_Inject() {
	reg, err := registrytest.New(registrytest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer reg.Close()

	reg.Inject(
		registrytest.Fault{
			Kind:       registrytest.KindDiscovery,
			Times:      1,
			Status:     http.StatusTooManyRequests,
			RetryAfter: "1",
		},
	)
	for range 2 {
		// The registry's client reaches it under any name.
		if reply, err := reg.Client().Get("https://example.com/.well-known/terraform.json"); err == nil {
			_ = reply.Body.Close()
		}
	}
	for _, req := range reg.Requests() {
		fmt.Println(req.Host, req.Kind, req.Status)
	}
	// Output:
	// example.com discovery 429
	// example.com discovery 200
}
