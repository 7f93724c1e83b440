//go:build unix

package debugger

import (
	"os"
	"syscall"
)

// makePipe opens a new named pipe at both ends, which does not wait for another process.
func makePipe(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}
