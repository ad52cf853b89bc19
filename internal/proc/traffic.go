package proc

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Traffic returns a number that changes whenever a process or one of its descendants
// reads or writes. Only Linux tells, and elsewhere it is always zero. Bytes that a
// process takes from a socket by recv are not counted until it passes them on.
func Traffic(pid int) uint64 {
	dir := "/proc/" + strconv.Itoa(pid)
	var total uint64
	counters, _ := os.ReadFile(dir + "/io")
	for line := range strings.Lines(string(counters)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if name == "rchar" || name == "wchar" {
			bytes, _ := strconv.ParseUint(value, 10, 64)
			total += bytes
		}
	}
	lists, _ := filepath.Glob(dir + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(field); err == nil {
				total += Traffic(child)
			}
		}
	}
	return total
}
