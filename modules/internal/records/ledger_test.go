package records

import (
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

// The sample has a receipt in the first format, and one that lists its files.
func TestOpensSampleReceipts(t *testing.T) {
	l, err := Open("testdata", provider.Terraform)
	if err != nil {
		t.Fatal(err)
	}
	digest := Record{Source: "acme/net/any", Version: "1.0.0"}.Digest()
	for key, listsFiles := range map[string]bool{"first": false, "named": true} {
		r := l.Receipt(key)
		if r.For != digest || r.Hash == "" || r.Lists()("main.tf") != listsFiles || r.Lists()("added.zip") {
			t.Errorf("%s: got %+v", key, r)
		}
	}
}
