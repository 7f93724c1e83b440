package cases

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/ctest"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result"
)

const (
	// Separator stands between the name of an entry and that of its case.
	Separator = " :: "
	// unlisted names the cases that appear only once the entry's fixtures and DEPENDS have run.
	unlisted = "(unlisted cases)"
	// noCase is a name that no case has.
	noCase = "ctestrun.NoSuchCase"
	// listingLimit ends a program that does not get to its listing.
	listingLimit = time.Minute
	// longestArgument is what every system takes.
	longestArgument = 30_000
)

// Entry is a test that runs a framework's program whole, and that may be split as far as its definition tells.
type Entry struct {
	test      *ctest.Test
	framework framework
	program   string
	// unselected are its arguments without its choice of cases.
	unselected []string
	env        environ.List
}

// Entry says why the test must run whole, if it must. It reads the program's file, and runs nothing.
func (p *Programs) Entry(t *ctest.Test, config string, inherited environ.List) (*Entry, error) {
	switch {
	case t.Disabled:
		return nil, errors.New("it is disabled")
	case t.IsFixture():
		return nil, errors.New("it sets up or cleans up a fixture")
	}
	program, found := t.Executable(config, inherited)
	if !found {
		return nil, errors.New("its program does not exist yet")
	}
	e := &Entry{test: t, program: program, framework: p.frameworkOf(program), env: inherited.With(t.OwnEnv(inherited)...)}
	if e.framework == nil {
		return nil, errors.New("its program holds neither GoogleTest, Catch2 nor doctest")
	}
	if len(t.Command) > 1 {
		if _, single := e.framework.oneCase(t); single {
			return nil, errors.New("it is one case already")
		}
	}
	for _, property := range t.Properties {
		if !isShared(property) {
			return nil, fmt.Errorf("it has %s", property.Name)
		}
	}
	var obstacle string
	if e.unselected, obstacle = e.framework.unselected(t.Command[1:]); obstacle != "" {
		return nil, fmt.Errorf("it has the argument %s", obstacle)
	}
	for _, name := range strings.Fields(`GTEST_OUTPUT GTEST_REPEAT GTEST_SHUFFLE GTEST_FAIL_FAST GTEST_FLAGFILE GTEST_TOTAL_SHARDS GTEST_SHARD_INDEX
		TEST_TOTAL_SHARDS TEST_SHARD_INDEX XML_OUTPUT_FILE TESTBRIDGE_TEST_ONLY`) {
		if e.env.Get(name) != "" {
			return nil, fmt.Errorf("it has the variable %s", name)
		}
	}
	// Only GoogleTest can be kept from running its cases where it ignores the listing flag.
	if e.waits() && e.framework != (gtest{}) {
		return nil, errors.New("it would have to be listed before its fixtures or DEPENDS")
	}
	return e, nil
}

func (e *Entry) waits() bool { return len(e.test.FixturesRequired)+len(e.test.Depends) > 0 }

// Asker has ctest run a test.
type Asker func(ctest.Test) (ctest.Answer, error)

// Split returns a test for each of the program's cases, or says why the entry must run whole.
// The tests are defined like original, which is the entry before any rule has changed it. dir is an empty folder.
func (e *Entry) Split(original *ctest.Test, dir string, ask Asker) ([]ctest.Test, error) {
	listed, err := e.list(e.test.Command[1:], dir, ask)
	if err != nil {
		return nil, err
	}
	tests, err := e.define(original, listed)
	if err != nil {
		return nil, err
	}
	// A program that picks its own cases would run them all for each of ours, and one without totals can vouch for none.
	nothing, _ := e.framework.selector(noCase, nil)
	args := append([]string{nothing}, e.unselected...)
	if chosen, err := e.list(args, dir, ask); err != nil || len(chosen) > 0 {
		return nil, errors.New("its program ignores a filter")
	}
	answer, err := ask(e.query(args, dir))
	if err != nil {
		return nil, err
	}
	var tally Tally
	for line := range strings.Lines(answer.Output) {
		tally.Line([]byte(line))
	}
	if !tally.RanNoCase() {
		return nil, errors.New("its program does not say how many cases it ran")
	}
	return tests, nil
}

func (e *Entry) query(args []string, dir string) ctest.Test {
	query := *e.test
	query.Command = append([]string{e.program}, args...)
	if query.Timeout == 0 || query.Timeout > listingLimit {
		query.Timeout = listingLimit
	}
	GiveTemp(&query, dir)
	return query
}

func (e *Entry) list(args []string, dir string, ask Asker) ([]listedCase, error) {
	file := filepath.Join(dir, "listing.xml")
	defer os.Remove(file)
	query := e.query(slices.Concat(args, e.framework.listFlags(file)), dir)
	query.Setenv("GTEST_REPEAT=0") // so that a program which ignores its arguments runs nothing
	answer, err := ask(query)
	if err != nil {
		return nil, err
	}
	listed, ok := e.framework.listed(answer, file)
	switch {
	case ok:
		return listed, nil
	case answer.Status == result.Passed:
		return nil, errors.New("its program ignores the listing flag")
	}
	return nil, fmt.Errorf("its listing did not succeed: %s", answer.Message)
}

func (e *Entry) define(original *ctest.Test, listed []listedCase) (tests []ctest.Test, err error) {
	add := func(name, selector string, c *ctest.Case) {
		test := *original
		c.Entry, c.Of, c.Wide = original.Name, len(listed), e.framework == gtest{}
		test.Name, test.Case, test.Command = original.Name+Separator+name, c, slices.Concat([]string{e.program, selector}, e.unselected)
		if skip := e.framework.skipProperty(); skip.Name == "SKIP_RETURN_CODE" { // a process in which every case skips would fail
			test.Properties = append(slices.Clip(test.Properties), skip)
		}
		tests = append(tests, test)
	}
	tests = make([]ctest.Test, 0, len(listed)+1)
	first := make(map[string]*ctest.Case, len(listed))
	for _, l := range listed {
		name := l.name
		if e.framework != (gtest{}) {
			name = strings.ToLower(name)
		}
		if twin := first[name]; twin != nil {
			twin.Alone = true // no selector tells them apart, so they are one test
			continue
		}
		selector, ok := e.framework.selector(l.name, fitting(l.name, listed))
		if !ok {
			return nil, fmt.Errorf("no filter picks just its case %q", l.name)
		}
		first[name] = &ctest.Case{File: l.file, Line: l.line, Disabled: l.disabled, Alone: l.disabled}
		add(l.name, selector, first[name])
	}
	if len(tests) < 2 {
		return nil, errors.New("its program lists fewer than two cases")
	}
	if e.waits() {
		// What the entry waits for may rebuild the program, or make the files that its parameters come from.
		selector := gtestOthers(e.test.Command[1:], e.env, listed)
		if len(selector) > longestArgument {
			return nil, errors.New("it has too many cases to look for further ones after its fixtures or DEPENDS")
		}
		add(unlisted, selector, &ctest.Case{Unlisted: true, Alone: true})
	}
	return tests, nil
}

// fitting lists the other names that this one fits, if it is taken for a pattern as the frameworks do.
func fitting(name string, listed []listedCase) (alike []string) {
	if !strings.ContainsAny(name, "*?") {
		return nil
	}
	literal := regexp.QuoteMeta(strings.ToValidUTF8(name, "*"))
	pattern := regexp.MustCompile("(?is)^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(literal) + "$")
	for _, other := range listed {
		if !strings.EqualFold(other.name, name) && pattern.MatchString(other.name) {
			alike = append(alike, other.name)
		}
	}
	return alike
}

// GiveTemp makes dir the test's temporary folder, except where the test names its own.
func GiveTemp(t *ctest.Test, dir string) {
	var defaults ctest.Test
	for _, name := range []string{"TMPDIR", "TEST_TMPDIR", "TMP", "TEMP"} {
		defaults.Setenv(name + "=" + dir)
	}
	t.Properties = append(defaults.Properties, t.Properties...)
}
