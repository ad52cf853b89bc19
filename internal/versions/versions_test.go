package versions

import (
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

func TestChooseAndMayStay(t *testing.T) {
	addr := provider.Addr{Host: "example.com", Namespace: "acme", Type: "widget"}
	v1, v2 := provider.Version{Major: 1}, provider.Version{Major: 2}
	beta := provider.Version{Major: 3, Prerelease: "beta"}
	offered := &provider.VersionList{Versions: []provider.Version{v2, beta, v1}}
	for text, want := range map[string]provider.Version{">= 1.0": v2, "< 2.0": v1, "3.0.0-beta": beta, "> 2.0": {}} {
		constraints, err := provider.ParseConstraints(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := Choose(offered, constraints); got != want || ok == want.IsZero() {
			t.Errorf("%s: chose %s, %v", text, got, ok)
		}
		asked := provider.Requirements{{Addr: addr, Constraints: constraints}}
		if got := MayStay(addr, beta, asked); got != (want == beta) {
			t.Errorf("%s: MayStay of a prerelease is %v", text, got)
		}
	}
	if !MayStay(addr, beta, nil) {
		t.Error("a version that nothing asks about may not stay")
	}
}
