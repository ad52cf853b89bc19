package cache

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

const openForFlush = os.O_RDWR

// identify returns a file's volume and index, and when it was created.
func identify(path string) (id [2]uint64, changed time.Time, err error) {
	f, err := os.Open(path)
	if err != nil {
		return id, changed, err
	}
	defer f.Close()
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info); err != nil {
		return id, changed, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	id = [2]uint64{uint64(info.VolumeSerialNumber), uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)}
	return id, time.Unix(0, info.CreationTime.Nanoseconds()), nil
}
