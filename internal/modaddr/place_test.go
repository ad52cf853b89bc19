package modaddr

import (
	"strings"
	"testing"
)

func TestAnOverlongHostIsRefused(t *testing.T) {
	if host, err := normalHost("Café.example"); host != "xn--caf-dma.example" || err != nil {
		t.Errorf("got %q, %v", host, err)
	}
	_, err := normalHost(strings.Repeat("é", maxHost) + ".example")
	if err == nil || !strings.Contains(err.Error(), "longer than a host name") {
		t.Errorf("got %v, want a refusal of the length", err)
	}
}
