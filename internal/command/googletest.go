package command

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ctestrun/internal/ctest"
	"ctestrun/internal/junit"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result"
)

const (
	kindReport     = "ReportFailed"
	outputVariable = "GTEST_OUTPUT"
)

// googleTest is the report that a command was told to write, by --gtest_output or GTEST_OUTPUT.
type googleTest struct {
	command string
	path    string // empty if there is none
	// inFolder says that path is a folder of this attempt's own, within the one that was asked for.
	// Programs that shared a folder would pick the same free name, and overwrite each other.
	inFolder bool
	// joins says that its cases join the run's.
	joins bool
}

// findGoogleTest finds the report. If that goes to a folder, it changes spec to name one of its own there.
func findGoogleTest(spec *Spec, inherited environ.List) googleTest {
	setting, ofLeader := googleTestSetting(spec, inherited)
	if setting == nil {
		return googleTest{}
	}
	name, value, _ := strings.Cut(*setting, "=")
	format, target, _ := strings.Cut(value, ":")
	target = cmp.Or(target, "test_detail."+format)
	g := googleTest{
		command: spec.Name, path: target, inFolder: os.IsPathSeparator(target[len(target)-1]),
		// The cases of a command that is meant to fail would fail the run.
		joins: ofLeader && format == "xml" && !spec.ExpectFailure,
	}
	if !filepath.IsAbs(target) {
		g.path = filepath.Join(spec.Dir, target)
	}
	if g.inFolder {
		g.path = filepath.Join(g.path, "ctestrun-"+rand.Text()) // GoogleTest makes it
		*setting = name + "=" + format + ":" + g.path + string(filepath.Separator)
	}
	return g
}

// expectGoogleTest finds the report and makes sure that no other can be taken for it.
func expectGoogleTest(spec *Spec) (googleTest, error) {
	g := findGoogleTest(spec, os.Environ())
	switch info, absent := os.Lstat(g.path); {
	case absent != nil || !g.joins:
	case info.Mode().IsRegular():
		return g, os.Remove(g.path)
	default:
		g.joins = false // such as /dev/stdout
	}
	return g, nil
}

// DivertReports reports whether a ctest test tells GoogleTest to write a report. If that
// goes to a folder, it changes the test to use one of its own, which is for DeliverReports.
func DivertReports(test *ctest.Test, inherited environ.List) (folder string, writes bool) {
	own := test.Env()
	spec := Spec{Argv: slices.Clone(test.Command), Dir: test.Dir, Env: own}
	g := findGoogleTest(&spec, inherited)
	if !g.inFolder {
		return "", g.path != ""
	}
	test.Command = spec.Argv
	for _, variable := range spec.Env[len(own):] {
		test.Setenv(variable)
	}
	return g.path, true
}

// googleTestSetting follows GoogleTest, for which the last flag counts, or else the variable.
func googleTestSetting(spec *Spec, inherited environ.List) (setting *string, ofLeader bool) {
	lastFlag := func(args []string) *string {
		for i, arg := range slices.Backward(args) {
			if strings.HasPrefix(arg, "--gtest_output=") {
				return &args[i]
			}
		}
		return nil
	}
	if flag := lastFlag(spec.LeaderArgs); flag != nil {
		return flag, true
	}
	if flag := lastFlag(spec.Argv); flag != nil {
		return flag, spec.Ranks <= 1
	}
	if value := cmp.Or(environ.List(spec.Env).Get(outputVariable), inherited.Get(outputVariable)); value != "" {
		spec.Env = append(spec.Env, outputVariable+"="+value)
		return &spec.Env[len(spec.Env)-1], false
	}
	return nil, false
}

// join returns the report's cases. A command does not pass if its report is
// missing or empty, or holds a failure.
func (g googleTest) join(a *result.Attempt) []result.Test {
	files, err := []string{g.path}, error(nil)
	if g.inFolder {
		files, err = DeliverReports(g.path)
	}
	if !g.joins {
		return nil
	}
	var cases []result.Test
	for _, file := range files {
		more, unreadable := g.read(file)
		cases, err = append(cases, more...), cmp.Or(err, unreadable)
	}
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

// DeliverReports moves the reports from a test's own folder to the one that was asked for, and returns them.
func DeliverReports(folder string) (files []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		file, err := claimName(filepath.Join(filepath.Dir(folder), entry.Name()))
		if err == nil {
			err = os.Rename(filepath.Join(folder, entry.Name()), file)
		}
		if err != nil {
			return files, err
		}
		files = append(files, file)
	}
	return files, os.Remove(folder)
}

// claimName makes an empty file at the first free one of a.xml, a_1.xml and so on.
func claimName(path string) (string, error) {
	extension := filepath.Ext(path)
	stem := strings.TrimSuffix(path, extension)
	for n := 1; ; n++ {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
		if err == nil {
			return path, file.Close()
		} else if !os.IsExist(err) {
			return "", err
		}
		path = fmt.Sprintf("%s_%d%s", stem, n, extension)
	}
}

func (g googleTest) read(path string) ([]result.Test, error) {
	run, err := junit.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for i, test := range run.Tests {
		if test.Suite != "" {
			test.Name = test.Suite + "." + test.Name
		}
		for k := range test.Attempts {
			// The report leaves out the word that the console has after the place.
			a := &test.Attempts[k]
			a.Message = cmp.Or(result.FirstAssertion(strings.Replace(a.Message, "\n", ": Failure\n", 1)).String(), a.Message)
		}
		// Several commands may run the same cases, on other ranks or data.
		run.Tests[i] = result.Test{Name: test.Name, Class: g.command, Parent: g.command, Attempts: test.Attempts}
	}
	return run.Tests, nil
}
