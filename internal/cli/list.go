package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"ctestrun/internal/config"
	"ctestrun/internal/engine"
	"ctestrun/internal/report/console"
)

// listedTest is an entry of `ctestrun list --json`.
type listedTest struct {
	Suite    string   `json:"suite,omitempty"`
	Name     string   `json:"name"`
	Class    string   `json:"class,omitempty"`
	Number   int      `json:"number,omitempty"`
	Labels   []string `json:"labels,omitempty"`
	Fixture  bool     `json:"fixture,omitempty"`
	Disabled bool     `json:"disabled,omitempty"`
}

func newListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list [SUITE...] [flags]",
		Short: "Name the tests that run would select",
		Long:  "Name the tests that run would select with the same flags, one a line. No step is run.",
		Example: `  ctestrun list --test-dir build --model llama
  ctestrun list --test-dir build --shard 2/4 --json`,
		RunE: withEngine(loadWithoutSteps, func(e engine.Engine, s *config.Settings) error { return list(e, s, asJSON) }),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array with each test's suite, number and labels")
	return withRunFlags(cmd)
}

func list(e engine.Engine, s *config.Settings, asJSON bool) error {
	preview, err := e.Preview(s)
	if err != nil {
		return err
	}
	tests := []listedTest{}
	for _, sel := range preview.Suites {
		for i := range sel.Plan.Tests {
			test := &sel.Plan.Tests[i]
			tests = append(tests, listedTest{sel.Suite.Name, test.Name, sel.Plan.Rules[i].Class, test.Number, test.Labels, test.IsFixture(), test.Disabled})
		}
	}
	out := bufio.NewWriter(os.Stdout)
	if asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(tests) // Flush reports it
	} else {
		for _, test := range tests {
			fmt.Fprintln(out, console.Printable(test.Name))
		}
	}
	return cmp.Or(flush(out), preview.Empty)
}

// flush writes a listing out. A reader such as head may well have had enough of it.
func flush(out *bufio.Writer) error {
	if err := out.Flush(); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}
