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
	file := func(size int) string { return fmt.Sprintf("100644 blob 00 %7d\ta b\x00", size) }
	for _, listing := range []string{strings.Repeat(file(1<<30), 9), strings.Repeat(file(0), limits.Entries+1)} {
		if _, err := checkListing(listing); !errors.Is(err, provider.ErrLimit) {
			t.Errorf("got %v for a tree past the limits", err)
		}
	}
	if submodules, err := checkListing(file(1) + "160000 commit 00 -\tsub\x00"); !submodules || err != nil {
		t.Errorf("got %t, %v for a tree with a submodule", submodules, err)
	}
}
