package hg_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/hg"
)

// A program usually gives os.Environ() as Env, and puts the fetcher in the client's
// Fetchers under the name "hg". This one gives no PATH, and so learns that hg is missing.
func ExampleNew() {
	fetcher := hg.New(hg.Options{Env: nil})
	address, _ := url.Parse("https://example.com/network?rev=v1.2.0")
	_, err := fetcher.Fetch(context.Background(), modules.FetchRequest{URL: address, Dir: "network"})
	fmt.Println(errors.Is(err, modules.ErrNoFetcher))
	// Output: true
}
