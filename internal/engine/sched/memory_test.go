package sched

import (
	"testing"
	"time"

	"ctestrun/internal/ctest"
	"ctestrun/internal/result"
)

// sized is a pass of long tests, the most urgent first, that need so many GiB.
func sized(nodes []Node, sizes ...result.Bytes) Pass {
	p := planOf(make([]ctest.Test, len(sizes))...)
	for i, size := range sizes {
		p.Rules[i].Memory, p.Rules[i].Estimate = size*result.GiB, time.Hour-time.Duration(i)*time.Minute
	}
	return Pass{Plan: p, Tests: p.Runnable(), Nodes: nodes}
}

func TestWhatStartsAsMemoryComesFree(t *testing.T) {
	type step struct {
		ends   int
		starts string
		waits  bool
	}
	for what, c := range map[string]struct {
		sizes []result.Bytes
		steps []step // nothing ends in the first
	}{
		"all fit":                      {[]result.Bytes{4, 4, 2}, []step{{0, "[0][1][2]", false}}},
		"small ones fill the gap":      {[]result.Bytes{6, 6, 3, 0}, []step{{0, "[0][2][3]", false}, {3, "", true}, {0, "[1]", false}}},
		"but not for ever":             {[]result.Bytes{4, 9, 3, 3, 3, 3}, []step{{0, "[0][2][3]", false}, {2, "[4]", false}, {0, "", true}, {3, "", true}, {4, "[1]", true}}},
		"one that is too large":        {[]result.Bytes{99, 0, 1}, []step{{0, "[0]", true}, {0, "[1][2]", false}}},
		"gets its turn among the rest": {[]result.Bytes{0, 99, 0, 0, 0}, []step{{0, "[0][2][3]", false}, {0, "", true}, {2, "", true}, {3, "[1]", true}, {1, "[4]", false}}},
	} {
		s, running := New(sized([]Node{{Slots: 3, Memory: 10 * result.GiB}}, c.sizes...)), map[int]*Job{}
		for i, step := range c.steps {
			if i > 0 {
				finish(s, []*Job{running[step.ends]})
			}
			jobs, got := starts(s, 0)
			for _, job := range jobs {
				running[job.Tests[0]] = job
			}
			// With every slot busy, nothing waits for memory alone.
			if waits := s.ShortOfMemory() > 0; got != step.starts || waits != step.waits {
				t.Fatalf("%s, step %d: %q start, and that tests wait is %v", what, i, got, waits)
			}
		}
	}
}

func TestALargeTestWaitsForANodeThatCanHoldIt(t *testing.T) {
	s := New(sized([]Node{{Slots: 4, Memory: 4 * result.GiB}, {Slots: 2, Memory: 10 * result.GiB}}, 8, 8, 3))
	jobs, got := starts(s, 0)
	if got != "[0][2]" || jobs[0].Node != 1 || jobs[1].Node != 0 {
		t.Fatalf("%s start", got)
	}
	s.Lose(1)
	s.Return(0)
	finish(s, jobs[1:])
	if _, got = starts(s, 0); got != "[0]" {
		t.Errorf("%q start on the node that is left", got)
	}
}

func TestTheForecastAllowsForMemory(t *testing.T) {
	for room, want := range map[result.Bytes]time.Duration{20: time.Hour, 10: 119 * time.Minute} {
		pass := sized([]Node{{Slots: 2, Memory: room * result.GiB}}, 6, 6)
		if got := newForecast(pass).timeOf(pass.Tests).Round(time.Second); got != want {
			t.Errorf("in %d GiB it takes %s, want %s", room, got, want)
		}
	}
}
