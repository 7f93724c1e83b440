// Package launch works out the processes that start a command on several ranks.
package launch

import (
	"runtime"
	"slices"
	"strings"
)

// Env is an environment: KEY=VALUE entries, of which the last for a key counts.
type Env []string

// Lookup returns the value of a variable, and whether it is set.
func (e Env) Lookup(name string) (string, bool) {
	for _, pair := range slices.Backward(e) {
		if key, value, _ := strings.Cut(pair, "="); sameName(key, name) {
			return value, true
		}
	}
	return "", false
}

// Get returns the value of a variable, or "".
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// With returns a copy in which the pairs replace entries of the same name.
func (e Env) With(pairs ...string) Env {
	e = slices.Clone(e)
	for _, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		e = append(e.without(func(key string) bool { return sameName(key, name) }), pair)
	}
	return e
}

// withDefaults returns a copy with those of the pairs that are not set yet.
func (e Env) withDefaults(pairs ...string) Env {
	e = slices.Clone(e)
	for _, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		if _, set := e.Lookup(name); !set {
			e = append(e, pair)
		}
	}
	return e
}

func (e Env) without(drop func(name string) bool) Env {
	return slices.DeleteFunc(slices.Clone(e), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return drop(name)
	})
}

func sameName(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}
