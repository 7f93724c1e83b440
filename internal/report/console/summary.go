package console

import (
	"fmt"
	"slices"
	"strings"

	"ctestrun/internal/ctest"
	"ctestrun/internal/report/history"
	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// Closing is what the summary says beyond the run itself.
type Closing struct {
	Reports []string // the paths that were written
	Starved []history.Starvation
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
	c.out.keepAll()
	c.log.keepAll()

	c.printFailureOutput(d.failures)
	if c.ci == gitHub {
		c.reportToGitHub(d)
	}
	c.print(c.style.paint(dim, strings.Repeat("-", labelWidth)))
	c.print(c.style.timedLine(bold, "Summary", run.Duration, d.tally(c.style)))
	printSome(c, run.Steps, maxListed, func(step result.Step) { c.print(c.style.stepLine(&step)) })
	c.printGroups(yellow, "SKIP", d.skipped)
	c.printFlaky(d)
	printSome(c, s.Starved, maxRemarks, c.printStarvation)
	c.printLeftovers(run.Leftovers)
	failedTests := slices.DeleteFunc(slices.Clone(d.failures), func(f finding) bool { return f.test == nil })
	printSome(c, failedTests, maxListed, func(f finding) { c.print(c.failureLine(f)) })
	c.printGroups(red, "NOT RUN", d.notRun)
	// In a run that came to nothing else, the problems stand right above.
	if len(run.Tests)+len(run.Steps) > 0 || c.progress.start.IsZero() {
		printSome(c, run.Problems, maxRemarks, func(text string) { c.printMessage(red, "Problem", text) })
	}
	for _, path := range s.Reports {
		c.print(c.style.line(cyan, "Report", Printable(path)))
	}
	if d.counts.Failed+d.counts.Errors > 0 && c.knowsTree(run) {
		c.print(c.style.line(cyan, "Rerun", CommandLine(slices.Concat([]string{"ctestrun"}, run.Rerun, []string{"--rerun-failed"})...)))
	}
	if d.verdict.Exit == result.ExitOK {
		c.print(strings.TrimRight(c.style.line(green, "Passed", ""), " "))
	} else {
		c.print(c.style.line(red, "Failed", fmt.Sprintf("with exit %d: %s", d.verdict.Exit, Printable(d.verdict.Reason))))
	}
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
		return strings.TrimSpace(f.attempt.Output) == "" && f.attempt.Stacks == "" && f.log == ""
	})
	shown, more := first(talkative, maxDetailed)
	for _, f := range shown {
		c.print("")
		c.print(c.failureLine(f))
		share := min(maxTailLines, detailedLines/len(shown))
		c.printTail(outputIndent, f.attempt.Output, share, func(line string) { c.printFolded("Output of "+f.name, line) })
		c.printStacks(outputIndent, f.attempt.Stacks, share)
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
		c.printTail(continued, f.attempt.Output, share, c.print)
		c.printStacks(continued, f.attempt.Stacks, min(share, briefStackLines))
		if c.knowsTree(d.run) {
			c.print(continued + "find the cause: " + whyCommand(d.run, f.test))
		}
	})
}

// whyCommand keeps those of the run's arguments that locate its build tree.
func whyCommand(run *result.Run, t *result.Test) string {
	argv := []string{"ctestrun", "why"}
	for i, arg := range run.Rerun {
		flag, _, joined := strings.Cut(arg, "=")
		if !slices.Contains([]string{"--test-dir", "--config", "--preset", "--presets-file"}, flag) {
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
	names, arguments := make([]string, len(s.Tests)), make([]string, len(s.Tests))
	for i, name := range s.Tests {
		names[i], arguments[i] = Printable(name), ctest.Quote(name)
	}
	c.print(c.style.line(yellow, "STARVED", phrase.SomeOf(names, 5)+" had to wait for cores. To fix it, add to CMakeLists.txt:"))
	c.print(continued + Printable(fmt.Sprintf("set_tests_properties(%s PROPERTIES PROCESSORS %d)", strings.Join(arguments, " "), s.Processors)))
}
