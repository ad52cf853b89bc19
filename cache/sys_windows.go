package cache

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

const openForFlush = os.O_RDWR

// With no way to notice a restart, files are flushed before they are stamped.
func bootID() string { return "" }

// identify gives the creation time for the change time too.
func identify(path string) (identity, error) {
	f, err := os.Open(path)
	if err != nil {
		return identity{}, err
	}
	defer f.Close()
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info); err != nil {
		return identity{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	created := time.Unix(0, info.CreationTime.Nanoseconds())
	return identity{uint64(info.VolumeSerialNumber), uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow), created, created}, nil
}
