package steps

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

// Series runs a step of ctestrun's own, whose work chooses each command when the one before has ended.
// One series at a time works in a dir. The caller reports the step as finished.
func Series(ctx context.Context, o Options, label, dir string, work func(run func(argv []string) error) error) *result.Step {
	r, t, step := &graphRun{Options: o}, &task{step: label, label: label, id: digest(label, dir)}, &result.Step{Name: label}
	r.stateless = func() bool { return makeStateDir(o.StateDir) != nil }
	err := context.Cause(ctx)
	if err == nil {
		step.Start = time.Now()
		r.emit(result.Event{Kind: result.StepStarted, Text: label})
		err = r.series(ctx, t, dir, step, work)
		step.Duration = time.Since(step.Start)
	}
	switch {
	case err == nil:
	case step.Start.IsZero():
		step.Status, step.Message = result.NotStarted, err.Error()
	case ctx.Err() != nil:
		step.Status, step.Message = result.CutOff, context.Cause(ctx).Error()
	case !errors.Is(err, errCommand):
		step.Status, step.Message = result.Error, err.Error()
	}
	return step
}

// errCommand is the failure of a command, which the step describes.
var errCommand = errors.New("the command did not succeed")

func (r *graphRun) series(ctx context.Context, t *task, dir string, step *result.Step, work func(run func(argv []string) error) error) error {
	unlock, err := r.awaitLock(ctx, t, filepath.Join(dir, "ctestrun-build"))
	if err != nil {
		return err
	}
	defer unlock()
	output, err := r.follow(t)
	if err != nil {
		return err
	}
	defer output.finish(step)
	err = work(func(argv []string) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		process, err := r.Keeper.Start(proc.Spec{Argv: argv, Dir: dir, Env: append(slices.Clip(r.Env), "PWD="+dir), Stdout: output.pipe, Stderr: output.pipe})
		if err != nil {
			return err
		}
		if r.supervise(ctx, t, process, step); step.Status != result.Passed {
			return errCommand
		}
		return nil
	})
	if err == nil {
		step.Status, step.Message = result.Passed, ""
	}
	return err
}
