package slurm

import (
	"context"
	"regexp"
	"strconv"
	"time"
)

const (
	// promptly is how long Slurm gets to answer while the time until its KILL is running.
	promptly = 2 * time.Second
	// leastKillWait is what slurmd waits whatever its configuration says.
	leastKillWait = 5 * time.Second
	// lastMoments are kept for ending the cleanups and writing the reports.
	lastMoments = 2 * time.Second
)

// BeforeKill returns a context that ends with hurry or, if the job is over once
// stop has ended, shortly before Slurm kills what is left of it.
func (j *Job) BeforeKill(stop, hurry context.Context) (context.Context, context.CancelFunc) {
	ctx, end := context.WithCancelCause(hurry)
	unwatch := context.AfterFunc(stop, func() {
		stopped := time.Now()
		if j.isOver(ctx) {
			time.AfterFunc(time.Until(stopped.Add(j.killWait(ctx)-lastMoments)), func() { end(context.Cause(stop)) })
		}
	})
	return ctx, func() { unwatch(); end(nil) }
}

// isOver tells the end of the job from a signal to one of its steps. Without a prompt answer it is not over.
func (j *Job) isOver(ctx context.Context) bool {
	ctx, release := context.WithTimeout(ctx, promptly)
	defer release()
	state, err := j.state(ctx)
	if err != nil {
		state, err = j.state(ctx) // the signal may have reached squeue too
	}
	return err == nil && !state.running
}

// killWait is the time from Slurm's TERM to its KILL.
func (j *Job) killWait(ctx context.Context) time.Duration {
	ctx, release := context.WithTimeout(ctx, promptly)
	defer release()
	config, _ := j.ask(ctx, "scontrol", "show", "config")
	seconds := 0
	if match := regexp.MustCompile(`(?m)^KillWait\s*= (\d+)`).FindStringSubmatch(config); match != nil {
		seconds, _ = strconv.Atoi(match[1])
	}
	return max(time.Duration(seconds)*time.Second, leastKillWait)
}
