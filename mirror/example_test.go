package mirror_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

// exampleOrigin starts a registry with one signed release, and makes an empty folder.
func exampleOrigin() (origin provider.Source, ref provider.Ref, dir string, stop func()) {
	reg := must(registrytest.New(registrytest.Options{}))
	ref = reg.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "1.0.0"}).Packages["linux_amd64"].Ref
	dir = must(os.MkdirTemp("", "mirror"))
	return registry.New(registry.Options{HTTPClient: reg.Client()}), ref, dir, func() {
		reg.Close()
		_ = os.RemoveAll(dir)
	}
}

// Write a mirror, then check it as one would on the far side of an air gap.
func ExampleWrite() {
	origin, ref, dir, stop := exampleOrigin()
	defer stop()
	ctx, verifier := context.Background(), verify.New(verify.Options{})

	installer, err := install.New(install.Options{Source: origin, Verifier: verifier})
	if err != nil {
		log.Panic(err)
	}
	defer installer.Close()
	if _, err := mirror.Write(ctx, dir, installer, []mirror.Want{{Ref: ref}}); err != nil {
		log.Panic(err)
	}

	report, err := mirror.Verify(ctx, dir, verifier)
	if err != nil {
		log.Panic(err)
	}
	for _, p := range report.Packages {
		fmt.Println(p.Ref, p.Signer.Tier, p.Status)
	}
	// Output: registry.terraform.io/acme/widget 1.0.0 (linux_amd64) self-signed unproven
}

// Mount a pull-through mirror in a server, and use it as a source.
func ExampleNewHandler() {
	origin, ref, dir, stop := exampleOrigin()
	defer stop()

	opts := mirror.HandlerOptions{Dir: dir, Source: origin, Verifier: verify.New(verify.Options{})}
	handler, err := mirror.NewHandler(opts)
	if err != nil {
		log.Panic(err)
	}
	defer handler.Close()
	mux := http.NewServeMux()
	mux.Handle("/providers/", http.StripPrefix("/providers", handler))
	server := httptest.NewTLSServer(mux)
	defer server.Close()

	source, err := mirror.NewNetwork(server.URL+"/providers/", mirror.NetworkOptions{HTTPClient: server.Client()})
	if err != nil {
		log.Panic(err)
	}
	list, err := source.Versions(context.Background(), ref.Addr)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(list.Versions)
	// Output: [1.0.0]
}

func ExampleFilesystem_Addrs() {
	fmt.Println(mirror.NewFilesystem("testdata/format1").Addrs())
	// Output: [example.com/acme/widget] <nil>
}
