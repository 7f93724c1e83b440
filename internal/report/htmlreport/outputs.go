package htmlreport

import (
	"fmt"
	"sort"

	"ctestrun/internal/result"
	"ctestrun/internal/result/phrase"
)

const (
	// allOutputLimit, in bytes before compression, keeps the page quick to open.
	allOutputLimit = 24 << 20
	// oneOutputLimit keeps a browser quick to lay one output out.
	oneOutputLimit = 256 << 10

	// When not everything fits, outputs are cut to lengths in these proportions.
	// Of thousands of failures people read the first few.
	leadingFailures = 20
	leadingWeight   = 1024
	failureWeight   = 32
	passWeight      = 1
)

// outputs holds what tests and steps printed, and shares the page's room out among them.
type outputs struct {
	all      []output
	failures int
}

type output struct {
	text   string
	weight int
}

func (o output) allowance(level int) int {
	return min(len(o.text), level*o.weight, oneOutputLimit)
}

// add returns the numbers, from 1, of an attempt's output and stacks, or 0 for what it lacks.
func (o *outputs) add(a *result.Attempt) (printed, stacks int) {
	if a.Output == "" && a.Stacks == "" {
		return 0, 0
	}
	weight := passWeight
	if !a.Status.OK() {
		weight = failureWeight
		o.failures++
		if o.failures <= leadingFailures {
			weight = leadingWeight
		}
	}
	return o.addText(a.Output, weight), o.addText(a.Stacks, weight)
}

func (o *outputs) addText(text string, weight int) int {
	if text == "" {
		return 0
	}
	o.all = append(o.all, output{text, weight})
	return len(o.all)
}

// packWithin packs as much as fits in room bytes. How much that is shows only after compression.
func (o *outputs) packWithin(room int) (string, error) {
	budget := allOutputLimit
	for {
		level := sort.Search(oneOutputLimit, func(level int) bool { return o.size(level+1) > budget })
		texts := make([]string, len(o.all))
		for i, out := range o.all {
			texts[i] = excerpt(out.text, out.allowance(level))
		}
		packed, err := pack(texts)
		if err != nil || len(packed) <= room || level == 0 {
			return packed, err
		}
		budget = int(0.9 * float64(o.size(level)) * float64(room) / float64(len(packed)))
	}
}

func (o *outputs) size(level int) int {
	total := 0
	for _, out := range o.all {
		total += out.allowance(level)
	}
	return total
}

// excerpt keeps limit bytes: a quarter from the start and the rest from the end, where a test says why it failed.
func excerpt(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	head, tail := phrase.Head(s, limit/4), phrase.Tail(s, limit-limit/4)
	return fmt.Sprintf("%s\n[… %d bytes left out of this page …]\n%s", head, len(s)-len(head)-len(tail), tail)
}
