package proc

import (
	"context"
	"errors"
	"sync"
	"time"
)

// afterFailure is how long the other processes get once one has failed. Ranks
// tend to fail together, and each should have the chance to say why.
const afterFailure = 500 * time.Millisecond

// TimeLimit is the cause with which WithTimeLimit ends a context.
type TimeLimit time.Duration

func (t TimeLimit) Error() string { return "timed out after " + time.Duration(t).String() }

// WithTimeLimit returns a context that ends after limit, unless that is 0.
func WithTimeLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, limit, TimeLimit(limit))
}

// Ending is how supervised processes ended.
type Ending struct {
	// Failed holds the indexes of those that failed by themselves, in the order of their exit.
	Failed []int
	// Cause is the context's, if that ended while none had failed. Exit codes then say nothing.
	Cause error
	// GraceEnd is when the grace ran out, or will.
	GraceEnd time.Time
}

// Supervise waits until all the processes have exited, one has failed or ctx
// ends. Then it ends those that still run, with their trees, as End does.
// If that is for a time limit, overdue is called first, unless it is nil.
func Supervise(ctx, hurry context.Context, grace time.Duration, overdue func(), processes ...*Process) Ending {
	exits := make(chan int, len(processes))
	running := map[int]*Process{}
	for i, p := range processes {
		running[i] = p
		go func() {
			p.Wait()
			exits <- i
		}()
	}
	var ending Ending
	for len(running) > 0 && ctx.Err() == nil {
		select {
		case i := <-exits:
			delete(running, i)
			if !processes[i].exit.Success() {
				ending.Failed = append(ending.Failed, i)
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, afterFailure)
				defer cancel()
			}
		case <-ctx.Done():
		}
	}
	if len(running) > 0 && len(ending.Failed) == 0 {
		ending.Cause = context.Cause(ctx)
	}
	if _, timedOut := errors.AsType[TimeLimit](ending.Cause); timedOut && overdue != nil {
		overdue()
	}
	ending.GraceEnd = time.Now().Add(grace)
	var ends sync.WaitGroup
	for _, p := range running {
		ends.Go(func() { p.End(hurry, grace) })
	}
	ends.Wait()
	return ending
}
