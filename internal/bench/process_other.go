//go:build !unix

package main

import "os"

// peakMemory is unknown here, and its targets are reported as not measured.
func peakMemory(*os.ProcessState) int64 { return 0 }

func flushDisks() {}
