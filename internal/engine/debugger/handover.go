package debugger

import (
	"cmp"
	"encoding/gob"
	"io"
	"os"
	"path/filepath"
)

// StandInCommand is the hidden subcommand that calls StandIn.
const StandInCommand = "__stand-in"

// The stand-in sends its launch through one named pipe, and stays until the other is closed.
const launchPipe, holdPipe = "launch", "hold"

// Launch is how ctest would have started a test.
type Launch struct {
	Argv, Env []string
	Dir       string
}

// StandIn runs under ctest in the place of argv. The test counts as running, and so keeps its fixtures, until the Handover in dir is closed.
func StandIn(dir string, argv []string) error {
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	hold, err := os.Open(filepath.Join(dir, holdPipe))
	if err != nil {
		return err
	}
	defer hold.Close()
	pipe, err := os.OpenFile(filepath.Join(dir, launchPipe), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := cmp.Or(gob.NewEncoder(pipe).Encode(Launch{argv, os.Environ(), here}), pipe.Close()); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, hold)
	return err
}

// Handover is where a stand-in leaves its launch.
type Handover struct {
	Dir      string
	launches *os.File
	// writers keep both pipes from ending.
	writers []*os.File
}

// NewHandover makes the folder dir.
func NewHandover(dir string) (h *Handover, err error) {
	h = &Handover{Dir: dir}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	for _, name := range []string{launchPipe, holdPipe} {
		writer, err := makePipe(filepath.Join(dir, name))
		if err != nil {
			h.Close()
			return nil, err
		}
		h.writers = append(h.writers, writer)
	}
	if h.launches, err = os.Open(filepath.Join(dir, launchPipe)); err != nil {
		h.Close()
	}
	return h, err
}

// Receive waits for the one launch, or for Close.
func (h *Handover) Receive() (launch Launch, received bool) {
	defer h.launches.Close()
	err := gob.NewDecoder(h.launches).Decode(&launch)
	return launch, err == nil
}

// Close lets the stand-in exit, and turns a later one away. It may be called again.
func (h *Handover) Close() {
	_ = os.RemoveAll(h.Dir) // it goes with the scratch folder
	for _, writer := range h.writers {
		writer.Close()
	}
}
