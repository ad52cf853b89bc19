package layout

import (
	"os"
	"reflect"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

func TestRecordKeepsEachPlatformsSums(t *testing.T) {
	signed := func(sums string) provider.Evidence {
		return provider.Evidence{
			Filename: "odd.zip", Sums: []byte(sums), Signature: []byte{0, 255},
			Keys: []provider.Key{{Armor: "key", TrustSignature: "partner"}},
		}
	}
	want := map[provider.Platform]provider.Evidence{
		{OS: "a", Arch: "a"}: signed("one"),
		{OS: "b", Arch: "b"}: signed("two"),
		{OS: "c", Arch: "c"}: signed("one"),
		{OS: "d", Arch: "d"}: {},
	}
	var r Record
	for p, e := range want {
		r.Set(p, Receipt{ZH: "zh:0"}, signed("replaced"))
		r.Set(p, Receipt{ZH: "zh:1"}, e)
	}
	r, err := ParseRecord("record", Encode(r))
	if err != nil || len(r.Signed) != 2 {
		t.Fatalf("%d sets of sums, %v", len(r.Signed), err)
	}
	for p, e := range want {
		if got := r.Evidence(provider.Ref{Platform: p}); !reflect.DeepEqual(got, e) {
			t.Errorf("%s: %+v, want %+v", p, got, e)
		}
	}
}

func FuzzRecord(f *testing.F) {
	sample, err := os.ReadFile("../../testdata/format1/example.com/acme/widget/1.0.0.evidence")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(sample)
	f.Add([]byte(`{"format":1,"signed":[{}],"archives":{"a_b":{"filename":"x","signed":-1}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := ParseRecord("record", data)
		if err != nil {
			return
		}
		for p := range r.Archives {
			r.Evidence(provider.Ref{Platform: p})
		}
		r.Set(provider.CurrentPlatform(), Receipt{}, provider.Evidence{})
		if _, err := ParseRecord("record", Encode(r)); err != nil {
			t.Error(err)
		}
	})
}
