package gcs_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"

	"github.com/tfdeps/tfdeps/internal/buckettest"
	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/gcs"
)

// A program usually gives os.Environ() as Env, and puts the fetcher in the client's
// Fetchers under the name "gcs". This one calls it directly, for a bucket on a test server.
func ExampleNew() {
	server := httptest.NewServer(&buckettest.Server{Objects: map[string]string{"net/main.tf": "# a network"}})
	defer server.Close()
	dir, _ := os.MkdirTemp("", "module")
	defer func() { _ = os.RemoveAll(dir) }()

	fetcher := gcs.New(gcs.Options{Env: []string{"STORAGE_EMULATOR_HOST=" + server.URL}})
	address, _ := url.Parse("https://www.googleapis.com/storage/v1/b/net")
	if _, err := fetcher.Fetch(context.Background(), modules.FetchRequest{URL: address, Dir: dir}); err != nil {
		fmt.Println(err)
		return
	}
	content, _ := os.ReadFile(filepath.Join(dir, "main.tf"))
	fmt.Println(string(content))
	// Output: # a network
}
