package cli

import (
	"errors"
	"fmt"
	"os"

	"ctestrun/internal/config"
	"ctestrun/internal/report/console"
)

// sayFound tells which tree was taken for want of a named one. Standard output may be a listing or a report.
func sayFound(found config.Found) {
	if found.Flag != "" {
		fmt.Fprintln(os.Stderr, "ctestrun: using the only build tree nearby:", describeFound(found))
	}
}

// treeChoices has a line for each tree among which an error asks to choose.
func treeChoices(err error) (lines []string) {
	several, _ := errors.AsType[config.SeveralTrees](err)
	for _, choice := range several.Choices {
		lines = append(lines, "  "+describeFound(choice))
	}
	return lines
}

func describeFound(found config.Found) string {
	text := console.CommandLine(found.Args()...)
	if found.Flag == "preset" {
		text += "  (" + found.Tree + ")"
	}
	return console.Printable(text)
}
