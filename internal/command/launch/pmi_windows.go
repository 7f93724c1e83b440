package launch

import "errors"

func newPMIRelay() (*pmiRelay, error) { return nil, errors.ErrUnsupported }
