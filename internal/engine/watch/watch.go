// Package watch tells when the files of a project have been edited, and leaves aside what its build and its tests write.
package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"ctestrun/internal/result/fault"
	"ctestrun/internal/result/phrase"
)

// echoTime is how long after a round's end its own writes may still arrive, as through tee.
const echoTime = time.Second

// Watcher follows rounds of building and testing. A round is a call of Begin, of Built after each build, and of End.
type Watcher struct {
	wake, edited chan struct{}
	stop         func()

	mu    sync.Mutex
	index *index
	judge *judge
	scope Scope
	since time.Time // when the phase began
	// cancel ends the round, and outdated says that it has been called.
	cancel   func()
	outdated bool
	// broke says that the last round came to no verdict, so that any save is worth another try.
	broke bool
	// edits are what the next round is for, the first of which was seen at firstEdit.
	edits     map[string]bool
	firstEdit time.Time
	// overtaken are the sources that changed during a build. What was compiled from their old text may be newer than they are.
	overtaken map[string]bool
}

// New returns a Watcher that has nothing to watch yet. note is for what the user should know, and must not call it back.
func New(note func(text string)) *Watcher {
	w := &Watcher{
		wake: make(chan struct{}, 1), edited: make(chan struct{}, 1),
		judge: newJudge(), edits: map[string]bool{}, overtaken: map[string]bool{},
	}
	w.index = newIndex(w.wake, note)
	ctx, cancel := context.WithCancel(context.Background())
	var working sync.WaitGroup
	working.Go(func() { w.work(ctx) })
	w.stop = func() { cancel(); working.Wait() }
	return w
}

// Close gives back all that the Watcher holds.
func (w *Watcher) Close() {
	w.stop()
	w.renewOvertaken()
	w.index.close()
}

func (w *Watcher) work(ctx context.Context) {
	for ctx.Err() == nil {
		w.mu.Lock()
		w.index.gather(false)
		w.weigh(w.index.settle(false))
		w.index.readSome()
		if len(w.edits) > 0 && (len(w.index.suspects) == 0 || time.Since(w.firstEdit) > restless) {
			offer(w.edited, struct{}{})
		}
		pause := w.index.pause()
		w.mu.Unlock()
		select {
		case <-w.wake:
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (w *Watcher) weigh(changes []change) {
	for _, c := range changes {
		switch phase := w.judge.phase; {
		case phase == waiting:
			echo := time.Since(w.since) < echoTime
			if (!c.same || w.broke && w.judge.isBuiltFrom(c.path)) && w.judge.isEdit(c, echo) {
				w.noteEdits(c.path)
			}
		case !c.same && w.judge.cancels(c):
			w.noteEdits(c.path)
			w.outdated = true
			w.cancel()
			if phase == building {
				w.overtaken[c.path] = true
			}
		}
	}
}

func (w *Watcher) noteEdits(paths ...string) {
	if len(w.edits) == 0 {
		w.firstEdit = time.Now()
	}
	for _, path := range paths {
		w.edits[path] = true
	}
}

// catchUp weighs all that has happened so far, within the scope, as part of the present phase.
func (w *Watcher) catchUp(scope *Scope) {
	w.index.gather(true)
	if !scope.equal(&w.scope) {
		w.scope, w.judge.area = *scope, newArea(scope)
		if w.judge.phase == waiting {
			w.since = time.Time{} // the round that is about to begin will see the new files as they are
		}
		w.index.cover(w.judge.area, w.since)
	}
	for w.weigh(w.index.settle(true)); len(w.index.suspects) > 0; w.weigh(w.index.settle(true)) {
		time.Sleep(settling / 5)
	}
}

func (w *Watcher) enter(p phase) {
	w.judge.enter(p)
	w.since = time.Now()
	offer(w.wake, struct{}{})
}

func (w *Watcher) renewOvertaken() {
	for path := range w.overtaken {
		w.index.renew(path)
	}
	clear(w.overtaken)
}

// Begin starts a round, and returns the files that have been edited for it. An edit that outdates it calls cancel.
func (w *Watcher) Begin(scope Scope, cancel func()) (edited []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.catchUp(&scope)
	w.renewOvertaken()
	edited = slices.Sorted(maps.Keys(w.edits))
	clear(w.edits)
	w.cancel, w.outdated = cancel, false
	w.enter(building)
	return edited
}

// Built reports whether to build again, since a file has changed that the build may have read. Otherwise the tests are next.
// An error means that the build cannot be known to be of the sources as they are.
func (w *Watcher) Built(scope Scope) (again bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.catchUp(&scope); w.outdated {
		return false, nil
	}
	doubtful, unsteady := w.review()
	if len(doubtful) > 0 {
		w.renewOvertaken()
		w.enter(building)
		return true, nil
	}
	if w.enter(running); len(unsteady) > 0 {
		err = fault.Broken(fmt.Errorf("the source %s changes during every build", phrase.SomeOf(unsteady, 3)),
			"if the build writes it, name it as an OUTPUT or among the BYPRODUCTS of its command. If you do, save it once more")
	}
	return false, err
}

// review is the judge's. Of the files that it has given up on, it returns those that are listed as sources.
func (w *Watcher) review() (doubtful, unsteady []string) {
	doubtful, givenUp := w.judge.review()
	for _, path := range doubtful {
		if w.judge.phase == building && w.judge.isBuiltFrom(path) && !w.judge.habits[habitKey{path, building}].created {
			w.overtaken[path] = true
		}
	}
	for _, path := range givenUp {
		if w.judge.sources[path] {
			unsteady = append(unsteady, path)
		} else {
			w.index.note(path + " changes in every round, so it is taken for an output. If you edit it, save it once more")
		}
	}
	return doubtful, unsteady
}

// CatchUp returns once any edit up to now has cancelled the round.
func (w *Watcher) CatchUp() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.catchUp(&w.scope)
}

// End ends a round, with what that has taught about the scope. It reports whether the next one is due already.
func (w *Watcher) End(scope Scope, broke bool) (due bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.catchUp(&scope); !w.outdated {
		doubtful, _ := w.review()
		w.noteEdits(doubtful...)
	}
	w.broke = broke
	w.enter(waiting)
	return len(w.edits) > 0
}

// Wait returns when there are edits and they have come to rest, or with the cause of the context's end.
func (w *Watcher) Wait(ctx context.Context) error {
	for due := false; !due && ctx.Err() == nil; {
		select {
		case <-w.edited:
			w.mu.Lock()
			due = len(w.edits) > 0 // the signal may be left over from the round before
			w.mu.Unlock()
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
