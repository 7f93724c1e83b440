package engine

import (
	"context"
	"slices"
	"time"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/report/history"
	"ctestrun/internal/report/record"
)

// historyPatience is how long a run waits for others to finish with the history file.
const historyPatience = 30 * time.Second

// bare reports whether a suite's folder is no build tree and will not become
// one. It is most likely the wrong folder, and nothing is left in it unasked.
func (c *call) bare(suite *config.Suite) bool {
	return !ctest.HasTests(suite.TestDir) && len(suite.Commands) == 0 && (c.SkipSteps || len(sharedNeeds(suite)) == 0)
}

// treeJournal is the record of this run in one tree.
type treeJournal struct {
	*record.Journal
	store  record.Store
	logged []string // the failures in ctest's own log, before this run replaces it
}

// openJournals starts the record of this run in each tree that can be written.
func (r *run) openJournals() {
	var dirs []string
	for i := range r.Suites {
		suite := &r.Suites[i]
		if r.bare(suite) || slices.Contains(dirs, suite.TestDir) {
			continue
		}
		dirs = append(dirs, suite.TestDir)
		store := record.StoreOf(suite.TestDir)
		if killed := store.Unfinished(); killed != nil {
			_ = store.Add(r.Stop, killed, record.Scope{}, nil) // if the tree cannot be written, its journal stays
		}
		if journal, err := record.Create(store.Journal()); err == nil {
			r.journals = append(r.journals, treeJournal{journal, store, ctest.LastFailed(suite.TestDir)})
		}
	}
}

// updateBacklogs comes before the journal's end, since a journal without one is taken in by the next run.
func (r *run) updateBacklogs() {
	ctx, release := context.WithTimeout(r.wrapUp, historyPatience)
	defer release()
	ended := r.record
	ended.Unfinished = false
	for _, journal := range r.journals {
		if err := journal.store.Add(ctx, &ended, r.scope, journal.logged); err != nil {
			r.notice("the list of failures, which --rerun-failed reads, was not updated: " + err.Error())
		}
	}
}

func (r *run) closeJournals() {
	journals := r.journals
	r.journals = nil
	for _, journal := range journals {
		if err := journal.Finish(&r.record); err != nil {
			r.notice("the record of this run is incomplete: " + err.Error())
		}
	}
}

// loadHistory reads a suite's history, unless an earlier suite shares it.
func (r *run) loadHistory(suite *config.Suite) *history.History {
	path := HistoryPath(suite.TestDir, r.History)
	if r.histories[path] == nil {
		var warning string
		r.histories[path], warning = history.Load(path)
		r.notice(warning)
	}
	return r.histories[path]
}

// learn adds the run to the history. A failure to do so never fails the run.
func (r *run) learn() (starved []history.Starvation, warnings []string) {
	if r.Wrapped {
		return nil, nil // it says nothing of how the tests fare by themselves
	}
	ctx, release := context.WithTimeout(r.wrapUp, historyPatience)
	defer release()
	for path, past := range r.histories {
		part := r.record.Only(func(name string) bool {
			return slices.ContainsFunc(r.Suites, func(suite config.Suite) bool {
				return suite.Name == name && HistoryPath(suite.TestDir, r.History) == path
			})
		})
		starved = append(starved, past.Starved(part, cores())...)
		// Shards are cut from a named history, so one that changed it would change the others' plan.
		if len(part.Tests) == 0 || r.History != "" && r.Shard.Count > 0 {
			continue
		}
		warning, err := history.Update(ctx, path, part)
		// A tree that took no journal is read-only, which is no news.
		if err != nil && (r.History != "" || len(r.journals) > 0) {
			warning = "the history was not updated: " + err.Error()
		}
		warnings = append(warnings, warning)
	}
	return starved, warnings
}
