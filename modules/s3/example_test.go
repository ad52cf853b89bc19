package s3_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/buckettest"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/s3"
)

// A program usually gives os.Environ() as Env, and puts the fetcher in the client's
// Fetchers under the name "s3". This one calls it directly, for a bucket on a test server.
func ExampleNew() {
	server := httptest.NewServer(&buckettest.Server{Objects: map[string]string{"net/main.tf": "# a network"}})
	defer server.Close()
	dir, _ := os.MkdirTemp("", "module")
	defer func() { _ = os.RemoveAll(dir) }()

	fetcher := s3.New(s3.Options{Env: []string{
		"AWS_ACCESS_KEY_ID=example", "AWS_SECRET_ACCESS_KEY=example", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ENDPOINT_URL=" + server.URL,
	}})
	address, _ := url.Parse("https://b.s3.eu-west-1.amazonaws.com/net")
	if _, err := fetcher.Fetch(context.Background(), modules.FetchRequest{URL: address, Dir: dir}); err != nil {
		fmt.Println(err)
		return
	}
	content, _ := os.ReadFile(filepath.Join(dir, "main.tf"))
	fmt.Println(string(content))
	// Output: # a network
}
