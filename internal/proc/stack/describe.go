package stack

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

const (
	maxText   = 64 << 10
	maxPlaces = 3
	// longestCycle is the most functions that a recursion may pass through and still be shown once.
	longestCycle = 16
)

// Description is a picture in words.
type Description struct {
	// Place says in a few words where the project's own code stood, such as "in parse (lexer.c:12)".
	Place string
	Text  string
}

// alike is the threads, or the processes, that would be shown with the same lines.
type alike[T any] struct {
	lines   string
	members []T
}

// group puts the project's own code first, and of that the rarest, since the one that differs is mostly the cause.
func group[T any](items []T, show func(T) string) []alike[T] {
	var groups []alike[T]
	places := map[string]int{}
	for _, item := range slices.Backward(items) { // the first thread or process mostly waits for the others
		lines := show(item)
		if _, known := places[lines]; !known {
			places[lines], groups = len(groups), append(groups, alike[T]{lines: lines})
		}
		groups[places[lines]].members = append(groups[places[lines]].members, item)
	}
	rank := func(g alike[T]) int {
		if strings.Contains(g.lines, result.OwnFrame) {
			return len(g.members)
		}
		return len(items) + 1
	}
	for _, g := range groups {
		slices.Reverse(g.members)
	}
	slices.SortStableFunc(groups, func(a, b alike[T]) int { return rank(a) - rank(b) })
	return groups
}

func (picture Picture) describe() Description {
	var text strings.Builder
	var places []string
	for _, g := range group(picture, func(p *process) string { return p.name + "\n" + p.show() }) {
		_, lines, _ := strings.Cut(g.lines, "\n")
		text.WriteString(heading(g.members) + "\n" + lines)
		for _, threads := range group(g.members[0].threads, g.members[0].showFrames) {
			if place := g.members[0].place(threads.members[0]); place != "" && !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}
	if len(places) == 0 && len(picture) > 0 {
		places = []string{"process " + picture[len(picture)-1].name}
	}
	whole := text.String()
	if len(whole) > maxText {
		whole = whole[:strings.LastIndexByte(whole[:maxText], '\n')+1] + "... the other stacks are left out\n"
	}
	return Description{Place: "in " + phrase.SomeOf(places, maxPlaces), Text: whole}
}

func heading(processes []*process) string {
	const most = 8
	var pids, ranks []string
	for _, p := range processes {
		if pids = append(pids, strconv.Itoa(p.pid)); p.rank != "" {
			ranks = append(ranks, p.rank)
		}
	}
	first, count := processes[0], "process"
	if len(processes) > 1 {
		count = strconv.Itoa(len(processes)) + " processes"
	}
	text := fmt.Sprintf("%s %s (pid %s)", count, first.name, phrase.SomeOf(pids, most))
	if ranks != nil {
		text += ", rank " + phrase.SomeOf(slices.Compact(ranks), most)
	}
	if first.fate != "" {
		text += ": " + first.fate
	}
	return text
}

func (p *process) show() string {
	var text strings.Builder
	for _, g := range group(p.threads, p.showFrames) {
		var names []string
		for _, t := range g.members {
			names = append(names, t.name)
		}
		slices.Sort(names)
		fmt.Fprintf(&text, "  %s (%s):\n%s", phrase.Count(len(g.members), "thread"), phrase.SomeOf(slices.Compact(names), 4), g.lines)
	}
	if p.unseen > 0 {
		fmt.Fprintf(&text, "  ... and %s\n", phrase.Count(p.unseen, "younger thread"))
	}
	if p.trouble != nil {
		fmt.Fprintf(&text, "  %v\n", p.trouble)
	}
	return text.String()
}

func (p *process) showFrames(t *thread) string {
	if len(t.frames) == 0 {
		return "    " + t.state + "\n"
	}
	lines := make([]string, len(t.frames))
	for i, f := range t.frames {
		mark, function := "    ", shortName(f.function)
		if p.isOwn(f) {
			mark, function = result.OwnFrame, f.function
		}
		lines[i] = mark + phrase.Clip(cmp.Or(function, "??"), 200) + "  " + p.source(f) + "\n"
	}
	if len(lines) >= maxFrames {
		lines = append(lines, "    ... deeper frames are left out\n")
	}
	return foldCycles(lines)
}

// source is a frame's line of code. Outside the project, its library says more.
func (p *process) source(f frame) string {
	module, offset := p.moduleAt(f.address)
	switch {
	case f.file != "" && p.isOwn(f):
		return filepath.Clean(f.file) + ":" + strconv.Itoa(f.line)
	case f.file != "" && module == p.program:
		return filepath.Base(f.file) + ":" + strconv.Itoa(f.line)
	case module == "":
		return fmt.Sprintf("%#x", offset)
	case f.function == "":
		return fmt.Sprintf("%s+%#x", filepath.Base(module), offset)
	}
	return filepath.Base(module)
}

// place is the innermost of a thread's own frames.
func (p *process) place(t *thread) string {
	at := slices.IndexFunc(t.frames, p.isOwn)
	if at < 0 {
		return ""
	}
	f := t.frames[at]
	if f.function == "" {
		return filepath.Base(p.source(f))
	}
	return phrase.Clip(shortName(f.function), 80) + " (" + filepath.Base(p.source(f)) + ")"
}

// foldCycles shows a recursion once.
func foldCycles(lines []string) string {
	var text strings.Builder
	for len(lines) > 0 {
		length, times := 1, 1
		for n := 1; n <= longestCycle && times < 3; n++ {
			for length, times = n, 1; (times+1)*n <= len(lines) && slices.Equal(lines[:n], lines[times*n:(times+1)*n]); {
				times++
			}
		}
		if times < 3 {
			length, times = 1, 1
		}
		text.WriteString(strings.Join(lines[:length], ""))
		if times > 1 {
			fmt.Fprintf(&text, "    ... %d more times the %s above\n", times-1, strings.TrimPrefix(phrase.Count(length, "frame"), "1 "))
		}
		lines = lines[length*times:]
	}
	return text.String()
}
