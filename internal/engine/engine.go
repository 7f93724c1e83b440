// Package engine turns settings into events and a record. Each of its calls
// reads the trees, selects and plans in the same way, and leaves nothing behind.
package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/disk/scratch"
	"ctestrun/internal/engine/build"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
)

// Engine is this program as the parent of others. It serves one call after another.
type Engine struct {
	// Stop ends at a signal, with a result.Stop as its cause, and Hurry at a second one.
	Stop, Hurry context.Context
	Keeper      *proc.Keeper
	// Self is the path of ctestrun.
	Self, Version string

	watching *watching // nil but in a round of Watch
}

// call is one use of the engine. Its contexts also end at its deadline, and its settings are its own.
type call struct {
	Engine
	config.Settings
	start   time.Time
	scratch *scratch.Dir
	caching caching
	// undo holds what is to be released at its end.
	undo []func()
}

func (e Engine) begin(settings *config.Settings) *call {
	c := &call{Engine: e, Settings: *settings, start: time.Now()}
	c.Suites = slices.Clone(c.Suites)
	if c.Deadline > 0 {
		c.limit(c.start.Add(c.Deadline))
	}
	return c
}

func (c *call) limit(deadline time.Time) {
	c.Stop = c.own(context.WithDeadlineCause(c.Stop, deadline, result.Stop{Deadline: true}))
}

// own keeps a context until the end of the call.
func (c *call) own(ctx context.Context, release context.CancelFunc) context.Context {
	c.undo = append(c.undo, release)
	return ctx
}

func (c *call) end() {
	c.Keeper.Sweep(0)
	for _, undo := range slices.Backward(c.undo) {
		undo()
	}
}

// private is the call's scratch folder, which the first use makes.
func (c *call) private() (path string, err error) {
	if c.scratch == nil {
		if c.scratch, err = scratch.New(""); err != nil {
			return "", err
		}
		c.undo = append(c.undo, c.scratch.Remove)
	}
	return c.scratch.Path, nil
}

// open reads the settings of a suite's tree. A suite of commands alone gets an empty one.
func (c *call) open(ctx context.Context, suite *config.Suite, env []string) (*ctest.Tree, error) {
	program := ctest.Program{Env: env, Keeper: c.Keeper, Self: c.Self}
	var err error
	if program.Path, err = ctest.Find(c.Ctest); err != nil {
		return nil, err
	}
	if program.Scratch, err = c.private(); err != nil {
		return nil, err
	}
	if suite.CommandsOnly {
		return ctest.Open(ctx, program, program.Scratch, suite.Options)
	}
	options := suite.Options
	// The configuration that is built is the one to test.
	if c.Build {
		if tree, err := build.Find(suite.TestDir, options.BuildConfig); err == nil {
			options.BuildConfig = cmp.Or(tree.Config, options.BuildConfig)
		}
	}
	return ctest.Open(ctx, program, suite.TestDir, options)
}
