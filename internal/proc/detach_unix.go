//go:build unix

package proc

import (
	"os/exec"
	"syscall"
)

// Detached returns a command that does not die with this process. Once it has
// called Outlive, the sweep after an outright kill passes over it too. It must
// end by itself, as when its input does.
func Detached(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}
