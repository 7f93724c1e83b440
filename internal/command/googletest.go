package command

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ctestrun/internal/check"
	"ctestrun/internal/junit"
	"ctestrun/internal/result"
)

const kindReport = "ReportFailed"

// googleTest is the report that a command was told to write with --gtest_output.
type googleTest struct {
	command string
	path    string // empty if there is none
	// Given a folder, GoogleTest picks a name that is not among the files already there.
	inFolder bool
	before   []string
}

// expectGoogleTest finds the report in the arguments, and makes sure that an
// earlier one cannot be taken for it.
func expectGoogleTest(spec Spec) (googleTest, error) {
	args := spec.LeaderArgs
	if spec.Ranks <= 1 {
		args = slices.Concat(spec.Argv, args)
	}
	target := googleTestTarget(args)
	// The cases of a command that is meant to fail would fail the run.
	if target == "" || spec.ExpectFailure {
		return googleTest{}, nil
	}
	g := googleTest{command: spec.Name, path: target, inFolder: os.IsPathSeparator(target[len(target)-1])}
	if !filepath.IsAbs(target) {
		g.path = filepath.Join(spec.Dir, target)
	}
	var err error
	switch info, absent := os.Lstat(g.path); {
	case absent != nil:
	case g.inFolder:
		g.before, err = check.Find(g.path, "*.xml")
	case info.Mode().IsRegular():
		err = os.Remove(g.path)
	default:
		g.path = "" // such as /dev/stdout
	}
	return g, err
}

// googleTestTarget follows GoogleTest, for which the last flag counts.
func googleTestTarget(args []string) string {
	for _, arg := range slices.Backward(args) {
		if value, ok := strings.CutPrefix(arg, "--gtest_output="); ok {
			format, target, _ := strings.Cut(value, ":")
			switch {
			case format != "xml":
				return ""
			case target == "":
				return "test_detail.xml"
			}
			return target
		}
	}
	return ""
}

// join returns the report's cases. A command does not pass if its report is
// missing or empty, or holds a failure.
func (g googleTest) join(a *result.Attempt) []result.Test {
	if g.path == "" {
		return nil
	}
	cases, err := g.read()
	failed := slices.IndexFunc(cases, func(test result.Test) bool { return !test.Outcome().Status.OK() })
	switch {
	case a.Status != result.Passed:
	case err != nil:
		a.Status, a.Kind, a.Message = result.Failed, kindReport, "the command left no GoogleTest report that can be read: "+err.Error()
	case len(cases) == 0:
		a.Status, a.Kind, a.Message = result.Failed, kindReport, "GoogleTest ran no case: check its filter"
	case failed >= 0:
		a.Status, a.Kind, a.Message = result.Failed, kindReport, "the command exited 0, but "+cases[failed].Name+" failed"
	}
	return cases
}

func (g googleTest) read() ([]result.Test, error) {
	path := g.path
	if g.inFolder {
		files, _ := check.Find(g.path, "*.xml")
		files = slices.DeleteFunc(files, func(file string) bool { return slices.Contains(g.before, file) })
		if len(files) != 1 {
			return nil, fmt.Errorf("%s has %d new reports", g.path, len(files))
		}
		path = files[0]
	}
	run, err := junit.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for i, test := range run.Tests {
		if test.Suite != "" {
			test.Name = test.Suite + "." + test.Name
		}
		// Several commands may run the same cases, on other ranks or data.
		run.Tests[i] = result.Test{Name: test.Name, Class: g.command, Parent: g.command, Attempts: test.Attempts}
	}
	return run.Tests, nil
}
