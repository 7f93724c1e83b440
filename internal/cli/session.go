package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/result"
	"ctestrun/internal/scratch"
)

// session is what every command has that starts ctest.
type session struct {
	*config.Settings
	process
	start   time.Time
	scratch *scratch.Dir
}

// withSession makes a command that loads its settings, and runs body under their deadline.
func withSession(load func(*cobra.Command, []string) (*config.Settings, error), body func(*session) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		start := time.Now()
		return guarded(cmd, func(p process) error {
			settings, err := load(cmd, args)
			if err != nil {
				return err
			}
			s := &session{Settings: settings, process: p, start: start}
			if s.Deadline > 0 {
				var release context.CancelFunc
				s.stop, release = context.WithDeadlineCause(s.stop, start.Add(s.Deadline), result.Stop{Deadline: true})
				defer release()
			}
			defer s.close()
			return body(s)
		})
	}
}

func (s *session) close() {
	s.keeper.Sweep(0)
	if s.scratch != nil {
		s.scratch.Remove()
	}
}

func loadSettings(cmd *cobra.Command, suites []string) (*config.Settings, error) {
	settings, err := config.Load(cmd.Flags(), suites)
	if err == nil && settings.RerunFailed && len(suites) == 0 {
		if suites = otherFailedSuites(settings); len(suites) > 0 {
			// The config may have lost a suite since it failed.
			if theirs, err := config.Load(cmd.Flags(), suites); err == nil {
				settings = theirs
			}
		}
	}
	return settings, suggestCommand(cmd, err)
}

// loadWithoutSteps is for commands that only look at the tree.
func loadWithoutSteps(cmd *cobra.Command, suites []string) (*config.Settings, error) {
	if err := cmd.Flags().Set("skip-steps", "true"); err != nil {
		return nil, err
	}
	return loadSettings(cmd, suites)
}

// private is this session's scratch folder, which the first call makes.
func (s *session) private() (path string, err error) {
	if s.scratch == nil {
		if s.scratch, err = scratch.New(""); err != nil {
			return "", err
		}
	}
	return s.scratch.Path, nil
}

// open reads the settings of a suite's tree. A suite of commands alone gets an empty one.
func (s *session) open(ctx context.Context, suite *config.Suite, env []string) (*ctest.Tree, error) {
	program := ctest.Program{Env: env, Keeper: s.keeper}
	var err error
	if program.Path, err = ctest.Find(s.Ctest); err != nil {
		return nil, err
	}
	if program.Scratch, err = s.private(); err != nil {
		return nil, err
	}
	if suite.CommandsOnly {
		return ctest.Open(ctx, program, program.Scratch, suite.Options)
	}
	return ctest.Open(ctx, program, suite.TestDir, suite.Options)
}

// listed is a suite's tree with its tests, for commands that run none.
func (s *session) listed(suite *config.Suite) (*ctest.Tree, error) {
	tree, err := s.open(s.stop, suite, suite.Env)
	if err != nil {
		return nil, err
	}
	return tree, tree.List(s.stop)
}
