//go:build unix

package standin

import (
	"fmt"
	"testing"

	"github.com/tfdeps/tfdeps/internal/e2e"
)

func TestS3(t *testing.T) {
	t.Parallel()
	url := e2e.StartS3(t)
	for _, r := range current {
		t.Run(string(r), func(t *testing.T) {
			w := newWorld(t, r)
			w.publishReal()
			w.alike(func(m *machine) {
				m.Export("AWS_EC2_METADATA_DISABLED", "true")
				m.Export("AWS_ACCESS_KEY_ID", "dummy")
				m.Export("AWS_SECRET_ACCESS_KEY", "dummy")
				m.useRealProviders()
				m.backend("s3", fmt.Sprintf(`bucket = "states"
					key = "%s/%t"
					region = "us-east-1"
					endpoints = { s3 = %q }
					use_path_style = true
					skip_credentials_validation = true
					skip_metadata_api_check = true
					skip_requesting_account_id = true
					skip_s3_checksum = true`, r, m.standsIn, url))
				m.ok("init")
				m.tool(0, "apply -auto-approve -no-color", "2 added")

				// In a new checkout, only the state in the bucket needs the null provider.
				m.Remove(".terraform", lockName)
				m.Write("child/main.tf", "")
				m.okAsking("init")
				m.tool(2, "plan -detailed-exitcode -no-color", "1 to destroy")
			})
		})
	}
}
