package proc

import "os/exec"

// Detached returns a command that does not die with this process. It must end by itself, as when its input does.
func Detached(path string, args ...string) *exec.Cmd { return exec.Command(path, args...) }
