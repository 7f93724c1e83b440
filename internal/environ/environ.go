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

// With returns a copy in which the pairs replace entries of the same name.
func (l List) With(pairs ...string) List {
	l = slices.Clone(l)
	for _, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		l = append(l.Without(func(key string) bool { return sameName(key, name) }), pair)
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

func sameName(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}
