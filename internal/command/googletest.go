package command

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ctestrun/internal/environ"
	"ctestrun/internal/junit"
	"ctestrun/internal/result"
)

const kindReport = "ReportFailed"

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

// expectGoogleTest finds the report and makes sure that no other can be taken for it. It may change spec to that end.
func expectGoogleTest(spec *Spec) (googleTest, error) {
	setting, ofLeader := googleTestSetting(spec)
	if setting == nil {
		return googleTest{}, nil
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
	switch info, absent := os.Lstat(g.path); {
	case g.inFolder:
		g.path = filepath.Join(g.path, "ctestrun-"+rand.Text()) // GoogleTest makes it
		*setting = name + "=" + format + ":" + g.path + string(filepath.Separator)
	case absent != nil || !g.joins:
	case info.Mode().IsRegular():
		return g, os.Remove(g.path)
	default:
		g.joins = false // such as /dev/stdout
	}
	return g, nil
}

// googleTestSetting follows GoogleTest, for which the last flag counts, or else the variable.
func googleTestSetting(spec *Spec) (setting *string, ofLeader bool) {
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
	if value := environ.List(slices.Concat(os.Environ(), spec.Env)).Get("GTEST_OUTPUT"); value != "" {
		spec.Env = append(spec.Env, "GTEST_OUTPUT="+value)
		return &spec.Env[len(spec.Env)-1], false
	}
	return nil, false
}

// join returns the report's cases. A command does not pass if its report is
// missing or empty, or holds a failure.
func (g googleTest) join(a *result.Attempt) []result.Test {
	files, err := g.deliver()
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

// deliver returns the reports, after moving any from the attempt's own folder to the one that was asked for.
func (g googleTest) deliver() (files []string, err error) {
	if !g.inFolder {
		return []string{g.path}, nil
	}
	entries, err := os.ReadDir(g.path)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		file, err := claimName(filepath.Join(filepath.Dir(g.path), entry.Name()))
		if err == nil {
			err = os.Rename(filepath.Join(g.path, entry.Name()), file)
		}
		if err != nil {
			return files, err
		}
		files = append(files, file)
	}
	return files, os.Remove(g.path)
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
		// Several commands may run the same cases, on other ranks or data.
		run.Tests[i] = result.Test{Name: test.Name, Class: g.command, Parent: g.command, Attempts: test.Attempts}
	}
	return run.Tests, nil
}
