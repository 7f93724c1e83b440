package proc

import "os/exec"

// mark is always 0 on macOS, where processes are told apart by their group alone.
type mark uint64

func markOf(int) mark { return 0 }

func startMarked(cmd *exec.Cmd, _ []int) (mark, error) { return 0, cmd.Start() }

func writesTo(int, int) bool { return false }
