//go:build unix

package scratch

import (
	"io/fs"
	"os"
	"syscall"
)

const tempVariable = "TMPDIR"

// isPrivate reports whether a folder is this user's alone, so that nobody else can have put it there.
func isPrivate(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid() && info.Mode().Perm()&0o077 == 0
}
