// Package h1 holds the formula of the h1 hash, which is Go's module hash: the
// SHA-256 of a list with one line for each file, in order of name.
package h1

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

// A File is one line of the list.
type File struct {
	// Name has forward slashes. The caller must refuse a name with a line break,
	// which could pass for two lines.
	Name string
	// Sum is the SHA-256 of the file's content.
	Sum [sha256.Size]byte
}

// Of returns the hash, with its "h1:" prefix, of files that are given in any order.
func Of(files []File) string {
	byName := func(a, b File) int { return strings.Compare(a.Name, b.Name) }
	list := sha256.New()
	for _, f := range slices.SortedStableFunc(slices.Values(files), byName) {
		fmt.Fprintf(list, "%x  %s\n", f.Sum, f.Name)
	}
	return "h1:" + base64.StdEncoding.EncodeToString(list.Sum(nil))
}
