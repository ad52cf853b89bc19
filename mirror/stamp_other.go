//go:build !linux && !darwin

package mirror

import "io/fs"

func identity(info fs.FileInfo) (changed int64, inode uint64) {
	return info.ModTime().UnixNano(), 0
}
