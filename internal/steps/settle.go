package steps

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"ctestrun/internal/atomicfile"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

// settle runs or skips a step, and reports how it ended.
func (r *runner) settle(ctx context.Context, n *node, needs outcome) outcome {
	if n.onlyGathers() {
		return needs
	}
	step := &result.Step{Name: n.label}
	var done record
	switch {
	case ctx.Err() != nil:
		step.Status, step.Message = result.NotStarted, context.Cause(ctx).Error()
	case needs.failed != "":
		step.Status, step.Message = result.NotStarted, "step "+needs.failed+" did not succeed"
	default:
		var err error
		if done, err = r.update(ctx, n, needs, step); err != nil {
			step.Status, step.Message = result.Error, err.Error()
			if ctx.Err() != nil {
				step.Status = result.NotStarted
			}
		}
	}
	r.emit(result.Event{Kind: result.StepFinished, Step: step})
	if step.Status.OK() {
		return needs.with(n, done)
	}
	if needs.failed == "" {
		needs.failed = n.label
	}
	return needs
}

// update brings a step up to date and fills in step. An error means that it could not run.
func (r *runner) update(ctx context.Context, n *node, needs outcome, step *result.Step) (record, error) {
	path := stampPath(r.StateDir, n)
	var old stamp
	upToDate := func() bool {
		old = readStamp(path)
		step.Message = r.reasonToRun(ctx, n, needs, old.Runs[n.id])
		if step.Message == "" {
			step.Status, step.Message = result.Skipped, "up to date: command, environment, inputs and outputs are unchanged"
		}
		return step.Status == result.Skipped
	}
	// No lock is needed to find a step done: whoever runs it takes its record away first.
	if n.skippable() && upToDate() {
		return old.Runs[n.id], nil
	}
	keep := !r.stateless()
	if keep {
		unlock, err := r.lock(ctx, n, path)
		if err != nil {
			return record{}, err
		}
		defer unlock()
		if upToDate() { // another run has just done it
			return old.Runs[n.id], nil
		}
		if err := old.forget(path, n, r.graph); err != nil {
			return record{}, err
		}
	}

	before, doubt := r.inputs(ctx, n)
	values, err := r.execute(ctx, n, needs, step)
	done := record{conditions: r.conditions(n, needs), Token: rand.Text(), Values: values}
	if err != nil || step.Status != result.Passed || !keep || !n.skippable() && len(values) == 0 {
		return done, err
	}
	if doubt == nil {
		done.Read, done.Left, doubt = r.filesOfRun(ctx, n, before)
	}
	if doubt != nil {
		done.Doubt = doubt.Error()
	}
	old.Runs[n.id] = done
	if err := old.write(path); err != nil {
		r.emit(result.Event{Kind: result.Notice, Text: fmt.Sprintf("step %s will run again next time: %v", n.label, err)})
	}
	return done, nil
}

// lock keeps two runs from doing one step on top of each other.
func (r *runner) lock(ctx context.Context, n *node, stampPath string) (unlock func(), err error) {
	// An earlier step may have removed the build tree, and the folder with it.
	if err := makeStateDir(r.StateDir); err != nil {
		return nil, err
	}
	unlockStamp, err := r.await(ctx, n, atomicfile.LockOn, stampPath+".lock")
	if err != nil || len(n.outputs) == 0 {
		return unlockStamp, err
	}
	// Another build tree has its own stamps, and would take our output for its own.
	key := []string{strconv.Itoa(os.Getuid()), n.step}
	for _, output := range n.outputs {
		key = append(key, realPath(r.path(output)))
	}
	unlockOutputs, err := r.await(ctx, n, atomicfile.Lock, filepath.Join(os.TempDir(), "ctestrun-outputs-"+digest(key...)))
	if err != nil {
		unlockStamp()
		return nil, err
	}
	return func() { unlockOutputs(); unlockStamp() }, nil
}

// await takes a lock, and explains a long wait.
func (r *runner) await(ctx context.Context, n *node, lock func(context.Context, string) (func(), error), path string) (unlock func(), err error) {
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	unlock, err = lock(brief, path)
	if err == nil || brief.Err() == nil || ctx.Err() != nil {
		return unlock, err
	}
	r.emit(result.Event{Kind: result.Notice, Text: "step " + n.label + " waits for another run of it to finish"})
	return lock(ctx, path)
}

// execute runs the command, and returns the values that it wrote.
func (r *runner) execute(ctx context.Context, n *node, needs outcome, step *result.Step) (map[string][]byte, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	step.Start = time.Now()
	defer func() { step.Duration = time.Since(step.Start) }()
	r.emit(result.Event{Kind: result.StepStarted, Text: n.label})

	folder, err := r.scratch()
	if err != nil {
		return nil, err
	}
	for _, path := range n.clean {
		if err := Empty(r.path(path), r.allRoots()); err != nil {
			return nil, err
		}
	}
	if n.argv == nil {
		step.Status = result.Passed
		return nil, nil
	}
	valuesFile := filepath.Join(folder.Path, strconv.Itoa(n.index))
	spec := proc.Spec{Dir: r.path(n.dir)}
	for _, word := range n.argv {
		spec.Argv = append(spec.Argv, r.bind(word))
	}
	base := slices.Concat(r.Env, []string{"PWD=" + spec.Dir}, needs.env())
	spec.Env = base
	for _, entry := range n.env {
		spec.Env = append(spec.Env, bindVariables(r.bind(entry), base))
	}
	spec.Env = append(spec.Env, "CTESTRUN_OUTPUT="+valuesFile)

	output, err := r.follow(n)
	if err != nil {
		return nil, err
	}
	defer output.finish(step)
	spec.Stdout, spec.Stderr = output.pipe, output.pipe
	process, err := r.Keeper.Start(spec)
	if err != nil {
		return nil, err
	}
	r.supervise(ctx, n, process, step)
	if step.Status != result.Passed {
		return nil, nil
	}
	values, err := readValues(valuesFile)
	if missing := r.missingOutput(ctx, n); err == nil && missing != "" {
		err = errors.New("the command succeeded but did not make its output " + missing)
	}
	if err != nil {
		step.Status, step.Message = result.Failed, err.Error()
	}
	return values, nil
}

// supervise waits for the command. One that we had to stop has not succeeded, whatever its exit code.
func (r *runner) supervise(ctx context.Context, n *node, process *proc.Process, step *result.Step) {
	var limit <-chan time.Time
	if n.timeout > 0 {
		limit = time.After(n.timeout)
	}
	select {
	case <-process.Done():
		step.Status = result.Passed
		if exit := process.Wait(); !exit.Success() {
			step.Status, step.Message = result.Failed, exit.String()
		}
	case <-limit:
		step.Status, step.Kind, step.Message = result.Failed, result.KindTimeout, "timed out after "+n.timeout.String()
		process.End(r.Hurry, r.Grace)
	case <-ctx.Done():
		step.Status, step.Message = result.CutOff, context.Cause(ctx).Error()
		process.End(r.Hurry, r.Grace)
	}
}
