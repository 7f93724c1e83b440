package engine

import (
	"context"
	"errors"
	"slices"

	"ctestrun/internal/config"
	"ctestrun/internal/engine/build"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/engine/watch"
	"ctestrun/internal/result"
)

// Rounds is what Watch asks of its caller.
type Rounds struct {
	// Load reads the settings anew.
	Load func() (*config.Settings, error)
	// Run is to call Run on the engine that it gets, whose Stop also ends at an edit.
	Run func(Engine, *config.Settings) error
	// Changed begins each round but the first, Failed tells why one ran nothing, and Waiting ends it unless the next is due.
	Changed func(files []string)
	Failed  func(error)
	Waiting func(folders []string)
	// Note may be called at any time, from any goroutine.
	Note func(text string)
}

// watching is what the rounds of one Watch share.
type watching struct {
	*watch.Watcher
	project project
	// trees are those of the last build.
	trees []*build.Tree
	// broke says that the round has come to no verdict on the tests.
	broke bool
}

// Watch runs the tests, and again after each edit, until Stop ends. It returns the cause of that, or what kept it from starting.
func (e Engine) Watch(settings *config.Settings, rounds Rounds) error {
	w := &watching{project: project{settings: settings}}
	if err := w.project.readTrees(); err != nil {
		return err
	}
	w.Watcher = watch.New(rounds.Note)
	defer w.Close()
	for first := true; ; first = false {
		if err := w.round(e, rounds); err != nil && e.Stop.Err() == nil {
			if first && isUsage(err) {
				return err
			}
			rounds.Failed(err)
		}
		if due := w.End(w.project.scope(), w.broke); !due && e.Stop.Err() == nil {
			rounds.Waiting(w.project.folders())
		}
		if err := w.Wait(e.Stop); err != nil {
			return err
		}
	}
}

func (w *watching) round(e Engine, rounds Rounds) error {
	stop, cancel := context.WithCancelCause(e.Stop)
	defer cancel(nil)
	e.Stop, e.watching, w.broke = stop, w, true
	edited := w.Begin(w.project.scope(), func() { cancel(result.Stop{Outdated: true}) })
	if len(edited) > 0 {
		rounds.Changed(edited)
	}
	// The settings are read once they are watched, so that no edit falls between.
	settings, err := rounds.Load()
	if err != nil {
		return err
	}
	w.project.settings = settings
	if slices.ContainsFunc(edited, w.project.mayHoldSettings) {
		w.trees = nil // other tests may be selected now
	}
	return rounds.Run(e, settings)
}

// Outdated reports whether an edit has cancelled the round of Watch that this engine serves.
func (e Engine) Outdated() bool {
	stop, _ := errors.AsType[result.Stop](context.Cause(e.Stop))
	return stop.Outdated
}

// build serves --build. Under Watch it builds until no file changes meanwhile, and only the last build is on record.
func (r *run) build(choosers []chooser, done steps.Results) {
	w := r.watching
	for attempt := 0; ; attempt++ {
		b := r.builder()
		var finished []result.Event
		if w != nil {
			b.earlier, b.emit = w.trees, func(e result.Event) {
				if e.Kind == result.StepFinished {
					finished = append(finished, e)
				} else if e.Kind != result.StepStarted || attempt == 0 {
					r.emit(e)
				}
			}
		}
		for i := range choosers {
			choosers[i].built = built{}
			b.prepare(&choosers[i], done)
		}
		if w == nil {
			return
		}
		_ = w.project.readTrees() // the build has said what is wrong
		w.trees = b.trees
		again, err := w.Built(w.project.scope())
		if again && r.Stop.Err() == nil {
			continue
		}
		for _, e := range finished {
			r.emit(e)
		}
		r.fail(r.Stop, err)
		return
	}
}

// noteLateEdit keeps a round whose tests have all run from passing, if an edit came before its end.
func (r *run) noteLateEdit() {
	if r.watching != nil {
		if r.watching.CatchUp(); r.Outdated() {
			r.runner.NoteStop(r.Stop)
		}
	}
}

func (w *watching) learn(r *run) {
	if w != nil {
		w.broke = r.record.Verdict().Exit == result.ExitBroken
		w.project.learn(r.caching.uses, !w.broke && r.record.Stop == result.Stop{})
	}
}
