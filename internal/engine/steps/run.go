package steps

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"ctestrun/internal/disk/fingerprint"
	"ctestrun/internal/disk/scratch"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

// Options are the surroundings in which a graph runs.
type Options struct {
	Keeper   *proc.Keeper
	Parallel int
	// A step that is stopped has Grace to exit, or less if Hurry ends. Hurry may be nil.
	Grace time.Duration
	Hurry context.Context
	// Env is the environment that every step starts from. Nil inherits ours.
	Env []string
	// Self is the path of ctestrun, the value of {ctestrun}.
	Self string
	// Root is the absolute folder at which relative paths start, the value of {root}.
	Root string
	// Roots are the build trees. A step may clean folders below them or below Root.
	Roots []string
	// StateDir holds stamps, locks and logs.
	StateDir string
	// Emit is called from several goroutines, but not after Run has returned.
	Emit func(result.Event)
}

func (o *Options) bind(text string) string { return bind(text, o.Self, o.Root) }

func (o *Options) path(path string) string {
	path = o.bind(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(o.Root, path)
}

func (o *Options) allRoots() []string { return append([]string{o.Root}, o.Roots...) }

// outcome is what a task leaves for those that need it.
type outcome struct {
	// failed is the label of the step, this one or one before it, that did not succeed.
	failed string
	// token changes whenever the step runs, so that its dependents run too.
	token string
	vars  map[string]variable
}

// variable is a value that a step wrote. Of two with one name, the later step's counts.
type variable struct {
	value string
	index int
}

// merge combines the outcomes of several needs.
func merge(needs []*task, outcomes []outcome) outcome {
	merged := outcome{vars: map[string]variable{}}
	var tokens []string
	for _, need := range needs {
		from := outcomes[need.index]
		if merged.failed == "" {
			merged.failed = from.failed
		}
		tokens = append(tokens, from.token)
		for name, v := range from.vars {
			if v.index >= merged.vars[name].index {
				merged.vars[name] = v
			}
		}
	}
	merged.token = digest(tokens...)
	return merged
}

// with adds what a successful step left.
func (o outcome) with(t *task, done record) outcome {
	o.token = done.Token
	for name, value := range done.Values {
		o.vars[name] = variable{string(value), t.index}
	}
	return o
}

func (o outcome) env() []string {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(o.vars)) {
		env = append(env, name+"="+o.vars[name].value)
	}
	return env
}

// Results says how the steps of a graph ended. In the zero value nothing has failed.
type Results struct {
	graph    *Graph
	outcomes []outcome
}

// For returns the variables that the steps and all they need have written, or
// names one that did not succeed. The requests are among those given to Resolve.
func (r Results) For(needs []Request) (env []string, failed string) {
	if r.graph == nil {
		return nil, ""
	}
	var tasks []*task
	for _, need := range needs {
		t, ok := r.graph.visited[keyOf(need.Step, need.Params)]
		if !ok {
			return nil, need.Step
		}
		tasks = append(tasks, t)
	}
	merged := merge(tasks, r.outcomes)
	return merged.env(), merged.failed
}

// Recall stands in for Run when steps are skipped. It gives the variables that each wrote when it last succeeded.
func (g *Graph) Recall(o Options) Results {
	outcomes := make([]outcome, len(g.tasks))
	for i, t := range g.tasks {
		outcomes[i] = merge(t.needs, outcomes).with(t, readStamp(stampPath(o.StateDir, t)).Runs[t.id])
	}
	return Results{g, outcomes}
}

// graphRun holds what the steps of one run share.
type graphRun struct {
	Options
	graph  *Graph
	prints *fingerprint.Cache
	// ownEnv is the part of Env that was not merely inherited.
	ownEnv []string
	// ownFolders are passed over in inputs and outputs.
	ownFolders func() []string
	// scratch is made when the first command is about to start.
	scratch func() (*scratch.Dir, error)
	// stateless reports whether StateDir cannot be written, so that nothing can be kept.
	stateless func() bool
}

// Run runs every step as soon as those that it needs have succeeded, and
// reports each that has a command as finished. When ctx ends, running steps
// are ended and the others do not start. Daemons that a step started live on.
func (g *Graph) Run(ctx context.Context, o Options) Results {
	if o.Hurry == nil {
		o.Hurry = context.WithoutCancel(ctx)
	}
	inherited := os.Environ()
	if o.Env == nil {
		o.Env = inherited
	}
	r := &graphRun{Options: o, graph: g, prints: fingerprint.Open(filepath.Join(o.StateDir, "digests.json"))}
	r.ownEnv = slices.DeleteFunc(slices.Clone(o.Env), func(entry string) bool { return slices.Contains(inherited, entry) })
	slices.Sort(r.ownEnv)
	r.stateless = sync.OnceValue(r.probeState)
	r.ownFolders = sync.OnceValue(r.findOwnFolders)
	var made *scratch.Dir
	r.scratch = sync.OnceValues(func() (_ *scratch.Dir, err error) {
		made, err = scratch.New("")
		return made, err
	})
	outcomes := r.walk(ctx)
	_ = r.prints.Save() // or else large files are read again next time
	if made != nil {
		made.Remove()
	}
	return Results{g, outcomes}
}

func (r *graphRun) probeState() (stateless bool) {
	err := makeStateDir(r.StateDir)
	if err == nil {
		var probe *os.File
		if probe, err = os.CreateTemp(r.StateDir, "probe"); err == nil {
			err = errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
	}
	if err != nil {
		r.notice("steps will run again next time: %v", err)
	}
	return err != nil
}

func (r *graphRun) notice(format string, args ...any) {
	r.emit(result.Event{Kind: result.Notice, Text: fmt.Sprintf(format, args...)})
}

func (r *graphRun) emit(e result.Event) {
	e.Time = time.Now()
	r.Emit(e)
}

// walk does each task once those that it needs are done, up to Parallel at a time.
func (r *graphRun) walk(ctx context.Context) []outcome {
	all := r.graph.tasks
	outcomes := make([]outcome, len(all))
	waiting := make([]int, len(all))
	dependents := make([][]*task, len(all))
	var ready []*task
	for _, t := range all {
		waiting[t.index] = len(t.needs)
		for _, need := range t.needs {
			dependents[need.index] = append(dependents[need.index], t)
		}
		if len(t.needs) == 0 {
			ready = append(ready, t)
		}
	}
	done := make(chan *task)
	for running := 0; running+len(ready) > 0; running-- {
		for ; running < max(1, r.Parallel) && len(ready) > 0; running, ready = running+1, ready[1:] {
			t := ready[0]
			go func() {
				outcomes[t.index] = r.do(ctx, t, merge(t.needs, outcomes))
				done <- t
			}()
		}
		for _, next := range dependents[(<-done).index] {
			if waiting[next.index]--; waiting[next.index] == 0 {
				ready = append(ready, next)
			}
		}
	}
	return outcomes
}
