package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"ctestrun/internal/config"
	"ctestrun/internal/engine"
	"ctestrun/internal/report/console"
	"ctestrun/internal/result"
)

// watch ends only at a signal, and with its exit code: the last round may not be of the code as it is now.
func watch(e engine.Engine, s *config.Settings, cmd *cobra.Command, suites []string) error {
	// Another tree may come to stand beside the one that was found.
	if s.Found.Flag != "" {
		if err := cmd.Flags().Set(s.Found.Flag, s.Found.Value); err != nil {
			return err
		}
	}
	say := func(line func(*console.Console)) {
		out := console.New(os.Stdout, console.Options{Quiet: s.Quiet, Color: s.Color})
		line(out)
		out.Close(e.Stop)
	}
	err := e.Watch(s, engine.Rounds{
		Load: func() (*config.Settings, error) { return loadSettings(cmd, suites) },
		Run: func(e engine.Engine, s *config.Settings) error {
			err := run(e, s)
			if _, said := errors.AsType[exitStatus](err); said {
				return nil
			}
			return err
		},
		Changed: func(files []string) { say(func(out *console.Console) { out.Changed(fromHere(files)) }) },
		Waiting: func(folders []string) { say(func(out *console.Console) { out.Waiting(folders) }) },
		Failed:  printError,
		Note:    func(text string) { fmt.Fprintln(os.Stderr, "ctestrun:", console.Printable(text)) },
	})
	if stop, ok := errors.AsType[result.Stop](err); ok {
		return exitStatus(stop.Exit())
	}
	return err
}

// fromHere shortens the paths that lie below the current directory.
func fromHere(paths []string) (short []string) {
	here, _ := os.Getwd() // without one they stay as they are
	here, _ = filepath.EvalSymlinks(here)
	for _, path := range paths {
		if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
			path = relative
		}
		short = append(short, path)
	}
	return short
}
