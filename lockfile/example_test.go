package lockfile_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

func ExampleRead() {
	lock, err := lockfile.Read("testdata/providers.lock.hcl")
	if err != nil {
		log.Fatal(err)
	}
	for _, addr := range lock.Addrs() {
		entry := lock.Providers[addr]
		fmt.Println(addr.Short(lock.Dialect), entry.Version, len(entry.Hashes))
	}
	// Output:
	// example.com/acme/bare 0.1.0-rc1 0
	// hashicorp/a 2.0.0 2
	// hashicorp/b 2.0.0 1
}

func ExampleFile_Format() {
	addr, err := provider.ParseAddr("acme/widget", provider.Tofu)
	if err != nil {
		log.Fatal(err)
	}
	entry := lockfile.Entry{Version: provider.Version{Major: 1, Minor: 4}}
	entry.Hashes = entry.Hashes.With("h1:ct/07cP9t3IHesEBKuodGgwXa7kxDHx10cQB90rWMkE=")
	lock := lockfile.File{Dialect: provider.Tofu, Providers: map[provider.Addr]lockfile.Entry{addr: entry}}
	fmt.Print(string(lock.Format()))
	// Output:
	// # This file is maintained automatically by "tofu init".
	// # Manual edits may be lost in future updates.
	//
	// provider "registry.opentofu.org/acme/widget" {
	//   version = "1.4.0"
	//   hashes = [
	//     "h1:ct/07cP9t3IHesEBKuodGgwXa7kxDHx10cQB90rWMkE=",
	//   ]
	// }
}

func ExampleDiff() {
	before, err := lockfile.Read("testdata/providers.lock.hcl")
	if err != nil {
		log.Fatal(err)
	}
	after := before.Clone()
	addr := provider.Addr{Host: "registry.terraform.io", Namespace: "hashicorp", Type: "a"}
	entry := after.Providers[addr]
	entry.Hashes = entry.Hashes[:1]
	after.Providers[addr] = entry

	for _, change := range lockfile.Diff(before, after) {
		fmt.Println(change)
	}
	// Output:
	// registry.terraform.io/hashicorp/a: 1 zh hash removed at 2.0.0 (suspicious)
}

func ExampleDiffModules() {
	lock, err := lockfile.ReadModules("testdata/modules-v1.lock.hcl")
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range lockfile.DiffModules(nil, lock) {
		fmt.Println(change)
	}
	// Output:
	// module files: added from https://example.com/files.zip
	// module network.vpc: added from example.com/acme/vpc/aws 1.2.0
}

func ExampleError() {
	content := []byte("provider \"registry.terraform.io/acme/widget\" {\n  version = \"1.4\"\n}\n")

	_, err := lockfile.Parse(lockfile.Name, content)
	var fault *lockfile.Error
	if errors.As(err, &fault) {
		fmt.Println(fault.File, fault.Line)
		fmt.Println(fault.Err)
	}
	// Output:
	// .terraform.lock.hcl 2
	// the version "1.4" must be written in normal form, as "1.4.0"
}
