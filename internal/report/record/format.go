// Package record stores a run in two versioned formats: the journal, which grows
// while the run does, and the JSON record that --json writes at the end.
package record

import (
	"errors"
	"fmt"

	"ctestrun/internal/result/fault"
)

const (
	journalFormat = "ctestrun-journal"
	recordFormat  = "ctestrun-record"
	// version changes only when an older reader would misjudge a run. New fields leave it alone.
	version = 1
)

// ErrForeign means that a file is in neither of this package's formats.
var ErrForeign = errors.New("not a journal or JSON record of ctestrun")

// header opens both formats.
type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

func (h header) check() error {
	if h.Format != journalFormat && h.Format != recordFormat || h.Version < 1 {
		return ErrForeign
	}
	return h.checkVersion()
}

func (h header) checkVersion() error {
	if h.Version > version {
		return fault.Broken(
			fmt.Errorf("written in format version %d, and this ctestrun reads only version %d", h.Version, version),
			"use a newer ctestrun")
	}
	return nil
}
