package atomicfile

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/windows"
)

// tryLock opens a file that nobody else can open, and that Windows deletes when we close it or die.
func tryLock(name string) (unlock func(), ok bool, err error) {
	wide, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return nil, false, err
	}
	var handle windows.Handle
	// Access is also denied for the moment in which the last holder's file is deleted.
	err = whileBusy(100*time.Millisecond, func() (err error) {
		handle, err = windows.CreateFile(wide, windows.GENERIC_WRITE, 0, nil, windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
		return err
	}, windows.ERROR_ACCESS_DENIED)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	return sync.OnceFunc(func() { _ = windows.CloseHandle(handle) }), true, nil
}

func openStream(path string) (*os.File, error) { return os.OpenFile(path, os.O_WRONLY, 0) }

// replace waits for readers, such as a virus scanner, since an open file cannot be replaced.
func replace(from, to string) error {
	return whileBusy(2*time.Second, func() error { return os.Rename(from, to) },
		windows.ERROR_ACCESS_DENIED, windows.ERROR_SHARING_VIOLATION)
}

func whileBusy(patience time.Duration, try func() error, busy ...error) error {
	for giveUp := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		err := try()
		if !slices.ContainsFunc(busy, func(b error) bool { return errors.Is(err, b) }) || time.Now().After(giveUp) {
			return err
		}
	}
}
