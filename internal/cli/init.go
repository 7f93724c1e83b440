package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/engine"
	"ctestrun/internal/models"
	"ctestrun/internal/report/console"
	"ctestrun/internal/result/fault"
)

type initOptions struct {
	testDir, buildConfig, ctest string
	print                       bool
}

func newInitCommand() *cobra.Command {
	var o initOptions
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a starter " + config.FileName + " for a build tree",
		Long: `Write a short ` + config.FileName + ` in the current directory, with models suggested from
the tree's test names and suites from its labels. It overwrites nothing.`,
		Example: "  ctestrun init --test-dir build",
		Args:    noArgs,
		RunE:    withEngine(o.settings, o.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.testDir, "test-dir", "", "look at the build tree in `DIR` (default: the one here, or the only one nearby)")
	flags.StringVarP(&o.buildConfig, "build-config", "C", "", "look at the configuration `CONFIG` of a multi-config tree")
	flags.StringVar(&o.ctest, "ctest", cmp.Or(os.Getenv("CTESTRUN_CTEST"), "ctest"), "list the tests with the ctest in `FILE`")
	flags.BoolVar(&o.print, "print", false, "print the config and write no file")
	return cmd
}

// settings reads no config: one in a folder above belongs to another project.
func (o *initOptions) settings(*cobra.Command, []string) (*config.Settings, error) {
	if existing := config.FileIn("."); existing != "" && !o.print {
		return nil, refuseToOverwrite(existing)
	}
	root, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	dir := o.testDir
	if dir == "" {
		if dir, err = onlyTreeNear(root); err != nil {
			return nil, err
		}
	}
	suite := config.Suite{Env: config.InheritedEnv(), Options: ctest.Options{BuildConfig: o.buildConfig}}
	suite.TestDir, err = filepath.Abs(dir)
	return &config.Settings{Root: root, Ctest: o.ctest, Suites: []config.Suite{suite}}, err
}

func refuseToOverwrite(path string) error {
	return fault.Usage(fmt.Errorf("%s is there already", path), "`ctestrun init --print` shows what init would write")
}

func onlyTreeNear(dir string) (string, error) {
	if ctest.HasTests(dir) {
		return dir, nil
	}
	found, err := config.FindTree(dir)
	if err == nil && found.Tree == "" {
		err = fault.Usage(errors.New("there is no build tree here or nearby"), "configure the project, and name its tree with --test-dir")
	}
	return found.Tree, err
}

func (o *initOptions) run(e engine.Engine, s *config.Settings) error {
	suite := &s.Suites[0]
	tests, err := e.Everything(s)
	if err != nil {
		return err
	}
	uses := map[string]int{}
	for i := range tests {
		for _, label := range tests[i].Labels {
			uses[label]++
		}
	}
	labels := slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(uses[b]-uses[a], cmp.Compare(a, b)) })
	dir, err := filepath.Rel(s.Root, suite.TestDir)
	if err != nil {
		dir = suite.TestDir // on another drive
	}
	text := config.Starter(dir, o.buildConfig, models.Suggest(namesOf(tests), labels), labels)
	if o.print {
		_, err := fmt.Print(text)
		return err
	}
	if err := createFile(config.FileName, text); err != nil {
		return err
	}
	fmt.Printf("Wrote %s for the tests in %s. Read it over, then run ctestrun.\n", config.FileName, console.Printable(dir))
	return nil
}

// createFile writes a file that is not there yet, and leaves no part of one.
func createFile(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return refuseToOverwrite(path)
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
