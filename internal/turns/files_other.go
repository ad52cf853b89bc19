//go:build !unix

package turns

func fileLimit() uint64 { return ampleFiles }
