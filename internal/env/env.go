// Package env reads an environment that was passed in as a list.
package env

import (
	"cmp"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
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
		if ok && sameName(key, name) {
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

// Without returns a copy of the list that lacks the named variables.
func (l List) Without(names ...string) List {
	return slices.DeleteFunc(slices.Clone(l), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(names, func(name string) bool { return sameName(key, name) })
	})
}

func sameName(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}

// TempDir returns the folder for temporary files: the one that the list names,
// or else that of the process.
func (l List) TempDir() string {
	if runtime.GOOS == "windows" {
		return cmp.Or(l.Get("TMP"), l.Get("TEMP"), os.TempDir())
	}
	return cmp.Or(l.Get("TMPDIR"), os.TempDir())
}

// LookPath returns the first program of that name on the list's PATH, or
// [exec.ErrNotFound].
func (l List) LookPath(name string) (string, error) {
	for path := range l.Programs(name) {
		return path, nil
	}
	return "", exec.ErrNotFound
}

// Programs yields each program of that name on the list's PATH, in order. It
// passes over relative folders, where a checkout could have put a program.
func (l List) Programs(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, dir := range filepath.SplitList(l.Get("PATH")) {
			if !filepath.IsAbs(dir) {
				continue
			}
			path, err := exec.LookPath(filepath.Join(dir, name))
			if err == nil && !yield(path) {
				return
			}
		}
	}
}

// Home returns the user's home folder, or "" if the list names none.
func (l List) Home() string {
	if profile := l.Get("USERPROFILE"); profile != "" && runtime.GOOS == "windows" {
		return profile
	}
	return l.Get("HOME")
}
