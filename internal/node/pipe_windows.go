package node

import "os"

func quietPipe() (r, w *os.File, err error) { return os.Pipe() }
