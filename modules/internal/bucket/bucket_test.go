package bucket

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/modules"
)

// A listing is a bucket whose pages come from a function, and whose objects must not be asked for.
type listing func(token string) ([]Object, string)

func (l listing) List(_ context.Context, _, token string) ([]Object, string, error) {
	objects, next := l(token)
	return objects, next, nil
}

func (listing) Open(context.Context, string, string) (io.ReadCloser, error) {
	return nil, io.ErrUnexpectedEOF
}

func TestListingsThatAreRefused(t *testing.T) {
	page := func(objects ...Object) listing {
		return func(string) ([]Object, string) { return objects, "" }
	}
	var inFolders []Object
	for i := range limits.Entries/2 + 1 {
		inFolders = append(inFolders, Object{Key: fmt.Sprintf("m/%d/a", i)})
	}
	for want, bucket := range map[string]listing{
		"in a circle":       func(string) ([]Object, string) { return nil, "again" },
		"pages":             func(token string) ([]Object, string) { return nil, token + "x" },
		"objects in":        page(make([]Object, limits.Entries+1)...),
		"files and folders": page(inFolders...),
		"nested folders":    page(Object{Key: "m/" + strings.Repeat("d/", limits.PathDepth+1) + "a"}),
		"the package is":    page(Object{"m/a", limits.Unpacked}, Object{"m/b", 1}),
		"the same file":     page(Object{Key: "m/a"}, Object{Key: "m/./a"}),
		"name of a folder":  page(Object{Key: "m/a"}, Object{Key: "m/a/b"}),
		"no object below":   page(Object{Key: "m/"}, Object{Key: "other/a"}, Object{Key: `m/..\a`}),
	} {
		err := NewClient(nil, nil, nil).Fetch(t.Context(), bucket, "m", "", modules.FetchRequest{Dir: t.TempDir()})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
