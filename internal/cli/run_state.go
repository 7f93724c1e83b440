package cli

import (
	"context"
	"slices"
	"sync"
	"time"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/history"
	"ctestrun/internal/record"
	"ctestrun/internal/result"
)

// historyPatience is how long a run waits for others to finish with the history file.
const historyPatience = 30 * time.Second

// bare reports whether a suite's folder is no build tree and will not become
// one. It is most likely the wrong folder, and nothing is left in it unasked.
func (s *session) bare(suite *config.Suite) bool {
	return !ctest.HasTests(suite.TestDir) && len(suite.Commands) == 0 && (s.SkipSteps || len(sharedNeeds(suite)) == 0)
}

// openJournals starts the record of this run in each tree that can be written.
func (r *run) openJournals() {
	var dirs []string
	for i := range r.Suites {
		if suite := &r.Suites[i]; !r.bare(suite) && !slices.Contains(dirs, suite.TestDir) {
			dirs = append(dirs, suite.TestDir)
			if journal, err := record.Create(journalPath(suite.TestDir)); err == nil {
				r.journals = append(r.journals, journal)
			}
		}
	}
}

func (r *run) closeJournals() {
	journals := r.journals
	r.journals = nil
	for _, journal := range journals {
		if err := journal.Close(); err != nil {
			r.notice("the record of this run, which --rerun-failed reads, is incomplete: " + err.Error())
		}
	}
}

// loadHistory starts to read a suite's history, and returns what waits for it.
func (r *run) loadHistory(suite *config.Suite) func() *history.History {
	path := historyPath(suite.TestDir, r.History)
	past, warning := r.histories[path], ""
	var loading sync.WaitGroup
	if past == nil {
		loading.Go(func() { past, warning = history.Load(path) })
	}
	return func() *history.History {
		loading.Wait()
		r.notice(warning)
		r.histories[path] = past
		return past
	}
}

// learn adds the run to the history. A failure to do so never fails the run.
func (r *run) learn() (starved []history.Starvation, warnings []string) {
	ctx, release := context.WithTimeout(r.wrapUp, historyPatience)
	defer release()
	for path, past := range r.histories {
		part := r.record.Only(func(name string) bool {
			return slices.ContainsFunc(r.Suites, func(suite config.Suite) bool {
				return suite.Name == name && historyPath(suite.TestDir, r.History) == path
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

// unplannedShard marks the report of a shard that ended before it had a plan, so that a rerun of the shard can replace it.
func (s *session) unplannedShard() *result.Shard {
	return &result.Shard{Index: s.Shard.Index, Count: s.Shard.Count}
}
