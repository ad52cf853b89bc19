// Package fileid tells, without reading a file, whether it is still the file
// that was seen before. The store and mirrors use that to avoid hashing again.
//
// Both write these values to disk, so what a field holds must not change from
// one release to the next.
package fileid

import (
	"io/fs"
	"time"
)

// An Identity tells a file from all others, and from its own earlier states.
// [Of] returns it.
type Identity struct {
	// Volume and Index are the device and the inode, or their like on Windows.
	Volume, Index uint64
	// Born is when the file was created. It tells a file from a deleted one that
	// had the same index, and is zero if the file system does not say.
	Born time.Time
	// Changed is the change time. Any write or new hard link moves it, and no
	// program can set it back.
	Changed time.Time
}

// A Stamp differs once a file has been written or replaced. Where the system has
// a change time, setting the modification time back does not hide that.
type Stamp struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Changed  int64  `json:"changed"`
	Inode    uint64 `json:"inode"`
}

// StampOf returns the stamp of the file that info describes. It makes no system
// call, so it also suits a file that is open and may have lost its name.
func StampOf(info fs.FileInfo) Stamp {
	id := fromInfo(info)
	return Stamp{
		Size:     info.Size(),
		Modified: info.ModTime().UnixNano(),
		Changed:  id.Changed.UnixNano(),
		Inode:    id.Index,
	}
}
