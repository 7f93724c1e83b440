package ctest

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Job is the work of one ctest process, as plain data: some tests, to be run one after the other.
type Job struct {
	Program  string
	Site     Site
	Env      []string
	Options  Options
	Deadline time.Time
	Tests    []Test
	// Resources are all that its tests may use of a resource spec. They are nil without one.
	Resources Resources
	// Retry has ctest pick the tests with --rerun-failed.
	Retry bool
	// Slack is added to each time limit, for a caller that keeps them itself.
	Slack time.Duration
	// Cue, if set, has ctest look for a file of that name and the test's position before it starts each.
	Cue string
	// ExitCodes has ctest note them, which costs a little.
	ExitCodes bool
}

// Directory is a job written out for ctest to run.
type Directory struct {
	Job
	Path  string
	names []string // what ctest calls each test
}

// Write lays the job out in an empty folder.
func (j Job) Write(path string) (*Directory, error) {
	d := &Directory{Job: j, Path: path, names: aliases(j.Tests)}
	d.nameForCoverage()
	var code, failed strings.Builder
	code.WriteString("cmake_policy(VERSION 3.21)\n" + j.Site.restoreEnv(j.Env, j.hideDashboard()...) + j.Site.linkInstrumentation(path))
	for i := range j.Tests {
		test := j.Tests[i].withSlack(j.Slack)
		own := []Property{
			{"REQUIRED_FILES", Element(d.gate())}, {"WORKING_DIRECTORY", filepath.ToSlash(test.Dir)},
			{"TIMEOUT", strconv.FormatFloat(test.Timeout.Seconds(), 'f', -1, 64)},
		}
		if j.Cue != "" {
			own = slices.Insert(own, 0, Property{"REQUIRED_FILES", Element(j.Cue + strconv.Itoa(i))})
		}
		if test.Disabled {
			own = append(own, Property{"DISABLED", "ON"})
		}
		if test.SpecFile != "" {
			own = append(own, Property{"FIXTURES_SETUP", "resources"}) // ctest insists on one
		}
		code.WriteString(definition(d.names[i], test.Command, append(own, test.Properties...)))
		failed.WriteString(strconv.Itoa(i+1) + ":test\n")
	}
	files := map[string]string{d.gate(): "", filepath.Join(path, testFile): code.String()}
	if j.Resources != nil {
		files[d.specFile()] = string(j.Resources.spec())
	}
	if j.Retry {
		files[LastFailedPath(path)] = failed.String()
		_ = os.MkdirAll(temporary(path), 0o700) // the write says what is wrong
	}
	for file, text := range files {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// aliases are the tests' own names, but for those that properties or our reading of ctest's output could not go by.
func aliases(tests []Test) []string {
	names, taken := make([]string, len(tests)), map[string]bool{"": true, "PROPERTIES": true}
	for i := range tests {
		names[i] = strings.ReplaceAll(strings.ReplaceAll(tests[i].Name, "\n", " "), "\r", " ")
		for taken[names[i]] {
			names[i] += " #" + strconv.Itoa(i+1)
		}
		taken[names[i]] = true
	}
	return names
}

// nameForCoverage leads each name to the test's own folder, since ctest keeps coverage data at FOLDER/NAME.
func (d *Directory) nameForCoverage() {
	if d.Site.Coverage == nil {
		return
	}
	here, _ := filepath.EvalSymlinks(d.Path)
	for i := range d.Tests {
		if way, err := filepath.Rel(here, cmp.Or(d.Tests[i].Folder, d.Site.Dir)); err == nil {
			d.names[i] = filepath.ToSlash(way) + "/" + d.names[i]
		}
	}
}

func definition(name string, command []string, properties []Property) string {
	args := append(make([]string, 0, 2+2*len(properties)), name, "PROPERTIES")
	for _, property := range properties {
		args = append(args, property.Name, property.Value)
	}
	return statement("add_test", append([]string{name}, command...)...) + statement("set_tests_properties", args...)
}

// The gate is a file that every test requires. Without it ctest starts no more tests.
func (d *Directory) gate() string { return filepath.ToSlash(filepath.Join(d.Path, "ctestrun-gate")) }

// CloseGate makes ctest pass over each test that it has not announced yet. It reports whether the gate was still there.
func (d *Directory) CloseGate() bool { return os.Remove(d.gate()) == nil }

func (d *Directory) specFile() string { return filepath.Join(d.Path, "resources.json") }

// Command is the command line that runs the directory, if it is started at once.
func (d *Directory) Command(now time.Time) []string {
	argv := []string{d.Program, "-V", "-j", "1", "--no-tests=ignore"}
	add := func(wanted bool, words ...string) {
		if wanted {
			argv = append(argv, words...)
		}
	}
	o := d.Options
	stop, sound := stopTime(now, d.Deadline, zone(d.Env))
	add(sound, "--stop-time", stop)
	add(d.Retry, "--rerun-failed")
	add(o.Repeat != "", "--repeat", o.Repeat)
	add(o.StopOnFailure, "--stop-on-failure")
	add(d.Resources != nil && d.Tests[0].SpecFile == "", "--resource-spec-file", d.specFile())
	for _, setting := range d.Site.Coverage {
		add(true, "--overwrite", setting)
	}
	add(true, append(d.dashboardArgs(), o.commonArgs()...)...)
	add(len(o.TestArgs) > 0, append([]string{"--"}, o.TestArgs...)...)
	return argv
}

// Environment is the one for that command.
func (d *Directory) Environment() []string { return privateEnv(d.Env, d.Path) }
