package command

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"ctestrun/internal/command/check"
	"ctestrun/internal/result"
)

// RunPrepared makes the attempt that Prepare left in scratchDir, and returns the exit code for ctest.
func (s Supervisor) RunPrepared(stop context.Context, scratchDir string) (int, error) {
	var o order
	if err := readJSON(filepath.Join(scratchDir, orderFile), &o); err != nil {
		return 0, err
	}
	if o.Version != formatVersion {
		return 0, fmt.Errorf("%s was replaced by another version during the run", s.Self)
	}
	// ctest's --repeat runs one order several times.
	if err := removeReceipt(scratchDir); err != nil {
		return 0, err
	}
	artifacts, err := newArtifactFolder(o.ArtifactRoot, o.Spec.Name)
	if err != nil {
		return 0, err
	}
	s.overdue = func() { awaitRunner(stop, scratchDir) }
	r, err := s.attempt(stop, o.Spec.withArtifacts(artifacts), artifacts)
	if err != nil {
		return 0, err
	}
	if err := writeJSON(filepath.Join(scratchDir, receiptFile), r); err != nil {
		return 0, err
	}
	switch r.Attempt.Status {
	case result.Passed:
		return result.ExitOK, nil
	case result.Skipped:
		return exitSkipped, nil
	default:
		return result.ExitFailed, nil
	}
}

// awaitRunner gives the runner a moment to take the stacks of a command that has reached its limit.
func awaitRunner(stop context.Context, scratchDir string) {
	const patience = 2 * time.Second
	path := filepath.Join(scratchDir, overdueFile)
	defer os.Remove(path)
	err := os.WriteFile(path, nil, 0o600)
	for began := time.Now(); err == nil && stop.Err() == nil && time.Since(began) < patience; _, err = os.Stat(path) {
		time.Sleep(5 * time.Millisecond)
	}
}

func (s Supervisor) attempt(stop context.Context, spec Spec, artifacts string) (receipt, error) {
	report, err := expectGoogleTest(&spec)
	if err != nil {
		return receipt{}, err
	}
	checker := spec.Checks.Start()
	checker.Earlier = check.Earlier{} // a path may lead out of the fresh folder
	checker.Earlier.Survey(spec.Checks, artifacts)
	// Also without checks the output goes through us. If we were killed, a
	// command that held ctest's own pipe would keep ctest waiting with no limit.
	s.Copy = checker
	outcome := s.Run(stop, spec)
	r := receipt{Version: formatVersion, Attempt: result.Attempt{Status: outcome.Status, Kind: outcome.Kind, Message: outcome.Message}}
	r.Cases = report.join(&r.Attempt)
	checker.Finish(&r.Attempt, artifacts)

	if r.Attempt.Message != outcome.Message {
		outcome.Message, outcome.Plain = r.Attempt.Message, false
	}
	// Remove succeeds only on an empty folder.
	if os.Remove(artifacts) != nil {
		outcome.Detail = "ctestrun: artifacts are in " + artifacts + "\n" + outcome.Detail
	}
	s.Print(outcome)
	return r, nil
}

func newArtifactFolder(root, name string) (string, error) {
	const longest = 80
	name = regexp.MustCompile(`[^A-Za-z0-9_.-]+`).ReplaceAllString(name, "_")
	if err := os.MkdirAll(root, 0o777); err != nil {
		return "", err
	}
	// Mkdir is atomic also between nodes, and unlike MkdirTemp leaves the folder open to a CI uploader.
	for n := 1; ; n++ {
		folder := filepath.Join(root, fmt.Sprintf("%.*s.%d", longest, name, n))
		if err := os.Mkdir(folder, 0o777); !os.IsExist(err) {
			return folder, err
		}
	}
}

// withArtifacts names the folder in the environment and fills it in where it
// is used. A line for the shell is left to the shell, so that a path never becomes syntax.
func (s Spec) withArtifacts(folder string) Spec {
	mention := regexp.MustCompile(`\$\{` + ArtifactsVariable + `\}|\$` + ArtifactsVariable + `\b`)
	fill := func(words []string) []string {
		words = slices.Clone(words)
		for i, word := range words {
			words[i] = mention.ReplaceAllLiteralString(word, folder)
		}
		return words
	}
	s.Argv, s.LeaderArgs, s.Mpirun = fill(s.Argv), fill(s.LeaderArgs), fill(s.Mpirun)
	s.Env = append(fill(s.Env), ArtifactsVariable+"="+folder)
	return s
}
