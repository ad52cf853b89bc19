package fileid

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// Of returns the identity of the file at path. It gives the creation time for
// the change time too.
func Of(path string) (Identity, error) {
	f, err := os.Open(path)
	if err != nil {
		return Identity{}, err
	}
	defer f.Close()
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info); err != nil {
		return Identity{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	created := time.Unix(0, info.CreationTime.Nanoseconds())
	return Identity{
		Volume:  uint64(info.VolumeSerialNumber),
		Index:   uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
		Born:    created,
		Changed: created,
	}, nil
}
