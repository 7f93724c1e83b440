package console

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strings"
	"time"
	"unicode"

	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// outputIndent sets a program's output off from the console's own lines.
const outputIndent = "    "

// Event shows one thing that happened. It never waits for the reader.
func (c *Console) Event(e result.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress.apply(&e)
	switch e.Kind {
	case result.Planned:
		if e.Shard != nil {
			c.print(c.style.line(cyan, "Shard", fmt.Sprintf("%d of %d has %s", e.Shard.Index, e.Shard.Count, phrase.Count(len(e.Tests), "test"))))
		}
	case result.PassBegan:
		c.passBegan(&e)
	case result.TestOutput:
		c.streamOutput("Test output", c.progress.tests[e.Test].name, e.Text)
	case result.TestFinished:
		c.testFinished(&e)
	case result.TestStarted:
		c.testStarted(&e)
	case result.TestMooted:
		c.print(c.style.line(red, "Not cleared", c.progress.tests[e.Test].name+c.style.remark(Printable(e.Text))))
	case result.StepStarted:
		c.print(c.style.line(cyan, "Starting", "step "+Printable(e.Text)))
	case result.StepOutput:
		c.streamOutput("Step output", Printable(e.Step.Name), e.Text)
	case result.StepFinished:
		c.print(c.style.stepLine(e.Step))
	case result.Notice:
		c.printMessage(yellow, "Note", e.Text)
	case result.Problem:
		c.printMessage(red, "Problem", e.Text)
	case result.NoneSelected:
		c.printMessage(yellow, "Empty", e.Text)
	case result.Stopping:
		when := "at the deadline"
		if e.Stop.Signal != 0 {
			when = fmt.Sprintf("on signal %d", e.Stop.Signal)
		}
		c.print(c.style.line(red, "Stopping", when))
	case result.Swept:
		c.printLeftovers(e.Leftovers)
	case result.Ended:
		c.over = true
	default:
	}
}

// NameTree says which build tree the run tests, and with which suites.
func (c *Console) NameTree(dir string, suites []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(suites) > 0 {
		dir += " (" + strings.Join(suites, ", ") + ")"
	}
	c.print(c.style.line(cyan, "Testing", Printable(dir)))
}

func (c *Console) passBegan(e *result.Event) {
	label, text := "Starting", phrase.Count(e.Count, "test")
	if e.Text != "" {
		text += " of " + Printable(e.Text)
	}
	if e.Count > 1 && e.Parallel > 1 {
		text += fmt.Sprintf(", %d at a time", e.Parallel)
	} else if e.Count > 1 {
		text += ", one at a time"
	}
	if e.Retry > 0 {
		label = "Retrying"
	}
	if e.Retry > 1 {
		text += fmt.Sprintf(" (retry %d)", e.Retry)
	}
	c.print(c.style.line(cyan, label, text))
}

func (c *Console) testStarted(e *result.Event) {
	if t := &c.progress.tests[e.Test]; e.Launch != nil && t.runs == 0 {
		for _, line := range Describe(e.Launch) {
			c.streamOutput("Test output", t.name, line)
		}
	}
}

func (c *Console) testFinished(e *result.Event) {
	t, a := &c.progress.tests[e.Test], *e.Attempt
	t.launch = cmp.Or(e.Launch, t.launch)
	switch {
	case a.Status == result.NotStarted, a.Cached && !c.options.Verbose:
		return // there can be thousands; the summary counts them
	case t.isCase && t.runs == 0 && a.Status.OK() && a.Duration < time.Second && !c.options.Verbose:
		return // likewise
	case a.Cached:
		for line := range strings.Lines(a.Output) {
			c.streamOutput("Test output", t.name, strings.TrimSuffix(line, "\n"))
		}
	case a.Tentative() && !a.HasFinding():
		c.print(c.style.line(dim, "Again", t.name+c.style.remark(Printable(a.Moot))))
		return
	}
	name, before := t.name, t.last
	if t.runs, t.last = t.runs+1, a.Status; c.options.Repeats && t.runs > 1 {
		if a.Status == before && t.lastRetry == a.Retry {
			return // the summary counts them
		}
		name += fmt.Sprintf(", run %d", t.runs)
	}
	t.lastRetry = a.Retry
	if cause := sharedCause(&a); cause != "" {
		first, known := c.causes[cause]
		switch {
		case !known:
			c.causes[cause] = e.Test
		case first != e.Test && a.Status == result.Error:
			return // likewise
		case first != e.Test:
			a.Message = "same cause as " + c.progress.tests[first].name
		}
	}
	c.print(c.style.attemptLine(c.style.paint(dim, c.progress.position())+" "+name, &a))
	if c.options.OutputOnFailure && !c.options.Verbose && !a.Status.OK() && !t.hasShown(e.Attempt) {
		t.printed = gist(e.Attempt)
		for line := range strings.Lines(a.Output) {
			c.printFolded("Output of "+t.name, outputIndent+c.outputLine(strings.TrimSuffix(line, "\n")))
		}
	}
}

// gist is equal for failures whose output differs only in numbers, as times and process ids make it.
func gist(a *result.Attempt) uint32 {
	words := strings.Join(strings.FieldsFunc(a.Output, unicode.IsDigit), "")
	return crc32.ChecksumIEEE([]byte(words+result.FirstAssertion(a.Output).String())) | 1
}

func (t *testState) hasShown(a *result.Attempt) bool { return t.printed != 0 && t.printed == gist(a) }

// streamOutput prints a line as it arrives, after the name of its source.
func (c *Console) streamOutput(title, name, line string) {
	c.printFolded(title, outputIndent+c.style.paint(dim, name+" |")+" "+c.outputLine(line))
}

// maxMessageLines bounds a notice or problem, which may quote all that ctest printed.
const maxMessageLines = 40

func (c *Console) printMessage(tone color, label, text string) {
	first, rest, _ := strings.Cut(text, "\n")
	c.print(c.style.line(tone, label, c.outputLine(first)))
	c.printTail(continued, rest, maxMessageLines, c.print)
}

// printTail prints the last n lines of text.
func (c *Console) printTail(indent, text string, n int, emit func(string)) {
	lines, before := lastLines(text, n)
	if before > 0 {
		emit(indent + c.style.paint(dim, "... "+phrase.Count(before, "earlier line")))
	}
	for _, line := range lines {
		emit(indent + c.outputLine(line))
	}
}

func (c *Console) printLeftovers(leftovers []result.Leftover) {
	if len(leftovers) > 0 {
		c.print(c.style.line(yellow, "Ended", leftoverList(leftovers)))
	}
}
