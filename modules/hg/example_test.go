package hg_test

import (
	"log"
	"os"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/hg"
)

// A client installs hg:: modules once it has the fetcher.
func ExampleNew() {
	_, err := tfdeps.New(tfdeps.Options{
		Fetchers: map[string]modules.Fetcher{"hg": hg.New(hg.Options{Env: os.Environ()})},
	})
	if err != nil {
		log.Fatal(err)
	}
}
