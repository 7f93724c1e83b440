package steps

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"ctestrun/internal/disk/atomicfile"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

// do runs or skips a step, and reports how it ended.
func (r *graphRun) do(ctx context.Context, t *task, needs outcome) outcome {
	if t.onlyGathers() {
		return needs
	}
	step := &result.Step{Name: t.label}
	var done record
	switch {
	case ctx.Err() != nil:
		step.Status, step.Message = result.NotStarted, context.Cause(ctx).Error()
	case needs.failed != "":
		step.Status, step.Message = result.NotStarted, "step "+needs.failed+" did not succeed"
	default:
		var err error
		if done, err = r.update(ctx, t, needs, step); err != nil {
			step.Status, step.Message = result.Error, err.Error()
			if ctx.Err() != nil {
				step.Status = result.NotStarted
			}
		}
	}
	r.emit(result.Event{Kind: result.StepFinished, Step: step})
	if step.Status.OK() {
		return needs.with(t, done)
	}
	if needs.failed == "" {
		needs.failed = t.label
	}
	return needs
}

// update brings a step up to date and fills in step. An error means that it could not run.
func (r *graphRun) update(ctx context.Context, t *task, needs outcome, step *result.Step) (record, error) {
	path := stampPath(r.StateDir, t)
	var old stamp
	upToDate := func() bool {
		old = readStamp(path)
		step.Message = r.reasonToRun(ctx, t, needs, old.Runs[t.id])
		if step.Message == "" {
			step.Status, step.Message = result.Skipped, "up to date: command, environment, inputs and outputs are unchanged"
		}
		return step.Status == result.Skipped
	}
	// No lock is needed to find a step done: whoever runs it takes its record away first.
	if t.skippable() && upToDate() {
		return old.Runs[t.id], nil
	}
	keep := !r.stateless()
	if keep {
		unlock, err := r.lock(ctx, t, path)
		if err != nil {
			return record{}, err
		}
		defer unlock()
		if upToDate() { // another run has just done it
			return old.Runs[t.id], nil
		}
		if err := old.forget(path, t, r.graph); err != nil {
			return record{}, err
		}
	}

	before, doubt := r.inputs(ctx, t)
	values, err := r.execute(ctx, t, needs, step)
	done := record{conditions: r.conditions(t, needs), Token: rand.Text(), Values: values}
	if err != nil || step.Status != result.Passed || !keep || !t.skippable() && len(values) == 0 {
		return done, err
	}
	if doubt == nil {
		done.Read, done.Left, doubt = r.filesOfRun(ctx, t, before)
	}
	if doubt != nil {
		done.Doubt = doubt.Error()
	}
	old.Runs[t.id] = done
	if err := old.write(path); err != nil {
		r.notice("step %s will run again next time: %v", t.label, err)
	}
	return done, nil
}

// lock keeps two runs from doing one step on top of each other.
func (r *graphRun) lock(ctx context.Context, t *task, stampPath string) (unlock func(), err error) {
	// An earlier step may have removed the build tree, and the folder with it.
	if err := makeStateDir(r.StateDir); err != nil {
		return nil, err
	}
	unlockStamp, err := r.awaitLock(ctx, t, stampPath)
	if err != nil || len(t.outputs) == 0 {
		return unlockStamp, err
	}
	// Another build tree has its own stamps, and would take our output for its own.
	key := []string{strconv.Itoa(os.Getuid()), t.step}
	for _, output := range t.outputs {
		key = append(key, realPath(r.path(output)))
	}
	unlockOutputs, err := r.awaitLock(ctx, t, filepath.Join(os.TempDir(), "ctestrun-outputs-"+digest(key...)))
	if err != nil {
		unlockStamp()
		return nil, err
	}
	return func() { unlockOutputs(); unlockStamp() }, nil
}

// awaitLock takes a lock, and explains a long wait.
func (r *graphRun) awaitLock(ctx context.Context, t *task, path string) (unlock func(), err error) {
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	unlock, err = atomicfile.Lock(brief, path)
	if err == nil || brief.Err() == nil || ctx.Err() != nil {
		return unlock, err
	}
	r.notice("step %s waits for another run of it to finish", t.label)
	return atomicfile.Lock(ctx, path)
}

// execute runs the command, and returns the values that it wrote.
func (r *graphRun) execute(ctx context.Context, t *task, needs outcome, step *result.Step) (map[string][]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	step.Start = time.Now()
	defer func() { step.Duration = time.Since(step.Start) }()
	r.emit(result.Event{Kind: result.StepStarted, Text: t.label})

	folder, err := r.scratch()
	if err != nil {
		return nil, err
	}
	for _, path := range t.clean {
		if err := Empty(r.path(path), r.allRoots()); err != nil {
			return nil, err
		}
	}
	if t.argv == nil {
		step.Status = result.Passed
		return nil, nil
	}
	valuesFile := filepath.Join(folder.Path, strconv.Itoa(t.index))
	spec := proc.Spec{Dir: r.path(t.dir)}
	for _, word := range t.argv {
		spec.Argv = append(spec.Argv, r.bind(word))
	}
	base := slices.Concat(r.Env, []string{"PWD=" + spec.Dir}, needs.env())
	spec.Env = base
	for _, entry := range t.env {
		spec.Env = append(spec.Env, bindVariables(r.bind(entry), base))
	}
	spec.Env = append(spec.Env, "CTESTRUN_OUTPUT="+valuesFile)

	output, err := r.follow(t)
	if err != nil {
		return nil, err
	}
	defer output.finish(step)
	spec.Stdout, spec.Stderr = output.pipe, output.pipe
	process, err := r.Keeper.Start(spec)
	if err != nil {
		return nil, err
	}
	r.supervise(ctx, t, process, step)
	if step.Status != result.Passed {
		return nil, nil
	}
	values, err := readValues(valuesFile)
	if missing := r.missingOutput(ctx, t); err == nil && missing != "" {
		err = errors.New("the command succeeded but did not make its output " + missing)
	}
	if err != nil {
		step.Status, step.Message = result.Failed, err.Error()
	}
	return values, nil
}

// supervise waits for the command. One that we had to stop has not succeeded, whatever its exit code.
func (r *graphRun) supervise(ctx context.Context, t *task, process *proc.Process, step *result.Step) {
	ctx, cancel := proc.WithTimeLimit(ctx, t.timeout)
	defer cancel()
	switch ending := proc.Supervise(ctx, r.Hurry, r.Grace, nil, process); {
	case errors.Is(ending.Cause, proc.TimeLimit(t.timeout)):
		step.Status, step.Kind, step.Message = result.Failed, result.KindTimeout, ending.Cause.Error()
	case ending.Cause != nil:
		step.Status, step.Message = result.CutOff, ending.Cause.Error()
	case len(ending.Failed) > 0:
		step.Status, step.Message = result.Failed, process.Wait().String()
	default:
		step.Status = result.Passed
	}
}
