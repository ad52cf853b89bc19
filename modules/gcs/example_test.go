package gcs_test

import (
	"log"
	"os"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/gcs"
)

// A client installs gcs:: modules once it has the fetcher.
func ExampleNew() {
	_, err := tfdeps.New(tfdeps.Options{
		Fetchers: map[string]modules.Fetcher{"gcs": gcs.New(gcs.Options{Env: os.Environ()})},
	})
	if err != nil {
		log.Fatal(err)
	}
}
