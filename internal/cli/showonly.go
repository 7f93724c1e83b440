package cli

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/config"
	"ctestrun/internal/config/preset"
	"ctestrun/internal/engine"
	"ctestrun/internal/report/console"
	"ctestrun/internal/result"
)

// showOnly serves -N, --show-only and --print-labels in ctest's own formats, which scripts parse.
func showOnly(e engine.Engine, s *config.Settings) error {
	s.DryRun = false
	preview, err := e.Preview(s)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	for _, sel := range preview.Suites {
		if sel.JSON != nil {
			fmt.Fprintf(out, "%s\n", sel.JSON)
			continue
		}
		labels := map[string]bool{}
		for i := range sel.Plan.Tests {
			for _, label := range sel.Plan.Tests[i].Labels {
				labels[console.Printable(label)] = true
			}
		}
		fmt.Fprintln(out, "Test project", console.Printable(sel.Suite.TestDir))
		switch {
		case s.PrintLabels && len(labels) == 0:
			fmt.Fprintln(out, "No Labels Exist")
		case s.PrintLabels:
			fmt.Fprintf(out, "All Labels:\n  %s\n", strings.Join(slices.Sorted(maps.Keys(labels)), "\n  "))
		default:
			for planned, i := range sel.Tests {
				if s.Verbose {
					describe(out, i+1, sel.Launch(planned, s.Borrowed), sel.All[i].Labels)
				}
				name := console.Printable(sel.All[i].Name)
				if sel.All[i].Disabled {
					name += " (Disabled)"
				}
				fmt.Fprintf(out, "  Test %*s: %s\n", len(strconv.Itoa(len(sel.All)))+1, "#"+strconv.Itoa(i+1), name)
			}
			fmt.Fprintf(out, "\nTotal Tests: %d\n", len(sel.Tests))
		}
	}
	return flush(out)
}

func describe(out io.Writer, number int, launch *result.Launch, labels []string) {
	fmt.Fprintln(out)
	for _, line := range console.Describe(launch) {
		fmt.Fprintf(out, "%d: %s\n", number, line)
	}
	if len(labels) > 0 {
		fmt.Fprintln(out, console.Printable("Labels: "+strings.Join(labels, " ")))
	}
}

func listPresets(s *config.Settings) error {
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
