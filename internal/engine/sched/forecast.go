package sched

import (
	"cmp"
	"math"
	"slices"
	"time"

	"ctestrun/internal/plan"
)

const (
	// never is the time of a pass that cannot be foreseen.
	never = time.Duration(math.MaxInt64)
	// jobStart is what a ctest takes to reach its first test.
	jobStart = 10 * time.Millisecond
	// All forecasts of a pass together may look at a test so often, and take so many steps besides.
	// That keeps planning linear however the tests block each other.
	effortPerTest, spareEffort = 40, 200_000
)

// forecast plays a pass on a clock of its own, with every test passing in its estimated time.
type forecast struct {
	pass Pass
	// typical is the time of a test that was never measured.
	typical time.Duration
	effort  int // what is left of it
}

func newForecast(pass Pass) *forecast {
	pass.LoadLimit = 0 // the load cannot be foreseen
	var sum, known time.Duration
	for _, test := range pass.Tests {
		if rules := &pass.Plan.Rules[test]; rules.Estimate > 0 && rules.Cache != plan.Recalled {
			sum, known = sum+rules.Estimate, known+1
		}
	}
	return &forecast{pass, max(sum/max(known, 1), unknownTime), spareEffort + effortPerTest*len(pass.Tests)}
}

func (f *forecast) takes(test int) time.Duration {
	return cmp.Or(f.pass.Plan.Rules[test].Estimate, f.typical)
}

// played is a job whose current test ends at a time.
type played struct {
	*Job
	current     int
	began, ends time.Duration
}

// timeOf is how long the pass takes with its tests in that order.
func (f *forecast) timeOf(order []int) (now time.Duration) {
	if f.effort < 0 {
		return never
	}
	s := unranked(f.pass)
	s.enqueue(order)
	var jobs []*played // the one whose test ends first comes last
	wait := func(job *played, from time.Duration) {
		job.ends = from + f.takes(job.Tests[job.current])
		at, _ := slices.BinarySearchFunc(jobs, job.ends, func(other *played, ends time.Duration) int { return cmp.Compare(ends, other.ends) })
		jobs = slices.Insert(jobs, at, job)
	}
	for released := true; !s.Finished(); {
		for job := s.Next(now); job != nil; job = s.Next(now) {
			wait(&played{Job: job, began: now}, now+jobStart)
		}
		if released && f.recall(s, jobs) {
			continue
		}
		if f.effort, s.queue.offers = f.effort-s.queue.offers, 0; f.effort < 0 || len(jobs) == 0 {
			return never
		}
		job := jobs[len(jobs)-1]
		jobs, now = jobs[:len(jobs)-1], job.ends
		s.Done(job.Tests[job.current], true)
		if now-job.began > JobTime && !job.Batch {
			job.giveBack(s)
		}
		if job.current++; job.current < len(job.Tests) {
			wait(job, now)
		} else {
			s.Release(job.Job)
		}
		released = job.released
	}
	return now
}

// recall takes back the tests of one job that a free slot could run, and reports whether there was such a job.
func (f *forecast) recall(s *Scheduler, jobs []*played) bool {
	return s.mayStart() && slices.ContainsFunc(jobs, func(job *played) bool {
		f.effort -= len(job.Tests) - job.current - 1
		crowded := s.Crowded(job.Job, job.current)
		if crowded {
			job.giveBack(s)
		}
		return crowded
	})
}

func (job *played) giveBack(s *Scheduler) {
	for _, test := range job.Tests[job.current+1:] {
		s.Return(test)
	}
	job.Tests = job.Tests[:job.current+1]
}
