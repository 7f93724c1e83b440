package ctest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"ctestrun/internal/fault"
)

// List reads every test of the tree. No test is Complete before Probe.
func (t *Tree) List(ctx context.Context) error {
	const version, resourceSpec = "CMAKE_VERSION", "CTEST_RESOURCE_SPEC_FILE"
	said, err := t.query(ctx, t.subdirs()+save(version, resourceSpec), "", "--show-only=json-v1", "-V", "-O", "log")
	if err != nil {
		return err
	}
	// The log is large, and nothing need wait for it to go.
	defer func() { go os.RemoveAll(said.dir) }()
	if t.Version, err = t.Program.supported(said.line(version)); err != nil {
		return t.Program.explain(ctx, t.Dir, fmt.Errorf("it did not read the tree\n%s", said.tail()))
	}
	if len(t.Options.TestArgs) > 0 && !t.Version.AtLeast(4, 4) {
		return fault.Usage(fmt.Errorf("arguments for the tests need ctest 4.4, and this is %s", t.Version), "")
	}
	if spec := said.line(resourceSpec); spec != "" && t.Options.ResourceSpecFile == "" {
		t.Options.ResourceSpecFile = t.resolve(spec)
	}
	log, err := os.ReadFile(filepath.Join(said.dir, "log"))
	if err != nil {
		return err
	}
	// Up to 3.28 ctest complains of a cycle, lists nothing and exits 0.
	if _, cycle, found := bytes.Cut(log, []byte("Error: a cycle exists")); found && !bytes.Contains(log, []byte("Test command: ")) {
		return fault.Broken(fmt.Errorf("in %s a cycle exists%s", t.Dir, bytes.SplitN(cycle, []byte("\n"), 2)[0]), "")
	}
	if err := t.decode(said.stdout, utf8.Valid(log)); err != nil {
		return fault.Broken(fmt.Errorf("cannot read ctest's listing of %s: %w", t.Dir, err), "")
	}
	if bytes.Contains(log, []byte(unavailable)) {
		if err := t.insertUnavailable(ctx, log); err != nil {
			return err
		}
	}
	dropFixtureOrder(t.Tests)
	awaited := map[string]bool{}
	for i := range t.Tests {
		for _, name := range t.Tests[i].Depends {
			awaited[name] = true
		}
	}
	for i := range t.Tests {
		t.Tests[i].Number, t.Tests[i].Awaited = i+1, awaited[t.Tests[i].Name]
	}
	return nil
}

func (t *Tree) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(t.Dir, path)
}

// decode reads a json-v1 listing one test at a time. The JSON mangles bytes
// that are not UTF-8, so where there are any, only ASCII can be trusted.
func (t *Tree) decode(listing []byte, validUTF8 bool) error {
	// Test discovery may have printed something first, and the backtraces are of no use here.
	const member = "\n  \"tests\" :"
	start := bytes.LastIndex(listing, []byte(member))
	if start < 0 {
		return errors.New("it holds no list of tests")
	}
	decoder := json.NewDecoder(bytes.NewReader(listing[start+len(member):]))
	if _, err := decoder.Token(); err != nil {
		return err
	}
	t.Tests, t.Resources = nil, map[string]int{}
	for decoder.More() {
		var entry listed
		if err := decoder.Decode(&entry); err != nil {
			return err
		}
		test, err := t.define(entry)
		if err != nil {
			return fmt.Errorf("test %q: %w", entry.Name, err)
		}
		test.whole = test.whole && (validUTF8 || test.allASCII())
		t.Tests = append(t.Tests, test)
	}
	_, err := decoder.Token()
	return err
}

const unavailable = ": Test command: NOT_AVAILABLE"

// insertUnavailable adds the tests of other configurations. The JSON leaves them out, but a run fails them.
func (t *Tree) insertUnavailable(ctx context.Context, log []byte) error {
	said, err := t.query(ctx, t.subdirs(), "", "-N", "-V")
	if err != nil {
		return err
	}
	names, available := numberedNames(said.stdout), t.Tests
	t.Tests = nil
	labels := map[string][]string{}
	for _, match := range regexp.MustCompile(`(?m)^Labels: (.*)\n  Test +#(\d+): `).FindAllSubmatch(said.stdout, -1) {
		labels[string(match[2])] = strings.Fields(string(match[1]))
	}
	for _, match := range regexp.MustCompile(`(?m)^(\d+)`+unavailable+`\b`).FindAllSubmatch(log, -1) {
		number, _ := strconv.Atoi(string(match[1]))
		before := number - 1 - len(t.Tests)
		if before < 0 || before > len(available) || number > len(names) {
			return fault.Broken(fmt.Errorf("the tests of %s changed while they were being listed", t.Dir), "")
		}
		t.Tests = append(append(t.Tests, available[:before]...), Test{Name: names[number-1], Dir: t.Dir, Labels: labels[string(match[1])]})
		available = available[before:]
	}
	t.Tests = append(t.Tests, available...)
	return nil
}

// disabledMark follows the name of a disabled test in `ctest -N`.
const disabledMark = " (Disabled)"

// numberedNames reads an unfiltered `ctest -N`: the first line of each name, in order.
func numberedNames(listing []byte) []string {
	var names []string
	for line := range strings.Lines(string(listing)) {
		rest, isTest := strings.CutPrefix(line, "  Test ")
		if name, isNext := strings.CutPrefix(strings.TrimLeft(rest, " "), "#"+strconv.Itoa(len(names)+1)+": "); isTest && isNext {
			names = append(names, strings.TrimSuffix(strings.TrimRight(name, "\r\n"), disabledMark))
		}
	}
	return names
}

// dropFixtureOrder takes out of Depends the edges that ctest derived from fixtures.
func dropFixtureOrder(tests []Test) {
	type role struct{ test, fixture string }
	setsUp, requires := map[role]bool{}, map[role]bool{}
	for i := range tests {
		for _, fixture := range tests[i].FixturesSetup {
			setsUp[role{tests[i].Name, fixture}] = true
		}
		for _, fixture := range tests[i].FixturesRequired {
			requires[role{tests[i].Name, fixture}] = true
		}
	}
	for i := range tests {
		test := &tests[i]
		test.Depends = slices.DeleteFunc(test.Depends, func(other string) bool {
			isSetup := func(fixture string) bool { return setsUp[role{other, fixture}] }
			isUser := func(fixture string) bool { return isSetup(fixture) || requires[role{other, fixture}] }
			return slices.ContainsFunc(test.FixturesRequired, isSetup) || slices.ContainsFunc(test.FixturesCleanup, isUser)
		})
	}
}
