// Package env reads an environment that was passed in as a list.
package env

import (
	"runtime"
	"slices"
	"strings"
)

// A List holds "NAME=value" strings, as [os.Environ] returns them.
type List []string

// Lookup returns the last value of name, and whether it is set. On Windows,
// names match in any letter case.
func (l List) Lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(l) {
		key, value, ok := strings.Cut(entry, "=")
		if ok && (key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name)) {
			return value, true
		}
	}
	return "", false
}

// Get returns the value of name, or "" if it is not set.
func (l List) Get(name string) string {
	value, _ := l.Lookup(name)
	return value
}
