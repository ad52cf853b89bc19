//go:build unix && !linux

package tool

import "syscall"

// endWithParent does nothing here: the tool of a killed process runs to its end.
func endWithParent(*syscall.SysProcAttr) {}
