// Package environ reads and changes the environment that a process is to get.
package environ

import (
	"runtime"
	"slices"
	"strings"
)

// List is an environment: KEY=VALUE entries, of which the last for a key counts.
type List []string

// Lookup returns the value of a variable, and whether it is set.
func (l List) Lookup(name string) (string, bool) {
	for _, pair := range slices.Backward(l) {
		if key, value, _ := strings.Cut(pair, "="); sameName(key, name) {
			return value, true
		}
	}
	return "", false
}

// Get returns the value of a variable, or "".
func (l List) Get(name string) string {
	value, _ := l.Lookup(name)
	return value
}

// With returns a copy in which each NAME=VALUE replaces entries of that name, and each bare NAME removes them.
func (l List) With(changes ...string) List {
	l = slices.Clone(l)
	for _, change := range changes {
		name, _, set := strings.Cut(change, "=")
		if l = l.Without(func(key string) bool { return sameName(key, name) }); set {
			l = append(l, change)
		}
	}
	return l
}

// WithDefaults returns a copy with those of the pairs that are not set yet.
func (l List) WithDefaults(pairs ...string) List {
	l = slices.Clone(l)
	for _, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		if _, set := l.Lookup(name); !set {
			l = append(l, pair)
		}
	}
	return l
}

// Without returns a copy that lacks the variables for whose names drop is true.
func (l List) Without(drop func(name string) bool) List {
	return slices.DeleteFunc(slices.Clone(l), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return drop(name)
	})
}

// ChangesTo lists what turns l into other: NAME to unset a variable, and then NAME=VALUE to set one.
// A variable that other sets once more counts as changed, even to the same value.
func (l List) ChangesTo(other List) []string {
	unmatched := map[string]int{}
	for _, pair := range l {
		unmatched[pair]++
	}
	var unset, set []string
	for _, pair := range other {
		if unmatched[pair]--; unmatched[pair] < 0 {
			set = append(set, pair)
		}
	}
	for _, pair := range l {
		if name, _, _ := strings.Cut(pair, "="); unmatched[pair] > 0 {
			unset = append(unset, name)
		}
	}
	return append(unset, set...)
}

func sameName(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}
