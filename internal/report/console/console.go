// Package console shows a run to a person: results as they happen, a progress
// bar on a terminal, and the summary. It never makes its caller wait for a reader.
package console

import (
	"cmp"
	"context"
	"io"
	"os"
	"sync"
	"time"
)

// Options choose what a Console prints.
type Options struct {
	// Verbose says that tests' output arrives line by line, so it is not printed again on failure.
	Verbose bool
	// Quiet prints nothing, as with ctest -Q. Log is still written.
	Quiet           bool
	OutputOnFailure bool
	// Repeats says that tests run many times, so that equal results are to be counted.
	Repeats bool
	Color   string              // auto (or empty), always or never
	Log     io.Writer           // if set, gets a copy without colour, progress or CI markup
	Getenv  func(string) string // nil reads the process's environment
}

const (
	redrawInterval = 100 * time.Millisecond
	// heartbeatInterval is well inside the ten silent minutes after which some CI services end a job.
	heartbeatInterval = time.Minute
)

// Console prints one run.
type Console struct {
	options Options
	style   style
	ci      ciService
	// size is the terminal's, or nil where no progress bar is drawn.
	size func() (columns, rows int)

	out, log *outbox

	mu       sync.Mutex // guards what follows, which the clock and the writer also use
	progress progress
	over     bool   // the run has ended: no more progress is shown
	fold     string // the title of the open folded section
	folds    int    // how many have been opened
	// causes holds the first test that failed for each shared cause.
	causes map[string]int
}

// New returns a Console that writes to out. The caller must Close it.
func New(out *os.File, o Options) *Console {
	return start(out, terminalSize(out), o)
}

// start is New for any writer. size is nil unless that is a terminal.
func start(out io.Writer, size func() (columns, rows int), o Options) *Console {
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	c := &Console{options: o, ci: detectCI(o.Getenv), causes: map[string]int{}}
	capable := size != nil && o.Getenv("TERM") != "dumb"
	c.style.color = wantsColor(o, capable)
	if capable && c.ci == noCI {
		c.size = size
	}
	c.log = newOutbox(cmp.Or(o.Log, io.Discard), nil)
	switch {
	case o.Quiet:
		c.out = newOutbox(io.Discard, nil)
	case c.size != nil:
		c.out = newOutbox(out, c.frame)
	default:
		c.out = newOutbox(out, nil)
	}
	if c.size == nil {
		go c.beat()
	}
	return c
}

// Close writes what is left. It gives up on a stalled reader when ctx ends.
func (c *Console) Close(ctx context.Context) {
	c.mu.Lock()
	c.over = true
	c.closeFold()
	c.mu.Unlock()
	c.log.finish()
	c.out.finish()
	c.log.wait(ctx)
	c.out.wait(ctx)
}

// frame returns the lines that stand below the results on a terminal.
func (c *Console) frame() []string {
	columns, rows := c.size()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.over {
		return nil
	}
	return c.progress.frame(c.style, time.Now(), columns, rows)
}

// beat shows in a log that the run is alive, and what it waits for.
func (c *Console) beat() {
	ticker := time.NewTicker(heartbeatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-c.out.closing:
			return
		case now := <-ticker.C:
			c.mu.Lock()
			if !c.over && !c.progress.start.IsZero() {
				c.print(c.progress.heartbeat(c.style, now))
			}
			c.mu.Unlock()
		}
	}
}

// print writes a line that is already safe text.
func (c *Console) print(line string) {
	c.closeFold()
	c.write(line)
}

// printFolded writes a line into a section that CI services fold under the title.
func (c *Console) printFolded(title, line string) {
	if c.fold != title {
		c.closeFold()
		c.fold = title
		c.folds++
		c.markup(c.ci.foldStart(c.folds, title, time.Now()))
	}
	c.write(line)
}

func (c *Console) closeFold() {
	if c.fold != "" {
		c.fold = ""
		c.markup(c.ci.foldEnd(c.folds, time.Now()))
	}
}

// markup writes a line, if there is one, that only the CI service reads.
func (c *Console) markup(line string) {
	if line != "" {
		c.out.add(line)
	}
}

func (c *Console) write(line string) {
	c.out.add(line)
	if c.options.Log != nil {
		c.log.add(withoutColor(line))
	}
}

// outputLine makes a line of a test's or step's output safe. Its colours stay on a colour terminal.
func (c *Console) outputLine(line string) string {
	return cleanOutput(line, c.style.color && c.size != nil)
}
