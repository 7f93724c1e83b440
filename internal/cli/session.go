package cli

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/node"
	"ctestrun/internal/proc"
	"ctestrun/internal/result"
	"ctestrun/internal/scratch"
)

// session is what every command has that starts ctest.
type session struct {
	*config.Settings
	start time.Time
	// stop ends at the deadline or a signal, and hurry at a second signal.
	stop, hurry   context.Context
	keeper        *proc.Keeper
	self, version string
	scratch       *scratch.Dir
}

// withSession runs a command in a process that leaves no other behind, however it ends.
func withSession(load func(*cobra.Command, []string) (*config.Settings, error), body func(*session) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s := &session{start: time.Now(), version: cmd.Root().Version}
		exit, wasFront, err := proc.Guard()
		if wasFront || err != nil {
			return exitWith(exit, err)
		}
		s.stop, s.hurry, _ = proc.NotifyStop(cmd.Context())
		if s.Settings, err = load(cmd, args); err != nil {
			return err
		}
		if s.Deadline > 0 {
			var release context.CancelFunc
			s.stop, release = context.WithDeadlineCause(s.stop, s.start.Add(s.Deadline), result.Stop{Deadline: true})
			defer release()
		}
		if s.self, err = os.Executable(); err != nil {
			return err
		}
		if s.keeper, err = proc.NewKeeper(); err != nil {
			return err
		}
		defer func() {
			s.keeper.Sweep(0)
			if s.scratch != nil {
				s.scratch.Remove()
			}
		}()
		return body(s)
	}
}

func loadSettings(cmd *cobra.Command, suites []string) (*config.Settings, error) {
	return config.Load(cmd.Flags(), suites)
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

func newLeaseCommand() *cobra.Command {
	return &cobra.Command{
		Use:    node.LeaseCommand + " FILE",
		Hidden: true,
		// ctest appends the arguments that the user meant for the project's tests.
		Args:               cobra.MinimumNArgs(1),
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, args []string) error { return node.AwaitRelease(args[0]) },
	}
}
