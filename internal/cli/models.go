package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/ctest/pattern"
	"ctestrun/internal/engine"
	"ctestrun/internal/models"
	"ctestrun/internal/report/console"
	"ctestrun/internal/result/fault"
)

func newModelsCommand() *cobra.Command {
	return withRunFlags(&cobra.Command{
		Use:     "models [SUITE...] [flags]",
		Short:   "Show each model's patterns and tests, and the tests that no model covers",
		Example: "  ctestrun models --test-dir build --variant fp8",
		RunE:    withEngine(loadWithoutSteps, showModels),
	})
}

func showModels(e engine.Engine, s *config.Settings) error {
	if len(s.Models.Models) == 0 {
		return fault.Usage(errors.New("no model is defined"), "`ctestrun init` writes a ctestrun.yaml with models suggested from the tests")
	}
	variants, err := s.Models.Choose(nil, s.Suites[0].Models.VariantNames())
	if err != nil {
		return err
	}
	// The patterns are worth showing even where there is no tree to count in.
	tests, unlisted := e.Everything(s)
	names := namesOf(tests)
	count := func(selects func(string) bool) string {
		if unlisted != nil {
			return "?"
		}
		selected := 0
		for _, name := range names {
			if selects(name) {
				selected++
			}
		}
		return strconv.Itoa(selected)
	}
	out := bufio.NewWriter(os.Stdout)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MODEL\tTESTS\tPATTERNS")
	for _, model := range s.Models.Models {
		patterns := joinPatterns(model.Include)
		if len(model.Exclude) > 0 {
			patterns = strings.TrimSpace(patterns + " except " + joinPatterns(model.Exclude))
		}
		selected := count(func(name string) bool { return model.Selects(name) && variants.Keeps(name) })
		fmt.Fprintf(table, "%s\t%s\t%s\n", console.Printable(model.Name), selected, patterns)
	}
	if len(s.Models.Variants) > 0 {
		fmt.Fprintln(table, "\nVARIANT\tTESTS\tPATTERNS")
	}
	for _, variant := range s.Models.Variants {
		fmt.Fprintf(table, "%s\t%s\t%s\n", console.Printable(variant.Name), count(models.Model{Include: variant.Match}.Selects), joinPatterns(variant.Match))
	}
	_ = table.Flush() // flush reports it
	uncovered := slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(s.Models.Models, func(model models.Model) bool { return model.Selects(name) })
	})
	if len(uncovered) > 0 {
		fmt.Fprintf(out, "\nIn no model (%d):\n", len(uncovered))
	}
	for _, name := range uncovered {
		fmt.Fprintln(out, " ", console.Printable(name))
	}
	return errors.Join(flush(out), unlisted)
}

func namesOf(tests []ctest.Test) []string {
	names := make([]string, len(tests))
	for i := range tests {
		names[i] = tests[i].Name
	}
	return names
}

func joinPatterns(patterns []*pattern.Pattern) string {
	texts := make([]string, len(patterns))
	for i, p := range patterns {
		texts[i] = console.Printable(p.String())
	}
	return strings.Join(texts, ", ")
}
