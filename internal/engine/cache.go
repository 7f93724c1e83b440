package engine

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"ctestrun/internal/cache"
	"ctestrun/internal/cache/footprint"
	"ctestrun/internal/cache/tracer"
	"ctestrun/internal/disk/fingerprint"
	"ctestrun/internal/report"
	"ctestrun/internal/report/history"
)

// caching is what a call has of the cache.
type caching struct {
	files  *footprint.Files
	stores map[string]*cache.Store // by folder
	// untraceable says why no test can be traced here, once that has been asked.
	untraceable *string
	// uses is what the tests are known to do with each path.
	uses map[string]cache.Use
}

// files tells the state of the tests' inputs. It is nil without --cache.
func (c *call) files() *footprint.Files {
	if c.Cache && c.caching.files == nil {
		c.caching = caching{stores: map[string]*cache.Store{}, uses: map[string]cache.Use{}}
		c.caching.files = &footprint.Files{Prints: fingerprint.Open(filepath.Join(stateDir(c.Suites[0].TestDir), "digests.json"))}
		for _, suite := range c.Suites {
			for _, path := range []string{suite.JUnit, c.HTML, c.Trace, c.JSON} {
				c.caching.files.Unlisted = append(c.caching.files.Unlisted, report.Companions(filepath.Base(path))...)
			}
		}
	}
	return c.caching.files
}

// uncached says why the cache does not apply to a plan, or is empty.
func (c *call) uncached(ctx context.Context, sel *Selection) string {
	switch job := &sel.Plan.Job; {
	case c.Slurm:
		return "it does not apply with --slurm"
	case job.Options.Repeat != "":
		return "it does not apply with --repeat"
	case job.Site.Coverage != nil || job.Site.Instrumented:
		return "it does not apply to a tree in which ctest collects coverage or timings"
	}
	if c.caching.untraceable == nil {
		c.caching.untraceable = new(string)
		if said, err := exec.CommandContext(ctx, c.Self, tracer.Command).Output(); err != nil && ctx.Err() == nil {
			*c.caching.untraceable = "tests cannot be traced here: " + cmp.Or(strings.TrimSpace(string(said)), err.Error())
		}
	}
	return *c.caching.untraceable
}

// consultCache gives the selection its view of the cache, or else says why it has none.
func (c *call) consultCache(ctx context.Context, sel *Selection, past *history.History) (note string) {
	if c.files() == nil || len(sel.Plan.Tests) == 0 {
		return ""
	}
	if why := c.uncached(ctx, sel); why != "" {
		return "every test runs, without the cache: " + why
	}
	p, dir := sel.Plan, cmp.Or(c.CacheDir, filepath.Join(stateDir(sel.Suite.TestDir), "cache"))
	if c.caching.stores[dir] == nil {
		c.caching.stores[dir] = cache.Open(dir)
	}
	sel.Cache = cache.Prepare(ctx, p, cache.Options{
		Store: c.caching.stores[dir], Files: c.files(), Ctest: sel.Version, Withhold: c.CacheWithhold, Keep: c.CacheKeep,
		Past: func(test int) (failed, flaked bool) {
			return past.Doubts(history.Key{Suite: p.Suite, Name: p.Tests[test].Name, Class: p.Rules[test].Class})
		},
	})
	return ""
}

// saveCache never fails the run.
func (r *run) saveCache() (warnings []string) {
	if r.caching.files == nil {
		return nil
	}
	_ = r.caching.files.Prints.Save() // without them large files are read again
	for _, store := range r.caching.stores {
		if err := store.Save(); err != nil {
			warnings = append(warnings, "the cache was not updated: "+err.Error())
		}
	}
	return warnings
}
