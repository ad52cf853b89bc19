package gitfetch

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/provider"
)

func TestCheckListing(t *testing.T) {
	const link = "160000 commit 00 -\tsub\x00"
	file := func(size int) string { return fmt.Sprintf("100644 blob 00 %7d\ta b\x00", size) }
	for _, listing := range []string{strings.Repeat(file(1<<30), 9), strings.Repeat(file(0), limits.Entries+1)} {
		if _, err := new(tally).add(listing); !errors.Is(err, provider.ErrLimit) {
			t.Errorf("got %v for a tree past the limits", err)
		}
	}
	if links, err := new(tally).add(file(1) + link); len(links) != 1 || links[0] != (gitlink{"sub", "00"}) {
		t.Errorf("got %v, %v for a tree with a submodule", links, err)
	}
	for _, half := range []string{
		strings.Repeat(file(1<<30), 5),
		strings.Repeat(file(0), limits.Entries/2+1),
		strings.Repeat(link, limits.Submodules/2+1),
	} {
		var used tally
		_, first := used.add(half)
		if _, err := used.add(half); first != nil || !errors.Is(err, provider.ErrLimit) {
			t.Errorf("got %v and %v for two trees that pass a limit together", first, err)
		}
	}
}
