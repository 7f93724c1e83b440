package fingerprint

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// basicInfo is FILE_BASIC_INFO.
type basicInfo struct {
	_                                   [0]int64 // its alignment
	created, accessed, written, changed windows.Filetime
	attributes                          uint32
}

func identify(path string) (inode uint64, changed time.Time, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, time.Time{}, err
	}
	defer file.Close()
	var id windows.ByHandleFileInformation
	var basic basicInfo
	handle := windows.Handle(file.Fd())
	err = errors.Join(
		windows.GetFileInformationByHandle(handle, &id),
		windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic))),
	)
	return uint64(id.FileIndexHigh)<<32 | uint64(id.FileIndexLow), time.Unix(0, basic.changed.Nanoseconds()), err
}

func leadsNowhere(err error) bool {
	return errors.Is(err, os.ErrNotExist) || errors.Is(err, windows.ERROR_CANT_RESOLVE_FILENAME)
}
