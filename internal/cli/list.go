package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"ctestrun/internal/console"
	"ctestrun/internal/ctest"
	"ctestrun/internal/fault"
	"ctestrun/internal/preset"
	"ctestrun/internal/result"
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
		RunE: withSession(loadWithoutSteps, func(s *session) error { return s.list(asJSON) }),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array with each test's suite, number and labels")
	return withRunFlags(cmd)
}

func (s *session) list(asJSON bool) error {
	var empty emptiness
	tests := []listedTest{}
	for i := range s.Suites {
		sel, _, err := s.look(&s.Suites[i])
		if err != nil {
			return err
		}
		empty.add(sel)
		for _, i := range sel.Tests {
			test := &sel.all[i]
			tests = append(tests, listedTest{sel.suite.Name, test.Name, sel.classes[i], test.Number, test.Labels, test.IsFixture(), test.Disabled})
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
	if err := flush(out); err != nil {
		return err
	}
	return s.refuseEmpty(&empty)
}

// flush writes a listing out. A reader such as head may well have had enough of it.
func flush(out *bufio.Writer) error {
	if err := out.Flush(); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

func (s *session) refuseEmpty(empty *emptiness) error {
	if reasons := empty.explain(s.RerunFailed); len(reasons) > 0 && s.Policy.NoTests != "ignore" {
		return &fault.Error{Exit: result.ExitNoTests, Err: errors.New(strings.Join(reasons, "; "))}
	}
	return nil
}

// showOnly serves -N, --show-only and --print-labels in ctest's own formats, which scripts parse.
func (s *session) showOnly() error {
	out := bufio.NewWriter(os.Stdout)
	for i := range s.Suites {
		sel, _, err := s.look(&s.Suites[i])
		if err != nil {
			return err
		}
		tests, labels := make([]ctest.Test, len(sel.Tests)), map[string]bool{}
		for i, listed := range sel.Tests {
			tests[i] = sel.all[listed]
			for _, label := range tests[i].Labels {
				labels[console.Printable(label)] = true
			}
		}
		if s.ShowOnly == "json-v1" {
			if err := sel.tree.ShowJSON(s.stop, out, tests); err != nil {
				return err
			}
			continue
		}
		fmt.Fprintln(out, "Test project", console.Printable(sel.suite.TestDir))
		switch {
		case s.PrintLabels && len(labels) == 0:
			fmt.Fprintln(out, "No Labels Exist")
		case s.PrintLabels:
			fmt.Fprintf(out, "All Labels:\n  %s\n", strings.Join(slices.Sorted(maps.Keys(labels)), "\n  "))
		default:
			for _, i := range sel.Tests {
				name := console.Printable(sel.all[i].Name)
				if sel.all[i].Disabled {
					name += " (Disabled)"
				}
				fmt.Fprintf(out, "  Test %*s: %s\n", len(strconv.Itoa(len(sel.all)))+1, "#"+strconv.Itoa(i+1), name)
			}
			fmt.Fprintf(out, "\nTotal Tests: %d\n", len(tests))
		}
	}
	return flush(out)
}

func (s *session) listPresets() error {
	entries, err := preset.List(s.Presets)
	if err != nil {
		return err
	}
	fmt.Print("Available test presets:\n\n")
	for _, entry := range entries {
		fmt.Println(strings.TrimSuffix(console.Printable(fmt.Sprintf("  %q - %s", entry.Name, entry.DisplayName)), " - "))
	}
	return nil
}
