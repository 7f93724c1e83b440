package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"ctestrun/internal/console"
	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
)

// dryRun prints the plan, and runs neither step nor test.
func (s *session) dryRun() error {
	choosers, err := s.choosers()
	if err != nil {
		return err
	}
	graph, _, err := s.stepGraph(choosers)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	if lines := graph.Describe(); len(lines) > 0 && !s.SkipSteps {
		fmt.Fprintln(out, "Steps")
		for _, line := range lines {
			fmt.Fprintln(out, " ", console.Printable(line))
		}
	}
	empty, complete := emptiness{}, true
	for i := range s.Suites {
		suite := &s.Suites[i]
		fmt.Fprintln(out, console.Printable(strings.TrimSpace("Suite "+suite.Name)+" in "+suite.TestDir))
		if !suite.CommandsOnly && !ctest.HasTests(suite.TestDir) && !s.bare(suite) && len(sharedNeeds(suite)) > 0 {
			fmt.Fprintln(out, "  its tests are known once the steps have run")
			complete = false
			continue
		}
		sel, past, err := s.look(suite)
		if err != nil {
			return err
		}
		p, err := s.planSuite(s.stop, sel, past)
		if err != nil {
			return err
		}
		empty.add(sel)
		fmt.Fprintf(out, "  ctest %s, parallel level %d, serial retries %d, deadline %s\n  report %s\n",
			sel.tree.Version, suite.Parallel, suite.Retries, describeLimit(s.Deadline, suite.Deadline), console.Printable(suite.JUnit))
		describeTests(out, p, suite.Parallel, s.Slurm || s.GPUs != "")
	}
	if !complete {
		return nil
	}
	return s.refuseEmpty(&empty)
}

func describeLimit(whole, suite time.Duration) string {
	if whole == 0 || suite > 0 && suite < whole {
		whole = suite
	}
	if whole == 0 {
		return "none"
	}
	return whole.String()
}

func describeTests(out io.Writer, p *plan.Plan, slots int, spread bool) {
	sliced, scheduled := p.Divide(p.Runnable(), slots, spread)
	fmt.Fprintf(out, "  %d tests: %d scheduled by one ctest, %d in slices\n", len(p.Tests), len(scheduled), len(sliced))
	for _, i := range append(scheduled, sliced...) {
		line := p.Tests[i].Name
		if spec := p.Commands[i]; spec != nil {
			line += ": " + spec.Shell + console.CommandLine(spec.Argv...)
		}
		if p.Estimates[i] > 0 {
			line += fmt.Sprintf("  (about %s)", p.Estimates[i].Round(time.Millisecond))
		}
		if p.Tests[i].Processors > 1 {
			line += fmt.Sprintf("  (%d processors)", p.Tests[i].Processors)
		}
		if p.Batches[i] != "" {
			line += "  (batched)"
		}
		fmt.Fprintln(out, "   ", console.Printable(line))
	}
}
