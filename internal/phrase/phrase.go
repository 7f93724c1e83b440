// Package phrase puts counts and long lists into words, the same way in every message.
package phrase

import (
	"strconv"
	"strings"
)

// Count is a number with its noun, such as "1 test" or "2 processes".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// SomeOf lists up to limit names and counts the rest.
func SomeOf(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:limit], ", ") + " and " + strconv.Itoa(len(names)-limit) + " more"
}
