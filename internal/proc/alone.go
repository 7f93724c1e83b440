package proc

import "os"

// KillAlone kills the process and leaves its group and descendants be.
func (p *Process) KillAlone() {
	process, err := os.FindProcess(p.PID())
	if err != nil {
		return
	}
	select {
	case <-p.Done(): // the pid may be another's by now
	default:
		_ = process.Kill() // it may have exited
	}
	_ = process.Release()
}
