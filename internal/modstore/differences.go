package modstore

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// Differences lists the files that only one of the trees has, or that differ. It
// leaves out what comes of the real tools' way of installing: line ends that git
// made CRLF, and names with a part that starts with a dot that only the original has.
func (t *Tree) Differences(original *Tree) []string {
	want := map[string][sha256.Size]byte{}
	for _, e := range original.entries {
		if !e.mode.IsDir() {
			want[e.name] = e.sum
		}
	}
	var names []string
	for _, e := range t.entries {
		if e.mode.IsDir() {
			continue
		}
		sum, inOriginal := want[e.name]
		same := inOriginal && (sum == e.sum || t.isConverted(e, sum))
		if !same {
			names = append(names, e.name)
		}
		delete(want, e.name)
	}
	for name := range want {
		if !strings.Contains("/"+name, "/.") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// isConverted reports whether e would have this sum with LF for each CRLF.
func (t *Tree) isConverted(e entry, sum [sha256.Size]byte) bool {
	if !e.mode.IsRegular() {
		return false
	}
	data, err := limits.ReadFile(t.path(e.name), limits.ConfigFile)
	return err == nil && sha256.Sum256(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))) == sum
}
