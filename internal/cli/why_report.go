package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/engine"
	"ctestrun/internal/engine/why"
	"ctestrun/internal/report/console"
	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// How much of a long list, and of the test's output, a report shows.
const shownTests, shownLines, shownLineLength = 8, 5, 200

// whyReport puts a finding into words.
type whyReport struct {
	engine.Inquiry
	*lastRun
	budget time.Duration
	began  time.Time
	stop   result.Stop
	out    strings.Builder
}

func (r *whyReport) say(format string, args ...any) { fmt.Fprintf(&r.out, format+"\n", args...) }

func (r *whyReport) name(test int) string {
	name := r.Plan.Tests[test].Name
	if class := r.Plan.Rules[test].Class; class != "" {
		name += " (" + class + ")"
	}
	return console.Printable(name)
}

func (r *whyReport) names(tests []int) string {
	var names []string
	for _, test := range tests[:min(len(tests), shownTests)] {
		names = append(names, r.name(test))
	}
	if len(tests) > shownTests {
		names = append(names, fmt.Sprint(len(tests)-shownTests, " more"))
	}
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// opening says what the search starts from.
func (r *whyReport) opening() string {
	defer r.out.Reset()
	what := "failed"
	switch r.incident.Status {
	case result.Passed:
		what = "passed"
	case result.CutOff:
		what = "was cut off"
	}
	r.say("In the last run %s %s, with %s around it.", r.name(r.Victim), what, phrase.Count(r.Beside, "test"))
	for _, other := range r.namesakes {
		argv := []string{"--class", other.Class}
		if other.Suite != r.test.Suite {
			argv = []string{"--suite", other.Suite}
		}
		r.say("Another test of this name failed too. For that one, add: %s", console.CommandLine(argv...))
	}
	limit := ""
	if r.budget > 0 {
		limit = ", for at most " + r.budget.Round(time.Millisecond).String()
	}
	fmt.Fprintf(&r.out, "Running it again%s (. passed, F failed):", limit)
	return r.out.String()
}

func (r *whyReport) text() string {
	r.say("")
	stopped := r.stop != result.Stop{}
	if r.stop.Deadline {
		r.say("The budget ran out before a verdict; --budget gives more time.")
	} else if stopped {
		r.say("The search was %s before a verdict.", r.stop)
	}
	switch {
	case stopped:
		r.soFar()
	case len(r.Tests) == 0:
		r.verdictAlone()
	default:
		r.verdictOnOthers()
	}
	r.lastFailure()
	if !stopped && len(r.Tests) > 0 {
		r.fix()
	}
	r.say("\n%s in %s", phrase.Count(r.Trials, "trial"), time.Since(r.began).Round(100*time.Millisecond))
	return r.out.String()
}

func (r *whyReport) evidence(condition string, t why.Tally) {
	if t.Runs > 0 {
		r.say("  %s: failed %d of %d", condition, t.Failed, t.Runs)
	}
}

// relation is how the verdict places the victim among the other tests.
func (r *whyReport) relation() string {
	if r.Verdict == why.FailsBeside {
		return "beside"
	}
	return "after"
}

func (r *whyReport) soFar() {
	r.evidence("alone", r.Alone)
	if len(r.Tests) > 0 {
		did := "failed"
		if r.Verdict == why.NeedsFirst {
			did = "passed"
		}
		r.say("  not confirmed, and possibly chance: it %s %s %s", did, r.relation(), r.names(r.Tests))
		r.evidence("in further such trials", r.With)
	}
}

func (r *whyReport) verdictAlone() {
	victim := r.name(r.Victim)
	switch r.Verdict {
	case why.FailsAlone:
		r.say("%s fails alone too: %d of %d runs.", victim, r.Alone.Failed, r.Alone.Runs)
		if r.test.Outcome().Status == result.Passed {
			r.say("  It passed in the last run, so the test or something that it uses has changed since.")
		}
	case why.FailsAtRandom:
		r.say("%s fails at random: %d of %d runs alone.", victim, r.Alone.Failed, r.Alone.Runs)
	default:
		r.say("The failure of %s was not reproduced.", victim)
		r.evidence("alone", r.Alone)
		r.say("  with other tests: no cause in %s", phrase.Count(r.Trials-r.Alone.Runs, "trial"))
		if len(r.Apart) > 0 {
			r.say("  kept apart from it by a lock, RUN_SERIAL or DEPENDS: %s", r.names(r.Apart))
		}
		if len(r.Untested) > 0 {
			r.say("  not cleared, since no trial got them to overlap it: %s", r.names(r.Untested))
		}
		if r.incident.Batched {
			r.say("  It failed in a process shared with other cases (--batch), and trials give it its own.")
		}
		r.say("  If it needs a file that another test has made by now, remove what the tests made and ask again.")
	}
}

func (r *whyReport) verdictOnOthers() {
	victim, others := r.name(r.Victim), r.names(r.Tests)
	switch {
	case r.Proof == why.Crowd:
		others = phrase.Count(len(r.Tests), "test") + " together"
	case r.Proof == why.Once && len(r.Tests) > 1:
		others = "one of " + others
	}
	if r.Proof == why.Once {
		victim += " probably"
	}
	switch {
	case r.Verdict == why.NeedsFirst:
		r.say("%s needs %s to have run first.", victim, others)
	case r.Verdict == why.FailsAfter:
		r.say("%s fails after %s, which left something behind.", victim, others)
	case r.Starved:
		r.say("%s fails beside %s: it gets too little CPU.", victim, others)
	default:
		r.say("%s fails beside %s.", victim, others)
	}
	if r.Proof == why.Once {
		r.evidence("alone, before", r.Without)
		r.evidence("alone, ever since", r.With)
		r.say("  The change lasts, so it was seen only once. To check, remove what the tests made and ask again.")
		return
	}
	r.evidence(r.relation()+" "+others, r.With)
	if r.Proof == why.Proven && len(r.Tests) > 1 {
		r.evidence("with any one of them left out", r.Without)
	} else {
		r.evidence("alone, in between", r.Without)
	}
	r.circumstances()
}

func (r *whyReport) circumstances() {
	if r.Proof == why.Crowd {
		r.say("  No single one of them could be shown to matter.")
		return
	}
	own := slices.Concat(r.Stager.Party(r.Victim), r.Tests)
	if brought := slices.DeleteFunc(r.Stager.Party(r.Tests...), func(test int) bool { return slices.Contains(own, test) }); len(brought) > 0 {
		r.say("  fixtures and dependencies that ran as well: %s", r.names(brought))
	}
	if r.Verdict != why.FailsBeside {
		return
	}
	for _, test := range r.Tests {
		offset, side := r.Failure.Others[test].Start.Sub(r.Failure.Victim.Start), "after"
		if offset < 0 {
			side = "before"
		}
		r.say("  %s started %.2fs %s it", r.name(test), offset.Abs().Seconds(), side)
	}
}

// lastFailure lets the user see whether the trials failed as the run did.
func (r *whyReport) lastFailure() {
	failure := r.Failure.Victim
	lines := strings.FieldsFunc(failure.Output, func(c rune) bool { return c == '\n' || c == '\r' })
	if assertion := result.FirstAssertion(failure.Output); assertion.Text != "" && strings.Contains(failure.Message, assertion.String()) {
		lines = nil // what follows an assertion is its framework's footer
	}
	if failure.Message != result.KindFailed && failure.Message != "" {
		r.say("\nIts latest failure: %s", console.Printable(failure.Message))
	} else if len(lines) > 0 {
		r.say("\nIts latest failure:")
	}
	for _, line := range lines[max(0, len(lines)-shownLines):] {
		r.say("  | %s", console.Printable(fmt.Sprintf("%.*s", shownLineLength, line)))
	}
}
