package node

import "os"

func quietPipe() (r, w *os.File, err error) { return os.Pipe() }

// Windows keeps no load average.
func loadAverage() float64 { return 0 }
