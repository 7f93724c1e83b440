// Package history remembers what earlier runs taught about each test: how long
// it takes, how it ended, how much memory it needs and whether it needs cores to itself.
package history

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"ctestrun/internal/result"
)

// Key identifies a test across runs.
type Key struct {
	Suite string `json:"suite,omitempty"`
	Name  string `json:"name"`
	Class string `json:"class,omitempty"`
}

func keyOf(test *result.Test) Key { return Key{test.Suite, test.Name, test.Class}.stored() }

// stored returns the key as the file holds it. JSON cannot hold stray bytes,
// and ctest's reports repeat each name as its class.
func (k Key) stored() Key {
	if k.Class == k.Name {
		k.Class = ""
	}
	const mark = "\uFFFD"
	return Key{strings.ToValidUTF8(k.Suite, mark), strings.ToValidUTF8(k.Name, mark), strings.ToValidUTF8(k.Class, mark)}
}

func (k Key) compare(other Key) int {
	if order := strings.Compare(k.Name, other.Name); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(k.Suite, other.Suite), strings.Compare(k.Class, other.Class))
}

// History is the content of a history file. The zero value knows nothing.
// Goroutines may share one.
type History struct {
	runs    int
	entries []entry // sorted by key

	indexed sync.Once
	byName  map[string]*entry
}

// entry is what is known of one test.
type entry struct {
	Key
	// Day, counted from 1970, and Run say when a run last included the test.
	Day int `json:"day"`
	Run int `json:"run"`
	// Ran is when it was last judged, in milliseconds from 1970, or 0 if that is unknown.
	Ran int64 `json:"ran,omitempty"`
	// Outcomes has a letter for each recent run, oldest first.
	Outcomes string `json:"outcomes,omitempty"`
	// Durations are those of recent undisturbed passes, oldest first.
	Durations []micros `json:"micros,omitempty"`
	// Guess stands in until there is such a pass.
	Guess micros    `json:"guess,omitempty"`
	CPU   *cpuUsage `json:"cpu,omitempty"`
	// Peaks are the memory that it needed in recent runs, oldest first.
	Peaks []mebibytes `json:"peakMiB,omitempty"`
}

// micros is a duration in microseconds, which keeps the file short.
type micros int64

// maxMicros, about a day, keeps a sum over 100,000 tests from overflowing
// whatever a foreign report claims.
const maxMicros micros = 9e10

func toMicros(d time.Duration) micros { return min(max(micros(d.Microseconds()), 1), maxMicros) }

func (m micros) duration() time.Duration { return time.Duration(m) * time.Microsecond }

// Estimate returns how long the test is likely to take. If that very test is
// unknown, one of the same name will do, since the reports of ctest and other
// tools name suites and classes in their own ways.
func (h *History) Estimate(key Key) (time.Duration, bool) {
	key = key.stored()
	if e := h.find(key); e != nil && e.estimate() > 0 {
		return e.estimate().duration(), true
	}
	h.indexed.Do(h.indexNames)
	if e := h.byName[key.Name]; e != nil {
		return e.estimate().duration(), true
	}
	return 0, false
}

// indexNames finds the latest timed entry for each name that ctest may know a
// test by. GoogleTest's own reports split that name into Class.Name.
func (h *History) indexNames() {
	h.byName = make(map[string]*entry, len(h.entries))
	offer := func(name string, e *entry) {
		if held := h.byName[name]; held == nil || held.Run < e.Run {
			h.byName[name] = e
		}
	}
	for i := range h.entries {
		if e := &h.entries[i]; e.estimate() > 0 {
			offer(e.Name, e)
			if e.Class != "" {
				offer(e.Class+"."+e.Name, e)
			}
		}
	}
}

// Processors returns the PROCESSORS that the test should run with on a machine
// of so many cores, or 0 if it shares them well enough.
func (h *History) Processors(key Key, cores int) int {
	if e := h.find(key.stored()); e != nil {
		return e.CPU.processors(cores)
	}
	return 0
}

// Empty reports whether no test is known.
func (h *History) Empty() bool { return len(h.entries) == 0 }

// Last is what is known of the last run that judged a test.
type Last struct {
	Failed bool
	Ran    time.Time // zero if unknown
}

// Last reports whether the test is known at all, if only as Estimate knows it.
func (h *History) Last(key Key) (last Last, known bool) {
	e := h.find(key.stored())
	if e == nil {
		_, known = h.Estimate(key)
		return last, known
	}
	if last.Failed = e.failedLast(); e.Ran > 0 {
		last.Ran = time.UnixMilli(e.Ran + 1) // the part of a millisecond that was cut off
	}
	return last, true
}

// lately is for how many outcomes a flake is held against a test.
const lately = 10

// Doubts says whether the test failed in its last run, and whether it has flaked lately.
func (h *History) Doubts(key Key) (failed, flaked bool) {
	e := h.find(key.stored())
	return e != nil && e.failedLast(), e != nil && slices.Contains(lastOf([]byte(e.Outcomes), lately), Flaky)
}

func (e *entry) failedLast() bool {
	return strings.HasSuffix(e.Outcomes, string(Failed)) || strings.HasSuffix(e.Outcomes, string(TimedOut))
}

func (h *History) find(key Key) *entry {
	at := sort.Search(len(h.entries), func(i int) bool { return h.entries[i].compare(key) >= 0 })
	if at == len(h.entries) || h.entries[at].Key != key {
		return nil
	}
	return &h.entries[at]
}

// estimate is the median of the last few durations, which one odd run does not move.
func (e *entry) estimate() micros {
	if len(e.Durations) == 0 {
		return e.Guess
	}
	return median(lastOf(e.Durations, 5))
}

func median(durations []micros) micros {
	sorted := append(make([]micros, 0, keptDurations), durations...)
	slices.Sort(sorted)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func lastOf[T any](items []T, count int) []T { return items[max(0, len(items)-count):] }
