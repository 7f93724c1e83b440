//go:build unix

package fingerprint

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// identify leaves out the device, whose number differs between the nodes that mount one file system.
func identify(path string) (inode uint64, changed time.Time, err error) {
	var stat unix.Stat_t
	err = unix.Stat(path, &stat)
	return stat.Ino, time.Unix(stat.Ctim.Unix()), err
}

func leadsNowhere(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}
