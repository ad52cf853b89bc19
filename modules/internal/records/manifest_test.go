package records

import (
	"bytes"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

func FuzzManifest(f *testing.F) {
	for _, seed := range []string{
		"", "null", "\ufeff{}\r\n", `{"Modules":[null,{"Key":"a"},{"Key":"a"}]}`,
		`{"Modules":[{"Key":"m","Source":"a/b/c//d","Version":"v1.2","Dir":"x"},` +
			`{"Key":"n","Source":"github.com/o/r?a&b"}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rewrite := func(data []byte) ([]byte, error) {
			records, err := parseManifest(data, provider.Terraform)
			if err != nil {
				return nil, err
			}
			return formatManifest(records)
		}
		if once, err := rewrite(data); err == nil {
			if twice, err := rewrite(once); err != nil || !bytes.Equal(once, twice) {
				t.Fatalf("%s is rewritten as %s, %v", once, twice, err)
			}
		}
	})
}
