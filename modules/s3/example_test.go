package s3_test

import (
	"log"
	"os"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/s3"
)

// A client installs s3:: modules once it has the fetcher.
func ExampleNew() {
	_, err := tfdeps.New(tfdeps.Options{
		Fetchers: map[string]modules.Fetcher{"s3": s3.New(s3.Options{Env: os.Environ()})},
	})
	if err != nil {
		log.Fatal(err)
	}
}
