package memo_test

import (
	"slices"
	"testing"

	"github.com/tfdeps/tfdeps/internal/memo"
)

func TestListsAreEqualWhenTheirItemsAre(t *testing.T) {
	samples := [][]string{nil, {""}, {"", ""}, {"a"}, {"a", "b"}, {"b", "a"}, {"ab"}, {"a b"}}
	for _, a := range samples {
		for _, b := range samples {
			if equal := memo.ListOf(a) == memo.ListOf(slices.Clone(b)); equal != slices.Equal(a, b) {
				t.Errorf("%q and %q: equal is %t", a, b, equal)
			}
		}
	}
}
