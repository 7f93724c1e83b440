package command

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"ctestrun/internal/command/launch"
	"ctestrun/internal/ctest"
	"ctestrun/internal/result"
)

// WrapperCommand is the hidden subcommand that calls Supervisor.RunPrepared.
const WrapperCommand = "__command"

// The runner and the wrapper talk through files in the scratch directory.
const (
	orderFile     = "command.json"
	receiptFile   = "outcome.json"
	overdueFile   = "overdue"
	formatVersion = 1
)

// exitSkipped is how the wrapper tells ctest to skip. A command's own codes never reach ctest.
const exitSkipped = 77

// order tells the wrapper what to run.
type order struct {
	Version      int    `json:"version"`
	Spec         Spec   `json:"spec"`
	ArtifactRoot string `json:"artifactRoot"`
}

// receipt is the wrapper's account of an attempt.
type receipt struct {
	Version int            `json:"version"`
	Attempt result.Attempt `json:"attempt"`
	Cases   []result.Test  `json:"cases,omitempty"`
}

// Prepare returns the ctest test that makes one attempt at a command. The
// attempt's artifact folder will be below artifactRoot.
func Prepare(spec Spec, self, scratchDir, artifactRoot string) (ctest.Test, error) {
	if err := writeOrder(scratchDir, spec, artifactRoot); err != nil {
		return ctest.Test{}, fmt.Errorf("preparing command %s: %w", spec.Name, err)
	}
	return ctest.Test{
		Name:       spec.Name,
		Command:    []string{self, WrapperCommand, scratchDir},
		Dir:        scratchDir,
		Properties: []ctest.Property{{Name: "SKIP_RETURN_CODE", Value: strconv.Itoa(exitSkipped)}},
	}, nil
}

func writeOrder(scratchDir string, spec Spec, artifactRoot string) (err error) {
	if spec.Dir, err = filepath.Abs(spec.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(scratchDir, 0o700); err != nil {
		return err
	}
	if err := removeReceipt(scratchDir); err != nil {
		return err
	}
	return writeJSON(filepath.Join(scratchDir, orderFile), order{formatVersion, spec, artifactRoot})
}

// Overdue reports whether the command has reached its limit, and waits for release before it ends its processes.
func Overdue(scratchDir string) (release func(), waits bool) {
	path := filepath.Join(scratchDir, overdueFile)
	_, err := os.Stat(path)
	return func() { _ = os.Remove(path) }, err == nil
}

// Collect adds what the wrapper knows to an attempt that ctest has judged, and
// returns the cases of the command's GoogleTest report. It never clears a failure.
func Collect(scratchDir string, a *result.Attempt) (cases []result.Test) {
	var r receipt
	if err := readJSON(filepath.Join(scratchDir, receiptFile), &r); err != nil || r.Version != formatVersion {
		launch.RemoveAbandoned()
		if a.Status.OK() {
			a.Status, a.Kind, a.Message = result.Error, kindCannotRun, "the command's supervisor left no outcome"
		}
		return nil
	}
	a.Metrics = append(a.Metrics, r.Attempt.Metrics...)
	judged := a.Status != result.CutOff && a.Status != result.NotStarted
	if judged && (!r.Attempt.Status.OK() || r.Attempt.Status == a.Status) {
		a.Status, a.Kind, a.Message = r.Attempt.Status, r.Attempt.Kind, r.Attempt.Message
	}
	for _, test := range r.Cases {
		for i := range test.Attempts {
			test.Attempts[i].Retry, test.Attempts[i].Node = a.Retry, a.Node
		}
	}
	return r.Cases
}

func removeReceipt(scratchDir string) error {
	return os.RemoveAll(filepath.Join(scratchDir, receiptFile))
}

func writeJSON[T order | receipt](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

func readJSON[T order | receipt](path string, value *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}
