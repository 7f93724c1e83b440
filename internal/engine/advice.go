package engine

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"ctestrun/internal/cases"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

const (
	// leastGain is worth a line of the summary.
	leastGain = 2 * time.Second
	// usualStart is the most that is put down to a process's start where the framework does not tell its own time.
	usualStart = 20 * time.Millisecond
)

// gtestTotal is the time that GoogleTest has spent on its cases.
var gtestTotal = regexp.MustCompile(`ran\. \((\d+) ms total\)`)

// advise names the flag that would have made a suite much faster, if one would. tests are the plan's, as they have run.
func advise(sel *Selection, tests []result.Test, slots int) string {
	var first, last time.Time
	var work time.Duration
	took := make([]time.Duration, len(sel.Plan.Tests))
	for i := range took {
		if len(tests[i].Attempts) == 0 || tests[i].Attempts[0].Start.IsZero() {
			continue
		}
		a := &tests[i].Attempts[0]
		if first.IsZero() || a.Start.Before(first) {
			first = a.Start
		}
		if a.End().After(last) {
			last = a.End()
		}
		took[i], work = a.Duration, work+a.Duration
	}
	span, perSlot := last.Sub(first), func(d time.Duration) time.Duration { return d / time.Duration(max(1, slots)) }
	if span < leastGain {
		return ""
	}
	var programs cases.Programs
	longest := slices.Index(took, slices.Max(took))
	name, whole := tests[longest].Name, took[longest]
	took[longest] = 0
	best := max(perSlot(work), slices.Max(took), span-whole+perSlot(whole))
	if span-best >= max(leastGain, span/4) && sel.Whole[sel.Tests[longest]] == "" && maySplit(&programs, sel, longest) {
		return fmt.Sprintf("slots stood idle while %s ran: --split may cut %s to as little as %s", name, roughly(span), roughly(best))
	}
	if starting := perSlot(startingTime(&programs, sel.Plan, tests, slots)); starting >= max(leastGain, span/2) {
		return fmt.Sprintf("most of the time went on starting processes: --batch may cut %s to about %s", roughly(span), roughly(max(span-starting, span/20)))
	}
	return ""
}

func maySplit(programs *cases.Programs, sel *Selection, test int) bool {
	p := sel.Plan
	t, rules := &p.Tests[test], &p.Rules[test]
	rule := sel.Suite.EffectOn(t, rules.Class).Split
	if t.Number == 0 || t.Case != nil || rule != nil && !*rule || splitObstacle(rules, rules.Class, p.Job.Options) != nil {
		return false
	}
	_, err := programs.Entry(t, p.Job.Options.BuildConfig, sel.env)
	return err == nil
}

// startingTime is what the processes that a batch would spare took to start. Each is taken to cost the median of its program.
func startingTime(programs *cases.Programs, p *plan.Plan, tests []result.Test, slots int) (total time.Duration) {
	starts := map[string][]time.Duration{}
	for i := range p.Tests {
		a := tests[i].Outcome()
		if p.Rules[i].Batch != "" || p.Tests[i].Case != nil || p.Rules[i].Command != nil || a.Status != result.Passed || a.Cached || !mayJoin(p, i) {
			continue
		}
		if key, ok := programs.Key(&p.Tests[i]); ok {
			start := min(a.Duration, usualStart)
			if said := gtestTotal.FindStringSubmatch(a.Output); said != nil {
				inCases, _ := time.ParseDuration(said[1] + "ms")
				start = max(0, a.Duration-inCases)
			}
			starts[key] = append(starts[key], start)
		}
	}
	for _, times := range starts {
		slices.Sort(times)
		total += times[len(times)/2] * time.Duration(max(0, len(times)-slots))
	}
	return total
}

func roughly(d time.Duration) time.Duration {
	if d < 10*time.Second {
		return d.Round(100 * time.Millisecond)
	}
	return d.Round(time.Second)
}
