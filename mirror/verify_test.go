package mirror_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/provider"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

func summary(report *mirror.Report) (s string) {
	for _, p := range report.Packages {
		s += string(p.Status) + ";"
	}
	for _, f := range report.Findings {
		s += fmt.Sprintf(" %s %s", f.Code, filepath.Base(f.Path))
	}
	return s
}

func TestVerify(t *testing.T) {
	t.Parallel()
	reg, original := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	packages := publish(reg, "1.0.0").Packages
	pkg, zip := packages[linux], packages[linux].Ref.Filename()
	write(t, original, sourceOf(reg, nil), pkg.Ref)

	forger, forged := registrytest.Start(t, registrytest.Options{}), t.TempDir()
	forgersKey := must(registrytest.NewKey(registrytest.KeyOptions{}))
	forger.MustPublish(registrytest.Release{Addr: widget, Version: "1.0.0", Build: "forged", Key: forgersKey})
	write(t, forged, sourceOf(forger, nil), pkg.Ref)
	reg.Close()

	type change func(t *testing.T, dir string)
	setting := func(name string, data []byte) change {
		return func(t *testing.T, dir string) { put(t, dir, name, data) }
	}
	removing := func(name string) change {
		return func(t *testing.T, dir string) { check(t, os.Remove(filepath.Join(dir, name))) }
	}
	editing := func(name, old, replacement string) change {
		return func(t *testing.T, dir string) { replaceIn(t, filepath.Join(dir, name), old, replacement) }
	}
	var forging []change
	for name, content := range tree(t, filepath.Join(forged, widget)) {
		forging = append(forging, setting(name, []byte(content)))
	}
	receipt := []byte(`{"format":1,"archives":{"linux_amd64":{"zh":"zh:00"}}}`)
	pinned := pinning(reg.Key())
	for name, tt := range map[string]struct {
		changes  []change
		verifier provider.Verifier
		want     string
	}{
		"carried key":    {nil, signatures, "unproven;"},
		"pinned key":     {nil, pinned, "verified;"},
		"forged":         {forging, signatures, "unproven;"},
		"forged, pinned": {forging, pinned, "failed; evidence_refused " + zip},
		"swapped":        {[]change{setting(zip, zipOf("x"))}, signatures, "failed; archive_changed " + zip},
		"other platform": {
			[]change{setting(zip, packages[darwin].Zip)}, signatures, "failed; archive_changed " + zip,
		},
		"cut short":        {[]change{setting(zip, pkg.Zip[:20])}, signatures, "failed; archive_changed " + zip},
		"no evidence":      {[]change{removing("1.0.0.evidence")}, signatures, "unchecked;"},
		"no evidence, pin": {[]change{removing("1.0.0.evidence")}, pinned, "failed; evidence_refused " + zip},
		"swapped, unsigned": {
			[]change{removing("1.0.0.evidence"), setting(zip, zipOf("x"))}, signatures,
			"failed; index_mismatch 1.0.0.json",
		},
		"no zip, unsigned": {
			[]change{removing("1.0.0.evidence"), setting(zip, nil)}, signatures, "failed; unreadable " + zip,
		},
		"only a receipt": {
			[]change{setting("1.0.0.evidence", receipt)}, signatures, "failed; archive_changed " + zip,
		},
		"edited sums": {
			[]change{editing("1.0.0.evidence", `"sums": "`, `"sums": "CgoK`)}, signatures,
			"failed; evidence_refused " + zip,
		},
		"damaged evidence": {
			[]change{setting("1.0.0.evidence", nil)}, signatures, "failed; unreadable 1.0.0.evidence",
		},
		"evidence re-saved": {[]change{editing("1.0.0.evidence", "{\n", "\ufeff{\r\n")}, pinned, "verified;"},
		"planted hash": {
			[]change{editing("1.0.0.json", `"h1:`, `"h1:planted", "h1:`)}, signatures,
			"failed; index_mismatch 1.0.0.json",
		},
		"planted URL": {
			[]change{editing("1.0.0.json", `"url": "`, `"url": "https://files.example/`)}, signatures,
			"unproven; index_mismatch 1.0.0.json",
		},
		"missing zip": {[]change{removing(zip)}, signatures, " missing_file 1.0.0.json"},
		"missing document": {
			[]change{removing("1.0.0.json")}, signatures, "failed; missing_file index.json not_indexed " + zip,
		},
		"damaged index": {
			[]change{setting("index.json", []byte("<"))}, signatures, "unproven; unreadable index.json",
		},
		"no indexes": {[]change{removing("1.0.0.json"), removing("index.json")}, signatures, "unproven;"},
		"shadowed by folder": {
			[]change{setting("1.0.0/linux_amd64/terraform-provider-widget", nil)}, signatures, "unchecked;unproven;",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(t, os.CopyFS(dir, os.DirFS(original)))
			for _, change := range tt.changes {
				change(t, filepath.Join(dir, widget))
			}
			before := tree(t, dir)
			equal(t, "report", summary(must(mirror.Verify(t.Context(), dir, tt.verifier))), tt.want)
			equal(t, "files", tree(t, dir), before)
		})
	}
}

func TestVerifyNeedsSomethingToCheck(t *testing.T) {
	t.Parallel()
	_, err := mirror.Verify(t.Context(), t.TempDir(), signatures)
	wantError(t, err, "no provider")
	_, err = mirror.Verify(t.Context(), filepath.Join(t.TempDir(), "gone"), signatures)
	wantError(t, err, "does not exist")
}

// The sample was written by the first release. It must never be regenerated.
func TestFormatOneStillOpens(t *testing.T) {
	t.Parallel()
	const dir = "testdata/format1"
	report := must(mirror.Verify(t.Context(), dir, signatures))
	equal(t, "report", summary(report), "unproven;")
	equal(t, "signer", report.Packages[0].Signer.Fingerprint, "45ED0A37247FAD3218AFC8E8B3981AD15D7EF633")
	evidence := must(mirror.NewFilesystem(dir).Package(t.Context(), report.Packages[0].Ref)).Evidence
	equal(t, "private", evidence.Private, true)
}
