//go:build !linux && !darwin

package cache

// With no way to notice a restart, files are flushed before they are stamped.
func bootID() string { return "" }
