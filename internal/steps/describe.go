package steps

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Describe returns a line for each step that does something, in an order in which they could run.
func (g *Graph) Describe() []string {
	var lines []string
	for _, n := range g.nodes {
		if n.onlyGathers() {
			continue
		}
		line := n.label
		if after := commandsBefore(n, map[*node]bool{}); len(after) > 0 {
			line += " (after " + strings.Join(after, ", ") + ")"
		}
		lines = append(lines, line+": "+strings.ReplaceAll(readable(n.shown), "\n", `\n`))
	}
	return lines
}

// commandsBefore names what n needs, looking through steps that only gather others.
func commandsBefore(n *node, seen map[*node]bool) []string {
	var labels []string
	for _, need := range n.needs {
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

// label names each node: by its step, and where that runs more than once by the values that tell the runs apart.
func (g *Graph) label() {
	byStep := map[string][]*node{}
	for _, n := range g.nodes {
		byStep[n.step] = append(byStep[n.step], n)
	}
	for step, runs := range byStep {
		values := func(n *node) map[string]string { return n.used }
		names := telling(runs, values)
		if len(names) == 0 { // they differ only in what they need
			values = func(n *node) map[string]string { return n.given }
			names = telling(runs, values)
		}
		taken := map[string]int{}
		for _, n := range runs {
			n.label = step
			if params := showParams(values(n), names); params != "" {
				n.label += "[" + readable(params) + "]"
			}
			taken[n.label]++
			if taken[n.label] > 1 {
				n.label += "#" + strconv.Itoa(taken[n.label])
			}
		}
	}
}

// telling picks few parameters that tell the runs apart, starting with the model.
func telling(runs []*node, values func(*node) map[string]string) []string {
	if len(runs) == 1 {
		return nil
	}
	all := map[string]string{}
	for _, n := range runs {
		maps.Copy(all, values(n))
	}
	var names []string
	kinds := 1
	for _, name := range append([]string{"model"}, slices.Sorted(maps.Keys(all))...) {
		with, distinct := append(slices.Clone(names), name), map[string]bool{}
		for _, n := range runs {
			distinct[showParams(values(n), with)] = true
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
			pairs = append(pairs, name+"="+showWords([]string{text}))
		}
	}
	return strings.Join(pairs, " ")
}

// showWords quotes words as a POSIX shell would need them.
func showWords(words []string) string {
	shown := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\r\n'\"\\$`&|;<>()*?[]#~!") {
			shown[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(shown, " ")
}

func readable(text string) string { return bind(text, "ctestrun", "{root}") }
