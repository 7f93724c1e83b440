// Package steps runs the graph of commands that prepare for the tests.
package steps

import (
	"maps"
	"path/filepath"
	"slices"
	"time"
)

// Step is a preparation command as the config describes it. Every text in it
// may hold placeholders: {name}, {name?} and, as a word of a command, {name...}.
// Relative paths start at Options.Root.
type Step struct {
	// Argv is the command, unless Shell holds a line for the system's shell.
	// A step with neither only cleans, and gathers what it needs.
	Argv  []string
	Shell string
	Needs []Request
	// Params holds the default of each parameter that a request may leave out.
	Params  map[string]string
	Dir     string
	Env     map[string]string
	Timeout time.Duration // 0: none
	// Inputs and Outputs are files, folders or globs.
	Inputs, Outputs []string
	// Clean lists folders that are emptied before the command runs.
	Clean []string
	Log   string
}

// Catalog holds the steps by name.
type Catalog map[string]Step

// Files lists what the steps say that they read and write, as absolute patterns.
func (c Catalog) Files(root string) (inputs, outputs []string) {
	add := func(list *[]string, patterns ...string) {
		for _, pattern := range patterns {
			if filepath.IsAbs(pattern) {
				*list = append(*list, pattern)
			} else if pattern != "" {
				*list = append(*list, filepath.Join(root, pattern))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		add(&inputs, c[name].Inputs...)
		add(&outputs, slices.Concat(c[name].Outputs, c[name].Clean, []string{c[name].Log})...)
	}
	return inputs, outputs
}

// Request asks for a step. Its parameters also reach the steps that this one needs.
type Request struct {
	Step   string
	Params map[string]string
}
