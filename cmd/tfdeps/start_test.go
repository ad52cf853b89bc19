package main

import (
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// TestStartStaysSmall bounds what packages allocate before main, since every run pays for that.
// A regular expression belongs in package lazyregexp, and a table behind [sync.OnceValue].
func TestStartStaysSmall(t *testing.T) {
	t.Parallel()
	const (
		ourLimit   = 48 << 10
		totalLimit = 1 << 20
	)
	// This is the tfdeps of TestMain, so the total includes the libraries that tests use.
	cmd := exec.CommandContext(t.Context(), "tfdeps", "version")
	cmd.Env = append(os.Environ(), "GODEBUG=inittrace=1")
	trace, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, trace)
	}

	var ours, total int
	for _, line := range regexp.MustCompile(`(?m)^init (\S+) .* (\d+) bytes`).FindAllStringSubmatch(string(trace), -1) {
		size, err := strconv.Atoi(line[2])
		if err != nil {
			t.Fatal(err)
		}
		total += size
		if strings.HasPrefix(line[1], "github.com/tfdeps/tfdeps") {
			ours += size
		}
	}
	t.Logf("tfdeps's packages allocate %d bytes, and all packages %d", ours, total)
	if ours == 0 || ours > ourLimit || total > totalLimit {
		t.Errorf("want at most %d and %d bytes:\n%s", ourLimit, totalLimit, trace)
	}
}
