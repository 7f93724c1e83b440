package cli

import (
	"bufio"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/console"
	"ctestrun/internal/ctest"
	"ctestrun/internal/preset"
)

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
		line := fmt.Sprintf("  %q", entry.Name)
		if entry.DisplayName != "" {
			line += " - " + entry.DisplayName
		}
		fmt.Println(console.Printable(line))
	}
	return nil
}
