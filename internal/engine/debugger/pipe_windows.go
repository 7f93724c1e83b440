package debugger

import (
	"errors"
	"os"
)

func makePipe(string) (*os.File, error) { return nil, errors.ErrUnsupported }
