package ctest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// unlimited is the TIMEOUT of our own tests that must have none. In 3.25 and older
// --timeout overrides a TIMEOUT of 0, and one of ten million or more is ignored.
const unlimited = "9999999"

// Job is the work of one ctest process, as plain data.
type Job struct {
	Program  string
	Site     Site
	Env      []string
	Options  Options
	Parallel int
	Deadline time.Time
	// Tests without a Number come last.
	Tests []Test
	// Listed names every test of the tree, in order. If it is set, ctest takes
	// the numbered tests from the tree; if not, they are written out from Tests.
	Listed []string
	// Retry has ctest pick the tests with --rerun-failed.
	Retry bool
}

// Directory is a job written out for ctest to run.
type Directory struct {
	Job
	Path string

	numbers    []int // ctest's number for each test, or 0 if the tree has lost it
	picked     bool  // the directory holds more tests than the job
	byNumber   map[int]int
	recognised map[int]int
	claimed    []bool
}

// Write lays the job out in an empty folder.
func (j Job) Write(path string) (*Directory, error) {
	d := &Directory{Job: j, Path: path, numbers: make([]int, len(j.Tests)), recognised: map[int]int{}, claimed: make([]bool, len(j.Tests))}
	var testfile, custom strings.Builder
	count := 0
	if j.Listed != nil {
		count = d.pointAtTree(&testfile, &custom)
	}
	for i := range j.Tests {
		if !d.fromTree(i) {
			count++
			d.numbers[i] = count
			d.define(&testfile, i)
		}
	}
	d.picked = count > len(j.Tests)
	if err := os.WriteFile(d.gate(), nil, 0o600); err != nil {
		return nil, err
	}
	if err := j.Site.write(path, testfile.String(), custom.String()); err != nil {
		return nil, err
	}
	return d, d.writeNumbers()
}

func (d *Directory) fromTree(i int) bool { return d.Listed != nil && d.Tests[i].Number > 0 }

func (d *Directory) name(i int) string { return d.Tests[i].Alias() }

// The gate is a file that every test requires. Without it ctest starts no more tests.
func (d *Directory) gate() string { return filepath.ToSlash(filepath.Join(d.Path, "ctestrun-gate")) }

// CloseGate makes ctest pass over each test that it has not announced yet.
func (d *Directory) CloseGate() { _ = os.Remove(d.gate()) } // it may be closed already

// pointAtTree has ctest read the tree and forget the tests that are not this
// job's. Unlike a number, a name still means the same test if the tree changes.
// It returns how many tests ctest is left with.
func (d *Directory) pointAtTree(testfile, custom *strings.Builder) (count int) {
	position, wanted := map[int]int{}, map[string]bool{}
	testfile.WriteString(d.Site.subdirs() + "set_tests_properties(\n")
	for i := range d.Tests {
		if name := d.Tests[i].Name; d.fromTree(i) {
			if !wanted[name] && name != "PROPERTIES" {
				testfile.WriteString(Quote(name) + "\n")
			}
			position[d.Tests[i].Number], wanted[name] = i, true
		}
	}
	fmt.Fprintf(testfile, "PROPERTIES REQUIRED_FILES %s)\n", Quote(Element("", d.gate()).Value))
	var ignored []string
	for n, name := range d.Listed {
		if !wanted[name] && name != "" && isASCII(name) && !strings.ContainsAny(name, `;[]\`) {
			ignored = append(ignored, Quote(name))
			continue
		}
		count++
		if i, ours := position[n+1]; ours {
			d.numbers[i] = count
			if name != "PROPERTIES" {
				setProperties(testfile, name, d.Tests[i].Added)
			}
		}
	}
	if ignored != nil {
		custom.WriteString("list(APPEND CTEST_CUSTOM_TESTS_IGNORE\n" + strings.Join(ignored, "\n") + ")\n")
	}
	return count
}

func (d *Directory) define(testfile *strings.Builder, i int) {
	test := &d.Tests[i]
	testfile.WriteString("add_test(" + Quote(d.name(i)))
	for _, word := range test.Command {
		testfile.WriteString(" " + Quote(word))
	}
	testfile.WriteString(")\n")
	properties := []Property{Element("REQUIRED_FILES", d.gate())}
	if test.Dir != "" {
		properties = append(properties, Property{"WORKING_DIRECTORY", test.Dir})
	}
	if test.Timeout != nil && *test.Timeout == 0 && test.Number == 0 {
		properties = append(properties, Property{"TIMEOUT", unlimited})
	} else if test.Timeout != nil {
		properties = append(properties, Property{"TIMEOUT", Seconds(*test.Timeout)})
	}
	if test.Processors > 1 {
		properties = append(properties, Property{"PROCESSORS", strconv.Itoa(test.Processors)})
	}
	if test.Cost != 0 {
		properties = append(properties, Property{"COST", strconv.FormatFloat(test.Cost, 'g', -1, 64)})
	}
	if test.Disabled {
		properties = append(properties, Property{"DISABLED", "ON"})
	}
	setProperties(testfile, d.name(i), slices.Concat(properties, test.Properties, test.Added))
}

func setProperties(testfile *strings.Builder, name string, properties []Property) {
	if len(properties) == 0 {
		return
	}
	testfile.WriteString("set_tests_properties(" + Quote(name) + " PROPERTIES")
	for _, property := range properties {
		testfile.WriteString(" " + property.Name + " " + Quote(property.Value))
	}
	testfile.WriteString(")\n")
}

// Seconds spells a duration as ctest reads it.
func Seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) }

// Renumber asks ctest for the numbers that the tests have now. --rerun-failed
// goes by number, and the tree may have changed since it was listed.
func (d *Directory) Renumber(ctx context.Context, program Program) error {
	out, err := program.call(ctx, d.Path, append([]string{program.Path, "-N"}, d.configArgs()...)...)
	if err != nil {
		return fmt.Errorf("ctest cannot list the tests of %s: %w", d.Site.Dir, err)
	}
	now, before := map[string][]int{}, map[string][]int{}
	for n, name := range numberedNames(out.stdout) {
		now[name] = append(now[name], n+1)
	}
	for n, name := range d.Listed {
		before[name] = append(before[name], n+1)
	}
	for i := range d.Tests {
		// Namesakes keep their order.
		rank := max(0, slices.Index(before[d.name(i)], d.Tests[i].Number))
		switch name := d.name(i); {
		case strings.ContainsAny(name, "\r\n") || strings.HasSuffix(name, disabledMark) || now[name] == nil && !isASCII(name):
			// The listing does not spell it as we do, so its old place is the best guess.
		case rank < len(now[name]):
			d.numbers[i] = now[name][rank]
		default:
			d.numbers[i] = 0
		}
	}
	return d.writeNumbers()
}

// writeNumbers writes the file that picks tests by number. Both kinds select
// everything when empty, so each starts with a number that no test has.
func (d *Directory) writeNumbers() error {
	d.byNumber = make(map[int]int, len(d.numbers))
	for i, number := range d.numbers {
		d.byNumber[number] = i
	}
	var text strings.Builder
	switch {
	case d.Retry:
		text.WriteString("0:none\n")
		for _, number := range d.numbers {
			fmt.Fprintf(&text, "%d:test\n", number)
		}
		if err := os.MkdirAll(temporary(d.Path), 0o700); err != nil {
			return err
		}
		return os.WriteFile(LastFailedPath(d.Path), []byte(text.String()), 0o600)
	case d.picked:
		text.WriteString("0,0,0,0")
		for _, number := range d.numbers {
			fmt.Fprintf(&text, ",%d", number)
		}
		return os.WriteFile(filepath.Join(d.Path, "numbers"), []byte(text.String()+"\n"), 0o600)
	}
	return nil
}
