//go:build !unix

package fsx

import "io/fs"

// sameGroup is true where files have no groups.
func sameGroup(_, _ fs.FileInfo) bool { return true }
