package mirror

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

func TestRecentStaysWithinItsBudget(t *testing.T) {
	var r recent[int, int]
	for i := range 100_000 {
		r.put(i, i, i%3*1000)
		r.get(0)
	}
	_, keptUsed := r.get(0)
	_, keptUnused := r.get(1)
	if !keptUsed || keptUnused || r.size > recentBudget || len(r.items) != r.order.Len() || len(r.items) > 6000 {
		t.Errorf("used kept: %t, unused kept: %t, %d items of size %d", keptUsed, keptUnused, len(r.items), r.size)
	}
}

func TestRecordKeepsEachPlatformsSums(t *testing.T) {
	signed := func(sums string) provider.Evidence {
		return provider.Evidence{Filename: "odd.zip", Sums: []byte(sums), Signature: []byte{0, 255}, Keys: []provider.Key{{Armor: "key", TrustSignature: "partner"}}}
	}
	want := map[provider.Platform]provider.Evidence{
		{OS: "a", Arch: "a"}: signed("one"), {OS: "b", Arch: "b"}: signed("two"), {OS: "c", Arch: "c"}: signed("one"), {OS: "d", Arch: "d"}: {},
	}
	var r record
	for p, e := range want {
		r.set(p, receipt{ZH: "zh:0"}, signed("replaced"))
		r.set(p, receipt{ZH: "zh:1"}, e)
	}
	r, err := parseRecord("record", encode(r))
	if err != nil || len(r.Signed) != 2 {
		t.Fatalf("%d sets of sums, %v", len(r.Signed), err)
	}
	for p, e := range want {
		if got := r.evidence(provider.Ref{Platform: p}); !reflect.DeepEqual(got, e) {
			t.Errorf("%s: %+v, want %+v", p, got, e)
		}
	}
}

func FuzzRecord(f *testing.F) {
	sample, err := os.ReadFile("testdata/format1/example.com/acme/widget/1.0.0.evidence")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(sample)
	f.Add([]byte(`{"format":1,"signed":[{}],"archives":{"a_b":{"filename":"x","signed":-1}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := parseRecord("record", data)
		if err != nil {
			return
		}
		for p := range r.Archives {
			r.evidence(provider.Ref{Platform: p})
		}
		r.set(provider.CurrentPlatform(), receipt{}, provider.Evidence{})
		if _, err := parseRecord("record", encode(r)); err != nil {
			t.Error(err)
		}
	})
}

func FuzzRoute(f *testing.F) {
	for _, seed := range []string{
		"/example.com/acme/widget/index.json", "xn--caf-dma.example:8443/a/b/1.0.0+x.json", "/a/b/c/1.evidence",
		"/a/b/c/terraform-provider-c_1.0.0-RC1_linux_amd64.zip", "/../b/c/index.json", `/a/b\../c/index.json`, "/xn--..-/b/c/index.json",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		to := parseRoute(path)
		if to.kind == noRoute || to.kind == healthRoute {
			return
		}
		file := folderOf("", to.ref.Addr).join(to.ref.Filename())
		if !filepath.IsLocal(file) || strings.Count(filepath.ToSlash(file), "/") != 3 {
			t.Errorf("%q names %q", path, file)
		}
	})
}
