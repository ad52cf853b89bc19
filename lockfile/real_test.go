package lockfile

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfdeps/tfdeps/internal/realtools"
	"github.com/tfdeps/tfdeps/provider"
)

// compareWithTools has each tool read src and write it again, as "providers lock"
// does for a configuration that needs nothing.
func compareWithTools(t *testing.T, src []byte) {
	t.Parallel()
	ours, ourErr := Parse(Name, src)
	for _, d := range []provider.Dialect{provider.Terraform, provider.Tofu} {
		dir := t.TempDir()
		put(t, filepath.Join(dir, "main.tf"), "locals {}")
		put(t, filepath.Join(dir, Name), string(src))
		cmd := exec.Command(realtools.Path(t, d.String()), "providers", "lock", "-no-color")
		cmd.Dir, cmd.Env = dir, realtools.Env(dir)
		out, err := cmd.CombinedOutput()
		if (err == nil) != (ourErr == nil) {
			t.Fatalf("for\n%s\nour error is %v, and that of %s is %v:\n%s", src, ourErr, d, err, out)
		}
		// tofu adds entries of its own for those of the other registry's hashicorp namespace.
		carried := func(a provider.Addr) bool { return a == addr(a.Type) }
		if err == nil && (d == provider.Terraform || !slices.ContainsFunc(ours.Addrs(), carried)) {
			ours.Dialect = d
			equal(t, get(filepath.Join(dir, Name)), string(ours.Format()))
		}
	}
}

func TestVerdictsAreTheRealTools(t *testing.T) {
	for i, src := range slices.Sorted(maps.Keys(verdicts)) {
		t.Run(fmt.Sprint(i), func(t *testing.T) { compareWithTools(t, []byte(src)) })
	}
}

// Every file that we refuse or would write differently is put to the real tools.
// Of the others, which come back byte for byte, a tenth is, and in CI all.
func TestCorpus(t *testing.T) {
	paths := must(filepath.Glob(filepath.Join(realtools.Shared(t, "corpus", "locks"), "*.hcl")))
	same := 0
	for i, path := range paths {
		src := must(os.ReadFile(path))
		agreesWithHCL(t, src)
		f, err := Parse(path, src)
		asWritten := err == nil && bytes.Equal(f.Format(), src)
		if asWritten {
			same++
		}
		if !asWritten || i%10 == 0 || os.Getenv("TFDEPS_REQUIRE_TOOLS") != "" {
			t.Run(filepath.Base(path), func(t *testing.T) { compareWithTools(t, src) })
		}
	}
	t.Logf("%d of %d files come back byte for byte", same, len(paths))
	if same <= len(paths)*3/4 {
		t.Error("most real lock files are as the tools wrote them")
	}
}
