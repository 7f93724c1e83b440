package proc

import (
	"os"
	"strings"
)

// inBackground reports whether a shell runs us as a background job. The kernel
// does not keep the inner process off the terminal then, since that has left the session.
func inBackground() bool {
	const state, pgrp, terminal, tpgid = 3, 5, 7, 8 // as in proc_pid_stat(5)
	for _, pid := range []int{os.Getpid(), os.Getppid()} {
		text := readProc(procPath(pid, "stat"))
		fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
		if len(fields) > tpgid-state && fields[terminal-state] != "0" {
			return fields[pgrp-state] != fields[tpgid-state]
		}
	}
	return false
}
