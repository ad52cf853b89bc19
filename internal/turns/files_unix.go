//go:build unix

package turns

import "syscall"

// fileLimit returns how many files this process may have open.
func fileLimit() uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return ampleFiles
	}
	return uint64(limit.Cur) //nolint:unconvert // It is signed on FreeBSD.
}
