package audit_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfdeps/tfdeps/audit"
	"github.com/tfdeps/tfdeps/install"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry"
	"github.com/tfdeps/tfdeps/registry/registrytest"
	"github.com/tfdeps/tfdeps/verify"
)

func Example() {
	reg, err := registrytest.New(registrytest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer reg.Close()
	release := reg.MustPublish(registrytest.Release{Addr: "acme/widget", Version: "1.0.0"})
	lock := &lockfile.File{Providers: map[provider.Addr]lockfile.Entry{
		release.Addr: {Version: release.Version, Hashes: release.ZH.With(release.Current().H1, "h1:planted")},
	}}

	in, _ := install.New(install.Options{
		Source:   registry.New(registry.Options{HTTPClient: reg.Client()}),
		Verifier: verify.New(verify.Options{}),
	})
	defer in.Close()
	report, err := audit.New(audit.Options{Registry: in}).Audit(context.Background(), audit.Request{Lock: lock})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, f := range report.Findings {
		fmt.Println(f.Code, f.Addr, f.Hashes)
	}
	fmt.Println(len(report.Fix(lock)), "fixed")
	// Output:
	// unsigned_hash registry.terraform.io/acme/widget [h1:planted]
	// 1 fixed
}
