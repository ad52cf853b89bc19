//go:build unix

package fsx

import "os"

// Rename is [os.Rename].
func Rename(from, to string) error { return os.Rename(from, to) }
