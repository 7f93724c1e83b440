//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

// shortSoak is how many runs there are unless CTESTRUN_TEST_SOAK says otherwise.
const shortSoak = 48

// olderReport is green, and must not pass for that of a later run.
const olderReport = `<testsuite tests="1" failures="0" errors="0"><testcase name="older"/></testsuite>`

// TestSoak has one misfortune strike each run, at a random moment. The seed is the last part of a run's name.
func TestSoak(t *testing.T) {
	t.Parallel()
	runs, ctests := shortSoak, testkit.Ctests(t)
	if text := os.Getenv("CTESTRUN_TEST_SOAK"); text != "" {
		if _, err := fmt.Sscan(text, &runs); err != nil {
			t.Fatalf("CTESTRUN_TEST_SOAK: %v", err)
		}
	}
	for seed := range runs {
		m := misfortunes()[seed%len(misfortunes())]
		t.Run(m.name+"/"+strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			s := &soak{trial: newTrial(t), misfortune: m, random: rand.New(rand.NewPCG(uint64(seed), 0))}
			s.ctest = pick(s.random, ctests...).Path
			s.run()
		})
	}
}

// soak is one run and what is true of it.
type soak struct {
	*trial
	misfortune
	random *rand.Rand

	tests []string
	// doomed is set if some test can never pass, and endless if one never ends either.
	doomed, endless bool
	padded          bool

	running *started
	// stops holds the exit codes with which a stop may end the run.
	stops []int
	// killed is set once part of ctestrun was killed outright, and homeless once reports may fail to be written.
	killed, homeless bool
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (s *soak) oneIn(n int) bool { return s.random.IntN(n) == 0 }

// inventSuite writes tests that note when they begin and, as their last act, that they pass.
func (s *soak) inventSuite() {
	var text strings.Builder
	add := func(name, properties, command string) {
		s.tests = append(s.tests, name)
		fmt.Fprintf(&text, "test %s%s: cd $NOTES; echo $0 >>began; %s && echo $0 >>passed\n", name, properties, command)
	}
	const daemon = "(setsid sleep 300 >/dev/null 2>&1 &)"
	add("first", "", "true")
	fixture, green := s.oneIn(2), s.oneIn(2)
	if fixture {
		add("setup", " FIXTURES_SETUP=F", pick(s.random, "true", daemon, "flaky $0"))
		add("cleanup", " FIXTURES_CLEANUP=F", "sleep 0.02")
	}
	for i := range 2 + s.random.IntN(7) {
		properties := pick(s.random, "", "", "", " RESOURCE_LOCK=L", " RUN_SERIAL=ON", " DEPENDS=first")
		if fixture && s.oneIn(3) {
			properties += " FIXTURES_REQUIRED=F"
		}
		command := pick(s.random, "true", "sleep 0.05", "sleep 0.2", "seq 20000", "flaky $0", daemon)
		if !green && s.oneIn(3) {
			s.doomed = true
			command = pick(s.random, "false", "kill -SEGV $$", "hang $0", "trap '' TERM; hang $0", "trap 'exit 0' TERM; sleep 300 & wait; false")
		}
		if hangs := strings.Contains(command, "hang") || strings.Contains(command, "wait"); hangs && s.oneIn(2) {
			properties += " TIMEOUT=0.3"
		} else if hangs {
			s.endless = true
		}
		add("test"+strconv.Itoa(i), properties, command)
	}
	for i := 0; s.padded && i < paddingTests; i++ {
		add(paddingPrefix+strconv.Itoa(i), "", "true")
	}
	s.define(text.String())
}

func (s *soak) run() {
	if s.prepare != nil {
		s.prepare(s)
	}
	s.padded = s.oneIn(2)
	s.inventSuite()
	s.must(os.WriteFile(s.report("results.xml"), []byte(olderReport), 0o644))
	// A flaky test behind a flaky setup takes two retries.
	args := []string{"--grace", "2s", "--retries", "2", "--json", s.report("run.json"), "--html", s.report("run.html"), "-j", pick(s.random, "2", "3", "8")}
	args = append(args, pick(s.random, nil, nil, []string{"-V"}, []string{"--stop-on-failure"}, []string{"-j", "1"})...)
	if s.endless && !s.ends || s.oneIn(8) {
		args, s.stops = append(args, "--deadline", pick(s.random, "700ms", "2s", "3s")), []int{result.ExitDeadline}
	}
	cmd := s.command(args...)
	if s.attach != nil {
		s.attach(s, cmd)
	}
	s.running = s.start(cmd)
	s.Cleanup(func() {
		if s.Failed() {
			s.Logf("%s\n%s", cmd, s.running.printed())
		}
	})
	s.awaitMoment()
	s.strike(s)
	s.judge(s.wait(s.running))
	if !s.Failed() {
		s.runAgain()
	}
}

// awaitMoment goes by the tests that have begun, so that on any machine some moments fall before the first and after the last.
func (s *soak) awaitMoment() {
	count := pick(s.random, 0, len(s.tests), s.random.IntN(len(s.tests)), s.random.IntN(len(s.tests)))
	// An endless test may keep the others from beginning.
	for patience := time.Now().Add(2 * time.Second); len(s.note("began")) < count && !s.running.ended() && (!s.endless || time.Now().Before(patience)); {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(time.Duration(s.random.Int64N(int64(pick(s.random, 10*time.Millisecond, 100*time.Millisecond)))))
}

func (s *soak) judge(exit int) {
	s.Logf("exit code %d after %d of %d tests began", exit, len(s.note("began")), len(s.tests))
	if s.killed {
		// The part that survived needs a moment.
		eventually(func() bool { return len(s.processes()) == 0 })
	}
	s.leavesNoProcess()
	allowed := append([]int{result.ExitOK, result.ExitFailed}, s.stops...)
	if !slices.Contains(append(allowed, s.causes...), exit) {
		s.Errorf("exit code %d", exit)
	}
	passed, began := s.note("passed"), len(s.note("began")) > 0
	allPassed := !slices.ContainsFunc(s.tests, func(name string) bool { return !slices.Contains(passed, name) })
	if exit == result.ExitOK && (s.doomed || !allPassed) {
		s.Errorf("green, but only these passed: %v", passed)
	}
	if s.harmless && len(s.stops) == 0 && !s.doomed && exit != result.ExitOK {
		s.Errorf("exit code %d, but nothing is wrong with the tests", exit)
	}
	s.checkFilesAreWhole()

	text, err := os.ReadFile(s.report("results.xml"))
	diedAtBirth, refused := exit > result.ExitSignal && string(text) == olderReport, exit == result.ExitBroken && errors.Is(err, fs.ErrNotExist)
	if !began && (diedAtBirth || refused) {
		return
	}
	s.must(err)
	report, err := parseReport(text)
	s.must(err)
	var listed []string
	for _, testcase := range report.find("testcase") {
		name := testcase.attr("name")
		if outcome, _ := testcase.outcome(); !oneOf("failed|error", outcome) && !slices.Contains(passed, name) {
			s.Errorf("%s never passed, but the report says %s", name, outcome)
		}
		listed = append(listed, name)
	}
	complete := !slices.ContainsFunc(s.tests, func(name string) bool { return !slices.Contains(listed, name) })
	green, lastWord := len(report.find("failure", "error")) == 0, !s.killed && !s.homeless
	if green && !complete || began && lastWord && !complete {
		s.Errorf("the report lacks tests:\n%.2000s", report)
	}
	if exit == result.ExitOK && !green || lastWord && green && exit != result.ExitOK {
		s.Errorf("exit code %d disagrees with the report:\n%.2000s", exit, report)
	}
}

// checkFilesAreWhole reads the files that must be complete if they exist at all.
func (s *soak) checkFilesAreWhole() {
	isReport := func(text []byte) bool { _, err := parseReport(text); return err == nil }
	for path, whole := range map[string]func([]byte) bool{
		s.report("run.json"):                                   json.Valid,
		s.report("run.html"):                                   func(text []byte) bool { return strings.HasSuffix(string(text), "</html>\n") },
		s.report("parallel-results.xml.intermediate"):          isReport,
		s.report("retry-results.xml.intermediate"):             isReport,
		filepath.Join(s.tree, "Testing/ctestrun/history.json"): json.Valid,
	} {
		if text, err := os.ReadFile(path); err == nil && !whole(text) {
			s.Errorf("%s is half written: %.500s", path, text)
		}
	}
	if left := s.files(s.temp); !s.killed && slices.ContainsFunc(left, func(name string) bool { return name != filler }) {
		s.Errorf("left in TMPDIR: %v", left)
	}
}

// runAgain shows that the misfortune left nothing that troubles the next run, or outlasts it.
func (s *soak) runAgain() {
	if s.mend != nil {
		s.mend(s)
	}
	again := s.start(s.command("-R", "^first$", "--json", s.report("run.json"), "--html", s.report("run.html")))
	s.exits(result.ExitOK, again)
	if printed := again.printed(); strings.Contains(printed, "Note") {
		s.Errorf("the next run complains:\n%s", printed)
	}
	litter := s.files(s.temp)
	for _, name := range slices.Concat(s.files(s.reports), s.files(s.tree)) {
		if base := filepath.Base(name); base[0] == '.' || strings.HasPrefix(base, "ctestrun-") || strings.Contains(base, ".jsonl.") {
			litter = append(litter, name)
		}
	}
	if len(litter) > 0 {
		s.Errorf("left after the next run: %v", litter)
	}
}
