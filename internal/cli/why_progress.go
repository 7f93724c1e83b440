package cli

import (
	"fmt"
	"io"

	"ctestrun/internal/engine/why"
	"ctestrun/internal/result/phrase"
)

// whyProgress shows a line for each stage, and on it a mark for each trial.
type whyProgress struct {
	out     io.Writer
	opening func() string
	title   string
}

func (p *whyProgress) Open() { fmt.Fprint(p.out, p.opening()) }

func (p *whyProgress) Begin(stage why.Stage, tests int) {
	title := map[why.Stage]string{
		why.RunningAlone: "alone",
		why.Replaying:    "beside " + phrase.Count(tests, "test") + ", then alone",
		why.RunningAfter: "after some of " + phrase.Count(tests, "test"),
		why.Narrowing:    "narrowing down " + phrase.Count(tests, "test"),
		why.Confirming:   "with and without " + phrase.Count(tests, "test"),
	}[stage]
	if title != p.title {
		p.end()
		p.title = title
		fmt.Fprintf(p.out, "  %-32s ", title)
	}
}

func (p *whyProgress) Trial(passed bool) {
	if passed {
		fmt.Fprint(p.out, ".")
	} else {
		fmt.Fprint(p.out, "F")
	}
}

func (p *whyProgress) end() { fmt.Fprintln(p.out) }
