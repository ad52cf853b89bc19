//go:build unix

package fsx

import (
	"io/fs"
	"syscall"
)

func sameGroup(a, b fs.FileInfo) bool {
	return a.Sys().(*syscall.Stat_t).Gid == b.Sys().(*syscall.Stat_t).Gid
}
