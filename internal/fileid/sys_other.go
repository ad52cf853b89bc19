//go:build !linux && !darwin

package fileid

import "io/fs"

// Boot is empty, because a restart cannot be noticed here.
func Boot() string { return "" }

// fromInfo has only the modification time to go by.
func fromInfo(info fs.FileInfo) Identity { return Identity{Changed: info.ModTime()} }
