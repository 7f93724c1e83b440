package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"ctestrun/internal/ctest/pattern"
	"ctestrun/internal/models"
)

// maxStarterSuites keeps a starter config short in a tree with a label for every folder.
const maxStarterSuites = 8

// Starter writes a first config, which changes nothing about a plain run of the
// tree. testDir starts at the config's folder, and labels are the commonest first.
func Starter(testDir, buildConfig string, suggested []models.Suggestion, labels []string) string {
	var out strings.Builder
	out.WriteString("# Settings for ctestrun. Every key is optional, flags win, and paths start at this file's folder.\n")
	fmt.Fprintf(&out, "version: %d\ntest-dir: %s\n", fileVersion, scalar(filepath.ToSlash(testDir)))
	if buildConfig != "" {
		fmt.Fprintf(&out, "build-config: %s\n", scalar(buildConfig))
	}
	out.WriteString("# parallel: 8      # default: the usable CPUs\n# deadline: 45m    # one budget for the whole run\n")

	out.WriteString("\n# Named sets of tests, for --model. Patterns mean what they do for ctest -R.\n")
	if len(suggested) == 0 {
		out.WriteString("# models:\n#   parser: {include: ^Parser, exclude: Slow}\n")
	} else {
		out.WriteString("# These are guesses from the test names: `ctestrun models` shows what they cover.\nmodels:\n")
	}
	for _, model := range suggested {
		fmt.Fprintf(&out, "  %s: {include: %s}  # %d tests\n", scalar(model.Name), scalar(model.Include), model.Tests)
	}

	labels = slices.DeleteFunc(slices.Clone(labels), func(label string) bool {
		return !isPlainName(label) || strings.ContainsFunc(label, func(r rune) bool { return isUnreadable(r) || !unicode.IsPrint(r) })
	})
	if len(labels) > 0 {
		out.WriteString("\n# Named settings, for `ctestrun SUITE`. These come from the tests' labels.\nsuites:\n")
	}
	for _, label := range labels[:min(len(labels), maxStarterSuites)] {
		fmt.Fprintf(&out, "  %s: {label-regex: %s}\n", scalar(label), scalar("^"+pattern.Quote(label)+"$"))
	}
	return out.String()
}

// LockEntry writes the line of a config that gives exactly these tests a lock.
func LockEntry(lock string, tests []string) string {
	patterns := make([]string, len(tests))
	for i, name := range tests {
		patterns[i] = scalar("^" + pattern.Quote(name) + "$")
	}
	return fmt.Sprintf("locks: {%s: [%s]}", scalar(lock), strings.Join(patterns, ", "))
}

// scalar quotes text unless it is a plain word that YAML reads as itself, which 1.10 and null are not.
func scalar(text string) string {
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./", r)
	}
	word := yaml.Node{Kind: yaml.ScalarNode, Value: text}
	if text != "-" && !strings.ContainsFunc(text, isSpecial) && word.ShortTag() == "!!str" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
