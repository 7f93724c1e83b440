//go:build !linux

package proc

// Guard leaves the program in one piece. Windows ends a job with its owner,
// and on macOS no process can adopt the orphans of another.
func Guard() (exit int, wasFront bool, err error) { return 0, false, nil }

// Outlive has nothing to do where there is no guard.
func Outlive() error { return nil }
