package history

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/result"
)

func using(a result.Attempt, used, waited float64) result.Attempt {
	a.CPU = result.CPU{Used: used, Waited: waited}
	return a
}

// starved is a pass of two threads on one core, and free the same on two.
func starved(d time.Duration) result.Attempt { return using(pass(d), 1, 1) }
func free(d time.Duration) result.Attempt    { return using(pass(d), 2, 0) }

func pair(a result.Attempt) *result.Run  { return runOf(test("a", a), test("b", a)) }
func alone(a result.Attempt) *result.Run { return runOf(test("a", a)) }

func later(a result.Attempt, by time.Duration) result.Attempt {
	a.Start = a.Start.Add(by)
	return a
}

func TestHints(t *testing.T) {
	const s = time.Second
	elsewhere := starved(40 * s)
	elsewhere.Node = "other"
	for name, c := range map[string]struct {
		runs        []*result.Run
		cores, want int
	}{
		"starved beside another":     {[]*result.Run{pair(starved(40 * s))}, 8, 2},
		"at most the cores":          {[]*result.Run{pair(using(pass(s), 2, 14))}, 4, 4},
		"none on one core":           {[]*result.Run{pair(starved(40 * s))}, 1, 0},
		"sleeping":                   {[]*result.Run{pair(using(pass(40*s), 0.01, 0.01))}, 8, 0},
		"one busy thread":            {[]*result.Run{pair(using(pass(40*s), 0.5, 0.5))}, 8, 0},
		"enough cores for all":       {[]*result.Run{pair(free(s))}, 8, 0},
		"starved by something else":  {[]*result.Run{alone(starved(40 * s))}, 8, 0},
		"the other ran elsewhere":    {[]*result.Run{runOf(test("a", starved(40*s)), test("b", elsewhere))}, 8, 0},
		"the other only touched it":  {[]*result.Run{runOf(test("a", starved(s)), test("b", later(pass(s), 990*time.Millisecond)))}, 8, 0},
		"it helped":                  {[]*result.Run{pair(starved(40 * s)), alone(free(s)), alone(free(s))}, 8, 2},
		"it helped, and stays":       {[]*result.Run{pair(starved(40 * s)), alone(free(s)), pair(starved(2 * s)), alone(free(s))}, 8, 2},
		"it helped a very short one": {[]*result.Run{pair(starved(40 * s)), alone(pass(s / 10))}, 8, 2},
		"harmless":                   {[]*result.Run{pair(starved(2 * s)), alone(free(s))}, 8, 0},
		"harmless for good":          {[]*result.Run{pair(starved(2 * s)), alone(free(s)), pair(starved(2 * s))}, 8, 0},
		"harmless and very short":    {[]*result.Run{pair(starved(s / 4)), alone(pass(s / 8))}, 8, 0},
		"known to be harmless":       {[]*result.Run{alone(free(s)), pair(starved(2 * s))}, 8, 0},
		"harmless until it was not":  {[]*result.Run{pair(starved(2 * s)), alone(free(s)), pair(starved(40 * s))}, 8, 2},
		"more threads than cores":    {[]*result.Run{pair(using(pass(2*s), 1, 7)), alone(using(pass(s), 2, 6))}, 2, 0},
		"threads that also block":    {[]*result.Run{pair(using(pass(40*s), 1.35, 1.85)), alone(using(pass(40*s), 1.4, 1.85))}, 2, 0},
		"a busy machine proves none": {[]*result.Run{pair(starved(40 * s)), alone(starved(40 * s))}, 8, 2},
		"nor does a foreign report":  {[]*result.Run{pair(starved(2 * s)), alone(pass(s))}, 8, 2},
		"it timed out when starved":  {[]*result.Run{pair(timeout(starved(s))), alone(free(s))}, 8, 2},
		"it times out anyway":        {[]*result.Run{alone(free(s)), pair(timeout(starved(s))), alone(timeout(free(s)))}, 8, 0},
	} {
		if got := learned(c.runs...).Processors(Key{Name: "a"}, c.cores); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestStarvedNamesOnlyTestsThatTheFixShouldHelp(t *testing.T) {
	const s = time.Second
	besideOneThread := runOf(test("a", starved(40*s)), test("b", using(pass(40*s), 1, 0)))
	oversubscribed := pair(starved(40 * s))
	oversubscribed.Parallel = 16
	failed := starved(2 * s)
	failed.Status = result.Failed
	retried := runOf(test("a", failed, later(free(s), time.Minute)), test("b", starved(2*s)))

	for name, c := range map[string]struct {
		before *History
		run    *result.Run
		want   []Starvation
	}{
		"each other":             {&History{}, pair(starved(40 * s)), []Starvation{{Tests: []string{"a", "b"}, Processors: 2}}},
		"too short to matter":    {&History{}, pair(starved(s / 4)), nil},
		"no sign of harm":        {&History{}, besideOneThread, nil},
		"known harm":             {learned(alone(free(s))), besideOneThread, []Starvation{{Tests: []string{"a"}, Processors: 2}}},
		"known to be harmless":   {learned(pair(free(s))), pair(starved(2 * s)), nil},
		"harmless by its retry":  {&History{}, retried, []Starvation{{Tests: []string{"b"}, Processors: 2}}},
		"starved despite a hint": {learned(pair(starved(40 * s))), pair(starved(40 * s)), nil},
		"-j far above the cores": {&History{}, oversubscribed, nil},
	} {
		if diff := cmp.Diff(c.want, c.before.Starved(c.run, 2)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
