package state

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/internal/limits"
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

func TestOneValueIsBounded(t *testing.T) {
	small := strings.Repeat(`"abc" `, 1000)
	values := &valueLimiter{r: strings.NewReader(small + `"` + strings.Repeat("a", 200) + `"`), limit: 100}
	values.decoder = json.NewDecoder(values)
	for range 1000 {
		if err := values.decoder.Decode(&ignored{}); err != nil {
			t.Fatal(err)
		}
	}
	if err := values.decoder.Decode(&ignored{}); !errors.Is(err, limits.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestProviderNamesAreBounded(t *testing.T) {
	s := stateReader{providers: map[string]bool{}}
	name := strings.Repeat("a", limits.StateProviders/2)
	if err := errors.Join(s.keep(name), s.keep(name)); err != nil {
		t.Error(err)
	}
	if err := s.keep(name[1:]); !errors.Is(err, limits.ErrExceeded) {
		t.Errorf("got %v", err)
	}
}
