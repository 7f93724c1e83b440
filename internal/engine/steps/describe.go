package steps

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/result/phrase"
)

// Describe returns a line for each step that does something, in an order in which they could run.
func (g *Graph) Describe() []string {
	var lines []string
	for _, t := range g.tasks {
		if t.onlyGathers() {
			continue
		}
		line := t.label
		if after := commandsBefore(t, map[*task]bool{}); len(after) > 0 {
			line += " (after " + strings.Join(after, ", ") + ")"
		}
		lines = append(lines, line+": "+strings.ReplaceAll(readable(t.shown), "\n", `\n`))
	}
	return lines
}

// commandsBefore names what t needs, looking through steps that only gather others.
func commandsBefore(t *task, seen map[*task]bool) []string {
	var labels []string
	for _, need := range t.needs {
		if seen[need] {
			continue
		}
		seen[need] = true
		if need.onlyGathers() {
			labels = append(labels, commandsBefore(need, seen)...)
		} else {
			labels = append(labels, need.label)
		}
	}
	return labels
}

// label names each task: by its step, and where that runs more than once by the values that tell the runs apart.
func (g *Graph) label() {
	byStep := map[string][]*task{}
	for _, t := range g.tasks {
		byStep[t.step] = append(byStep[t.step], t)
	}
	for step, runs := range byStep {
		values := func(t *task) map[string]string { return t.used }
		names := telling(runs, values)
		if len(names) == 0 { // they differ only in what they need
			values = func(t *task) map[string]string { return t.given }
			names = telling(runs, values)
		}
		taken := map[string]int{}
		for _, t := range runs {
			t.label = step
			if params := showParams(values(t), names); params != "" {
				t.label += "[" + readable(params) + "]"
			}
			taken[t.label]++
			if taken[t.label] > 1 {
				t.label += "#" + strconv.Itoa(taken[t.label])
			}
		}
	}
}

// telling picks few parameters that tell the runs apart, starting with the model.
func telling(runs []*task, values func(*task) map[string]string) []string {
	if len(runs) == 1 {
		return nil
	}
	all := map[string]string{}
	for _, t := range runs {
		maps.Copy(all, values(t))
	}
	var names []string
	kinds := 1
	for _, name := range append([]string{"model"}, slices.Sorted(maps.Keys(all))...) {
		with, distinct := append(slices.Clone(names), name), map[string]bool{}
		for _, t := range runs {
			distinct[showParams(values(t), with)] = true
		}
		if len(distinct) > kinds {
			names, kinds = with, len(distinct)
		}
	}
	return names
}

func showParams(values map[string]string, names []string) string {
	var pairs []string
	for _, name := range names {
		if text := values[name]; text != "" && text != selfMark && text != rootMark {
			pairs = append(pairs, name+"="+phrase.ShellWord(text))
		}
	}
	return strings.Join(pairs, " ")
}

// showWords quotes words as a POSIX shell would need them.
func showWords(words []string) string {
	shown := make([]string, len(words))
	for i, word := range words {
		shown[i] = phrase.ShellWord(word)
	}
	return strings.Join(shown, " ")
}

func readable(text string) string { return bind(text, "ctestrun", "{root}") }
