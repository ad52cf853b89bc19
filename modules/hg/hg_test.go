package hg_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/modules"
	"github.com/tfdeps/tfdeps/modules/hg"
)

// The fetcher has no PATH here, so an address that passes fails for want of hg.
func TestAddresses(t *testing.T) {
	for _, c := range []struct{ address, locked, want string }{
		{"https://example.com/r?rev=v1", "", "install Mercurial"},
		{"ssh://hg@example.com/r", strings.Repeat("a", 40), "install Mercurial"},
		{"https://example.com/r", "--help", "not a changeset"},
		{"https://example.com/r?ref=v1", "", `its one argument is "rev"`},
		{"https://example.com/r?rev=--help", "", "as an option"},
		{"ssh://-v/r", "", "as an option"},
		{"ssh://-v@example.com/r", "", "as an option"},
		{"ssh://example.com/--help", "", "as an option"},
		{"https://example.com/%24HOME", "", "as a variable"},
		{"bundle:r", "", "must start with"},
	} {
		u, err := url.Parse(c.address)
		if err != nil {
			t.Fatal(err)
		}
		req := modules.FetchRequest{URL: u, Commit: c.locked, Dir: t.TempDir()}
		_, err = hg.New(hg.Options{}).Fetch(t.Context(), req)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
