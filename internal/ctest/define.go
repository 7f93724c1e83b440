package ctest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// definer does to a list of tests what ctest does for each command of the test files.
type definer struct {
	*Tree
	folders []string // those being read, the current one last
	named   map[string][]int
	// workedIn holds for a folder the tests whose working directory it has been.
	workedIn map[string][]int
}

func (t *Tree) define(calls [][]string) error {
	d := definer{Tree: t, folders: []string{t.Dir}, named: map[string][]int{}, workedIn: map[string][]int{}}
	t.Tests = make([]Test, 0, len(calls)/2)
	for i, call := range calls {
		if err := d.apply(call[0], call[1:]); err != nil {
			return fmt.Errorf("in %s, %s(%.200s): %w", d.folder(), call[0], strings.Join(call[1:], " "), err)
		}
		calls[i] = nil // a large tree is much of our memory
	}
	for i := range t.Tests {
		test := &t.Tests[i]
		for _, set := range []*[]string{&test.Labels, &test.Locks, &test.FixturesSetup, &test.FixturesCleanup, &test.FixturesRequired} {
			slices.Sort(*set)
			*set = slices.Compact(*set)
		}
		// An empty one is an error, which stays ctest's to report.
		if test.Dir != "" {
			test.Dir = t.resolve(test.Dir)
		}
		// Up to 3.26 --timeout also overrides a TIMEOUT of 0.
		if test.Timeout < 0 || test.Timeout == 0 && t.Options.Timeout > 0 && !t.Version.AtLeast(3, 27) {
			test.Timeout = t.defaultTimeout()
		}
	}
	return nil
}

func (d *definer) folder() string { return d.folders[len(d.folders)-1] }

func (d *definer) apply(command string, args []string) error {
	switch command {
	case "enter":
		folder := filepath.Clean(args[0])
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(d.folder(), folder)
		}
		d.folders = append(d.folders, folder)
		return refuseMisread(folder)
	case "leave":
		d.folders = d.folders[:len(d.folders)-1]
	case "add_test":
		if len(args) < 2 {
			return errors.New("a test needs a name and a command")
		}
		d.add(args[0], slices.Clone(args[1:]))
	case "discover_tests":
		return d.addDiscovered(args[0], args[1:])
	default:
		keyword := slices.Index(args, "PROPERTIES")
		if keyword < 0 {
			return errors.New("PROPERTIES is missing")
		}
		for pair := args[keyword+1:]; len(pair) >= 2; pair = pair[2:] {
			if command == "set_directory_properties" {
				d.setOnFolder(Property{pair[0], pair[1]})
			} else if err := d.setOnNamed(args[:keyword], Property{pair[0], pair[1]}); err != nil {
				return err
			}
		}
	}
	return nil
}

// refuseMisread finds the folder that read.cmake would pass over in silence, since its macro cannot keep such a name whole.
func refuseMisread(folder string) error {
	if _, err := os.Stat(folder); err == nil {
		return nil
	}
	beside, _ := os.ReadDir(filepath.Dir(folder))
	for _, entry := range beside {
		if name := entry.Name(); strings.ContainsAny(name, `;$\`) && HasTests(filepath.Join(filepath.Dir(folder), name)) {
			return fmt.Errorf("cannot read the tests in %q: rename that folder without ; $ or \\", name)
		}
	}
	return nil
}

func (d *definer) add(name string, command []string) {
	if d.ignored[name] {
		return
	}
	i := len(d.Tests)
	d.named[name], d.workedIn[d.folder()] = append(d.named[name], i), append(d.workedIn[d.folder()], i)
	d.Tests = append(d.Tests, Test{Number: i + 1, Name: name, Command: command, Dir: d.folder(), Folder: d.folder(), Timeout: -1})
}

// addDiscovered adds a test for each match that read.cmake has noted.
func (d *definer) addDiscovered(matches string, args []string) error {
	values, keyword := map[string][]string{}, ""
	for _, arg := range args {
		switch arg {
		case "COMMAND", "DISCOVERY_ARGS", "DISCOVERY_MATCH", "DISCOVERY_PROPERTIES", "TEST_NAME", "TEST_ARGS", "TEST_PROPERTIES", "TEST_LIST":
			keyword = arg
		default:
			values[keyword] = append(values[keyword], arg)
		}
	}
	for match := range strings.SplitSeq(matches, matchMark) {
		parts := strings.Split(strings.ReplaceAll(strings.TrimPrefix(match, ";"), `\;`, ";"), groupMark)
		if len(parts) == 1 {
			continue
		}
		fill := func(texts []string) []string {
			texts = slices.Clone(texts)
			for n, group := range parts[1:] {
				for i := range texts {
					texts[i] = strings.ReplaceAll(texts[i], `\`+strconv.Itoa(n), group)
				}
			}
			return texts
		}
		d.add(parts[0], slices.Concat(values["COMMAND"], fill(values["TEST_ARGS"])))
		if err := d.apply("set_tests_properties", append([]string{parts[0], "PROPERTIES"}, fill(values["TEST_PROPERTIES"])...)); err != nil {
			return err
		}
	}
	return nil
}

// setOnFolder gives labels to the tests that work in the current folder, however that is spelled.
func (d *definer) setOnFolder(property Property) {
	if property.Name != "LABELS" {
		return
	}
	resolved, _ := filepath.EvalSymlinks(d.folder())
	for _, folder := range slices.Compact([]string{d.folder(), resolved}) {
		for _, i := range d.workedIn[folder] {
			if d.Tests[i].Dir == folder {
				_ = d.set(i, property) // any labels will do
			}
		}
	}
}

// setOnNamed reaches every test of those names so far, in any folder.
func (d *definer) setOnNamed(names []string, property Property) error {
	for _, name := range names {
		for _, i := range d.named[name] {
			if err := d.set(i, property); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *definer) set(i int, property Property) (err error) {
	test, value, noteOnly := &d.Tests[i], property.Value, true
	extend := func(list *[]string) { *list = append(*list, splitList(value)...) }
	switch property.Name {
	case "WORKING_DIRECTORY":
		test.Dir = filepath.FromSlash(value)
		d.workedIn[test.Dir] = append(d.workedIn[test.Dir], i)
	case "LABELS":
		extend(&test.Labels)
	case "DEPENDS":
		extend(&test.Depends)
	case "FIXTURES_SETUP":
		extend(&test.FixturesSetup)
	case "FIXTURES_CLEANUP":
		extend(&test.FixturesCleanup)
	case "FIXTURES_REQUIRED":
		extend(&test.FixturesRequired)
	case "RESOURCE_LOCK":
		extend(&test.Locks)
	case "PROCESSORS":
		test.Processors = int(max(1, min(number(value), 1e9)))
	case "RUN_SERIAL":
		test.Serial = isOn(value)
	case "PROCESSOR_AFFINITY":
		test.Pinned = isOn(value)
	case "DISABLED":
		test.Disabled = isOn(value)
	case "COST":
		test.Cost = number(value)
	case "TIMEOUT":
		test.Timeout = seconds(value) // a negative one counts as unset
	case "RESOURCE_GROUPS":
		var demands []Demand
		demands, err = parseGroups(value)
		test.Demands, noteOnly = append(test.Demands, demands...), false
	case "GENERATED_RESOURCE_SPEC_FILE":
		if d.Version.AtLeast(3, 28) {
			test.SpecFile, noteOnly = value, false
		}
	case "ENVIRONMENT", "ENVIRONMENT_MODIFICATION", "REQUIRED_FILES", "WILL_FAIL", "SKIP_RETURN_CODE",
		"PASS_REGULAR_EXPRESSION", "FAIL_REGULAR_EXPRESSION", "SKIP_REGULAR_EXPRESSION",
		"TIMEOUT_AFTER_MATCH", "TIMEOUT_SIGNAL_NAME", "TIMEOUT_SIGNAL_GRACE_PERIOD":
		noteOnly = false
	case "ATTACHED_FILES", "ATTACHED_FILES_ON_FAIL", "MEASUREMENT", "DEF_SOURCE_LINE", "_BACKTRACE_TRIPLES", "_CMAKE_TEST_BUILD_DEPENDS":
		// These are for dashboards and editors.
	default:
		// ctest ignores a project's own property, but a release newer than those tested may have given the name a meaning.
		noteOnly = !d.Version.AtLeast(4, 5)
	}
	if noteOnly {
		test.notes = append(test.notes, property)
	} else {
		test.Properties = append(test.Properties, property)
	}
	return err
}
