package watch

import (
	"maps"
	"math"
	"slices"
)

// phase is what a round is doing.
type phase int

const (
	waiting  phase = iota
	building       // the steps and the build
	running        // the tests
)

// patience says for how many spells in a row a file's change is taken for an edit.
// A spell is one stretch of a phase: one build, or one run of the tests.
type patience struct {
	// cancels is how often it ends the round at once, and repeats how often the work is at least done again.
	cancels, repeats int
}

const (
	endless = math.MaxInt
	// chatter is the streak from which a file does not count between the rounds either, as a server's log should not.
	chatter = 4
)

// habit is that of a file which has changed in each of the latest spells of a phase.
type habit struct {
	streak, lastSpell int
	created           bool // in the first of them
}

type habitKey struct {
	path string
	phase
}

// judge tells edits from what a round writes itself. The system does not say who wrote a file, so it goes by what
// the file is, and by the fact that a round which writes a file does so each time. It does no I/O.
type judge struct {
	*area
	phase phase
	spell int
	// edited are the files that have been written while nothing ran.
	edited map[string]bool
	habits map[habitKey]habit
}

func newJudge() *judge {
	return &judge{area: new(area), edited: map[string]bool{}, habits: map[habitKey]habit{}}
}

func (j *judge) enter(p phase) { j.phase, j.spell = p, j.spell+1 }

// isBuiltFrom reports whether a build may be reading the file.
func (j *judge) isBuiltFrom(path string) bool { return j.sources[path] || isCode(path) }

func (j *judge) patienceWith(path string, h habit) patience {
	code := isCode(path) || matches(j.stepInputs, path)
	known := j.sources[path] || code && j.edited[path]
	switch {
	case matches(j.stepOutputs, path) || j.isOutput(path):
		return patience{}
	case j.phase == running && j.written[path] && known:
		return patience{0, 1}
	case j.phase == running && j.written[path]:
		return patience{}
	case j.phase == running && (known || j.inputs[path] && j.edited[path]):
		return patience{20, endless} // now and then the tests get to their end, and show what they write
	case j.phase == running && j.inputs[path]:
		return patience{3, 5} // a test that is not traced may write it
	case known:
		return patience{10, 12}
	case code && !h.created && j.phase == running:
		return patience{5, 7}
	case code && !h.created:
		return patience{1, 3}
	case j.edited[path]:
		return patience{0, chatter}
	case code || !h.created || j.phase == building:
		return patience{0, 1}
	}
	return patience{}
}

// isEdit judges a change between two rounds. An echo is one that comes just after a round, as the end of its log does.
func (j *judge) isEdit(c change, echo bool) bool {
	streak := max(j.habits[habitKey{c.path, building}].streak, j.habits[habitKey{c.path, running}].streak)
	switch {
	case j.names(c.path) || isCode(c.path):
		delete(j.habits, habitKey{c.path, building})
		delete(j.habits, habitKey{c.path, running})
	case streak >= chatter || streak > 0 && echo:
		return false
	}
	if c.removed {
		delete(j.edited, c.path)
	} else if streak == 0 || isCode(c.path) {
		j.edited[c.path] = true
	}
	return true
}

// cancels notes a change during a round, and reports whether that is outdated for sure.
func (j *judge) cancels(c change) bool {
	key := habitKey{c.path, j.phase}
	h := j.habits[key]
	if h.streak == 0 {
		h.created = c.created
	}
	if h.lastSpell != j.spell {
		h.streak, h.lastSpell = h.streak+1, j.spell
	}
	j.habits[key] = h
	return h.streak <= j.patienceWith(c.path, h).cancels
}

// review ends a spell that was not cancelled. It returns the files for whose sake the work is to be done again,
// and those that looked like sources but have now changed too often for that.
func (j *judge) review() (doubtful, givenUp []string) {
	maps.DeleteFunc(j.habits, func(key habitKey, h habit) bool { return key.phase == j.phase && h.lastSpell != j.spell })
	for key, h := range j.habits {
		switch p := j.patienceWith(key.path, h); {
		case key.phase != j.phase:
		case p.repeats == endless:
			doubtful = append(doubtful, key.path)
			delete(j.habits, key)
		case h.streak <= p.repeats:
			doubtful = append(doubtful, key.path)
		case p.repeats > 1 && (h.streak == p.repeats+1 || j.sources[key.path]):
			givenUp = append(givenUp, key.path)
		}
	}
	slices.Sort(doubtful)
	slices.Sort(givenUp)
	return doubtful, givenUp
}
