package console

import (
	"fmt"
	"slices"
	"strings"

	"ctestrun/internal/report/history"
	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// Closing is what the summary says beyond the run itself.
type Closing struct {
	Reports []string // the paths that were written
	Starved []history.Starvation
	Lacks   result.Lacks
	// Advice names a flag that would make the run much faster.
	Advice string
}

// The summary stays a few hundred lines long, however much went wrong.
const (
	maxDetailed   = 20  // failures shown with output
	maxListed     = 100 // failures or steps named
	maxRemarks    = 10  // flaky tests, problems, reasons to skip, sets of starved tests
	detailedLines = 300 // lines of output, shared among the failures
	maxTailLines  = 60  // lines of output for one failure
	flakyLines    = 40  // lines of output, shared among the flaky tests
	// Stacks get as many lines as output does, but only these for a flaky test or a CI service's pages.
	briefStackLines = 10
)

// Summary prints the end of a run. It needs no events to have come before.
func (c *Console) Summary(run *result.Run, s Closing) {
	d := digestOf(run)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.over = true
	if shown, logged := c.out.keepAll(), c.log.keepAll(); !shown || !logged {
		for i := range c.progress.tests {
			c.progress.tests[i].printed = 0
		}
	}

	c.printFailureOutput(d.causes)
	if c.ci == gitHub {
		c.reportToGitHub(d)
	}
	c.print(c.style.paint(dim, strings.Repeat("-", labelWidth)))
	c.print(c.style.timedLine(bold, "Summary", run.Duration, d.tally(c.style)))
	printSome(c, run.Steps, maxListed, func(step result.Step) { c.print(c.style.stepLine(&step)) })
	c.printGroups(yellow, "SKIP", d.skipped)
	if c.options.Repeats {
		c.printRepeats(run)
	}
	printSome(c, d.allowed, maxRemarks, func(f finding) { c.print(c.failureLine(f)) })
	if len(d.mended) > 0 {
		c.print(c.style.line(yellow, "Note", "allowed to fail, but passed: "+phrase.SomeOf(d.mended, maxRemarks)))
	}
	c.printFlaky(d)
	printSome(c, s.Starved, maxRemarks, c.printStarvation)
	if s.Advice != "" {
		c.print(c.style.line(cyan, "Faster", Printable(s.Advice)))
	}
	c.printLeftovers(run.Leftovers)
	failedTests := slices.DeleteFunc(slices.Clone(d.causes), func(f finding) bool { return f.test == nil })
	printSome(c, failedTests, maxListed, func(f finding) {
		if tone, label := statusLabel(f.attempt); f.alike != nil {
			c.print(c.style.line(tone, label, f.alike.describe(c.style)))
		} else {
			c.print(c.failureLine(f))
		}
	})
	c.printGroups(red, "NOT RUN", d.notRun)
	// In a run that came to nothing else, the problems stand right above.
	if len(run.Tests)+len(run.Steps) > 0 || c.progress.start.IsZero() {
		printSome(c, run.Problems, maxRemarks, func(text string) { c.printMessage(red, "Problem", text) })
	}
	for _, path := range s.Reports {
		c.print(c.style.line(cyan, "Report", Printable(path)))
	}
	c.printFixes(s.Lacks)
	if d.counts.Failed+d.counts.Errors > 0 && c.knowsTree(run) {
		c.printNextSteps(d, s.Lacks)
	}
	if d.verdict.Exit == result.ExitOK {
		c.print(strings.TrimRight(c.style.line(green, "Passed", ""), " "))
	} else {
		c.print(c.style.line(red, "Failed", fmt.Sprintf("with exit %d: %s", d.verdict.Exit, Printable(d.verdict.Reason))))
	}
}

func (c *Console) printNextSteps(d *digest, lacks result.Lacks) {
	stuck := slices.IndexFunc(d.failures, func(f finding) bool {
		a := f.attempt
		return f.test != nil && f.test.Parent == "" && (a.Crashed() || a.Kind == result.KindTimeout || a.Stacks != "")
	})
	if stuck >= 0 {
		c.print(c.style.line(cyan, "Debug", debugCommand(d.run, d.failures[stuck].test)))
	}
	argv := append([]string{"ctestrun"}, d.run.Rerun...)
	if len(lacks.Configs) > 0 {
		argv = append(argv, "-C", lacks.Configs[0])
	}
	c.print(c.style.line(cyan, "Rerun", CommandLine(append(argv, "--rerun-failed")...)))
}

// live is what the console has seen of a finding's test. It is empty for a step, and for a run that was read from a file.
func (c *Console) live(f finding) *testState {
	if f.test == nil || f.index >= len(c.progress.tests) {
		return &testState{}
	}
	return &c.progress.tests[f.index]
}

// unseenOutput is the finding's output, unless --output-on-failure has printed it.
func (c *Console) unseenOutput(f finding) string {
	if c.live(f).hasShown(f.attempt) {
		return ""
	}
	return f.attempt.Output
}

// knowsTree is false for a run read from JUnit files, which no command can take up again.
func (c *Console) knowsTree(run *result.Run) bool {
	return run.TestDir != "" || len(run.Rerun) > 0 || !c.progress.start.IsZero()
}

// printSome shows the first items and counts the rest.
func printSome[T any](c *Console, items []T, limit int, show func(T)) {
	shown, more := first(items, limit)
	for _, item := range shown {
		show(item)
	}
	if more > 0 {
		c.print(continued + fmt.Sprintf("and %d more", more))
	}
}

func (c *Console) failureLine(f finding) string {
	a := *f.attempt
	a.Retry = 0 // the summary gives the outcome, whichever pass decided it
	return c.style.attemptLine(c.style.paint(bold, f.name), &a)
}

func (c *Console) printFailureOutput(failures []finding) {
	talkative := slices.DeleteFunc(slices.Clone(failures), func(f finding) bool {
		if f.alike != nil && f.attempt.Status == result.Error {
			return true
		}
		return strings.TrimSpace(c.unseenOutput(f)) == "" && c.live(f).launch == nil && f.attempt.Stacks == "" && f.log == ""
	})
	shown, more := first(talkative, maxDetailed)
	for _, f := range shown {
		c.print("")
		c.print(c.failureLine(f))
		share := min(maxTailLines, detailedLines/len(shown))
		c.printTail(outputIndent, c.unseenOutput(f), share, func(line string) { c.printFolded("Output of "+f.name, line) })
		c.printStacks(outputIndent, f.attempt.Stacks, share)
		if launch := c.live(f).launch; launch != nil {
			c.print(c.style.line(cyan, "By hand", byHand(launch)))
		}
		if f.alike != nil {
			c.print(c.style.line(red, "Likewise", phrase.SomeOf(f.alike.names[1:], maxRemarks)))
		}
		if f.log != "" {
			c.print(c.style.line(cyan, "Log", Printable(f.log)))
		}
	}
	if more > 0 {
		c.print("")
		c.print(outputIndent + "The report has the output of " + phrase.Count(more, "more failure") + ".")
	}
	if len(shown) > 0 {
		c.print("")
	}
}

func (c *Console) printGroups(tone color, label string, groups []group) {
	shown, _ := first(groups, maxRemarks)
	for _, g := range shown {
		c.print(c.style.line(tone, label, g.describe(c.style)))
	}
	others := 0
	for _, g := range groups[len(shown):] {
		others += len(g.names)
	}
	if others > 0 {
		c.print(continued + fmt.Sprintf("and %d more, for other reasons", others))
	}
}

func (c *Console) printFlaky(d *digest) {
	printSome(c, d.flaky, maxRemarks, func(f finding) {
		c.print(c.style.timedLine(yellow, "FLAKY", f.attempt.Duration, c.style.paint(bold, f.name)+c.style.remark(cause(f.attempt))))
		share := flakyLines / min(max(2, len(d.flaky)), maxRemarks)
		c.printTail(continued, c.unseenOutput(f), share, c.print)
		c.printStacks(continued, f.attempt.Stacks, min(share, briefStackLines))
		if c.knowsTree(d.run) && f.attempt.Kind != result.KindOutOfMemory {
			c.print(continued + "find the cause: " + whyCommand(d.run, f.test))
		}
	})
}

func whyCommand(run *result.Run, t *result.Test) string {
	return commandFor([]string{"ctestrun", "why"}, run, t)
}

// debugCommand must say more, since it does not read the last run.
func debugCommand(run *result.Run, t *result.Test) string {
	argv := []string{"ctestrun", "debug"}
	if t.Suite != "" {
		argv = append(argv, "--suite", t.Suite)
	}
	if t.Class != "" {
		argv = append(argv, "--class", t.Class)
	}
	return commandFor(argv, run, t, "--build", "-C", "--build-config", "--ctest", "--variant", "--set", "--gpus", "--resource-spec-file", "--test-arg")
}

// commandFor completes a command about one test with those of the run's arguments that locate its build tree, and the further ones named.
func commandFor(argv []string, run *result.Run, t *result.Test, further ...string) string {
	wanted := append([]string{"--test-dir", "--config", "--preset", "--presets-file"}, further...)
	for i, arg := range run.Rerun {
		flag, _, joined := strings.Cut(arg, "=")
		joined = joined || flag == "--build" // it takes no value
		if !slices.Contains(wanted, flag) {
			continue
		}
		argv = append(argv, arg)
		if !joined && i+1 < len(run.Rerun) {
			argv = append(argv, run.Rerun[i+1])
		}
	}
	if strings.HasPrefix(t.Name, "-") {
		argv = append(argv, "--")
	}
	return CommandLine(append(argv, t.Name)...)
}

func (c *Console) printStarvation(s history.Starvation) {
	text := Printable(phrase.SomeOf(s.Tests, 5)) + " had to wait for cores."
	if len(s.Fix) > 0 {
		text += " To fix it, add to CMakeLists.txt:"
	}
	c.print(c.style.line(yellow, "STARVED", text))
	for _, line := range s.Fix {
		c.print(continued + Printable(line))
	}
}
