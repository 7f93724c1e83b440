package console

import (
	"cmp"
	"slices"
	"strings"

	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

// printStacks prints at most n lines of an attempt's stacks, and counts the rest.
func (c *Console) printStacks(indent, stacks string, n int) {
	lines, more := abridge(stacks, n)
	for _, line := range lines {
		if strings.HasPrefix(line, result.OwnFrame) {
			line = c.style.paint(bold, line)
		}
		c.print(indent + line)
	}
	if more > 0 {
		c.print(indent + c.style.paint(dim, "... the report has "+phrase.Count(more, "more line")+" of these stacks"))
	}
}

// abridge returns, as safe text, the n lines of stacks that say most: headings and the
// project's own frames before other frames, and of each kind the innermost.
func abridge(stacks string, n int) (lines []string, more int) {
	type line struct {
		text        string
		place, rank int
	}
	var all []line
	own, foreign := 0, 0
	for text := range strings.Lines(stacks) {
		l := line{text: strings.TrimSuffix(text, "\n"), place: len(all)}
		switch {
		case strings.HasPrefix(text, result.OwnFrame):
			l.rank = own
			own++
		case strings.HasPrefix(text, strings.Repeat(" ", len(result.OwnFrame))):
			l.rank = n + foreign
			foreign++
		default:
			own, foreign = 0, 0
		}
		all = append(all, l)
	}
	slices.SortStableFunc(all, func(a, b line) int { return cmp.Compare(a.rank, b.rank) })
	kept, more := first(all, n)
	slices.SortFunc(kept, func(a, b line) int { return cmp.Compare(a.place, b.place) })
	for _, l := range kept {
		lines = append(lines, cleanOutput(phrase.Clip(l.text, maxLineBytes), false))
	}
	return lines, more
}
