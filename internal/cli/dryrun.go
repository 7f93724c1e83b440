package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/engine"
	"ctestrun/internal/plan"
	"ctestrun/internal/report/console"
	"ctestrun/internal/result/phrase"
)

// dryRun prints the plan, and runs neither step nor test.
func dryRun(e engine.Engine, s *config.Settings) error {
	preview, err := e.Preview(s)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	if len(preview.Steps) > 0 {
		fmt.Fprintln(out, "Steps")
	}
	for _, line := range preview.Steps {
		fmt.Fprintln(out, " ", console.Printable(line))
	}
	for _, sel := range preview.Suites {
		suite := sel.Suite
		fmt.Fprintln(out, console.Printable(strings.TrimSpace("Suite "+suite.Name)+" in "+suite.TestDir))
		if sel.Plan == nil {
			fmt.Fprintln(out, "  its tests are known once the steps have run")
			continue
		}
		for _, line := range sel.Builds {
			fmt.Fprintln(out, " ", console.Printable(line))
		}
		fmt.Fprintf(out, "  ctest %s, parallel level %d, serial retries %d, deadline %s\n  report %s\n  %s, the most urgent first\n",
			sel.Version, suite.Parallel, suite.Retries, describeLimit(s.Deadline, suite.Deadline), console.Printable(suite.JUnit), phrase.Count(len(sel.Tests), "test"))
		order, early := sel.Order()
		for _, i := range order {
			line := describeTest(&sel.Plan.Tests[i], &sel.Plan.Rules[i])
			if why := sel.Whole[sel.Tests[i]]; why != "" {
				line += "  (not split: " + why + ")"
			}
			if early[i] != "" {
				line += "  (early: " + early[i] + ")"
			}
			fmt.Fprintln(out, "   ", console.Printable(line+describeCaching(sel, i)+describeRules(suite.RulesFor(&sel.Plan.Tests[i]))))
		}
	}
	for _, note := range preview.Notes {
		fmt.Fprintln(out, "Note:", console.Printable(note))
	}
	return cmp.Or(flush(out), preview.Empty)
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

func describeTest(test *ctest.Test, rules *plan.Rules) string {
	line := test.Name
	if spec := rules.Command; spec != nil {
		line += ": " + spec.Shell + console.CommandLine(spec.Argv...)
	}
	if rules.Estimate > time.Microsecond {
		line += fmt.Sprintf("  (about %s)", rules.Estimate.Round(time.Millisecond))
	}
	if test.Processors > 1 {
		line += fmt.Sprintf("  (%d processors)", test.Processors)
	}
	if rules.Memory > 0 {
		line += fmt.Sprintf("  (%s)", rules.Memory)
	}
	if rules.Batch != "" {
		line += "  (batched)"
	}
	return line
}

func describeCaching(sel *engine.Selection, test int) string {
	switch {
	case sel.Cache == nil:
		return ""
	case sel.Cache.Why[test] == "":
		return "  (cached)"
	}
	return "  (runs: " + sel.Cache.Why[test] + ")"
}

func describeRules(rules []*config.Rule) string {
	var parts []string
	for _, rule := range rules {
		parts = append(parts, "  ["+rule.Line+" "+strings.Join(rule.Keys, ", ")+"]")
	}
	return strings.Join(slices.Compact(parts), "")
}
