package edit

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfdeps/tfdeps/provider"
)

func TestOnlyTheVersionChanges(t *testing.T) {
	target := provider.Version{Major: 2, Minor: 1}
	excludes := func(term string) bool {
		c, err := provider.ParseConstraints(term)
		return err != nil || c.Excludes(target)
	}
	for before, want := range map[string]string{
		`"1.0.0"`:                        `"2.1.0"`,
		`"= v1.0"`:                       `"= v2.1"`,
		`"~> 1.0"`:                       `"~> 2.1"`,
		`"~>1.0.3"`:                      `"~>2.1.0"`,
		`"~> 1"`:                         `"~> 2"`,
		`">= 1.0, < 2.0"`:                `">= 1.0, < 3.0"`,
		`"< 1.5 ,!= 1.2"`:                `"< 2.2 ,!= 1.2"`,
		`"<= 1.5.2"`:                     `"<= 2.1.0"`,
		`"> 3.0, < 4"`:                   `">= 2.1, < 4"`,
		`"1.0.0-rc1"`:                    `"2.1.0"`,
		`"~\u003e 1.0, \u003c 2"`:        `"~\u003e 2.1, \u003c 3"`,
		`( "1.0.0" )`:                    `( "2.1.0" )`,
		`1`:                              `"2.1"`,
		"<<-E1\r\n  ~> 1.0\r\n  E1":      "<<-E1\r\n  ~> 2.1\r\n  E1",
		`var.v`:                          "",
		`"${local.v}"`:                   "",
		`"a" == "b" ? "1.0.0" : "1.1.0"`: "",
	} {
		src := []byte("\ufeff" + before)
		got := ""
		if l, ok := ReadLiteral(src, 0, len(before)); ok {
			got = string(Apply(src, l.Set(Admit(l.Value, target, excludes)))[len("\ufeff"):])
		}
		if got != want {
			t.Errorf("%s became %s, want %s", before, got, want)
		}
	}
}

func TestWriteIsAllOrNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a.tf")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	good := File{Path: path, Old: []byte("old"), New: []byte("new")}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for name, err := range map[string]error{
		"interrupt":    Write(interrupted, []File{good}),
		"no folder":    Write(t.Context(), []File{good, {Path: filepath.Join(dir, "no", "b.tf"), New: []byte("x")}}),
		"another edit": Write(t.Context(), []File{good, {Path: filepath.Join(dir, "b.tf"), Old: []byte("x")}}),
	} {
		entries, _ := os.ReadDir(dir)
		content, _ := os.ReadFile(path)
		if err == nil || len(entries) != 1 || string(content) != "old" {
			t.Errorf("%s: error %v, files %v, content %q", name, err, entries, content)
		}
	}
}
