package state

import (
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

func FuzzState(f *testing.F) {
	f.Add(`{"version":4,"outputs":{},"resources":[{"provider":"module.m.provider[\"a.b/c/d\"].e",` +
		`"instances":[{"provider":"provider[\"f\"]"}]}]}`)
	f.Add(`{"version":3,"modules":[{"resources":{}}]}`)
	f.Fuzz(func(t *testing.T, src string) {
		addrs, _ := decodeState(strings.NewReader(src), provider.Tofu)
		for _, addr := range addrs {
			if addr.Type == "" {
				t.Errorf("got %#v", addr)
			}
		}
	})
}
