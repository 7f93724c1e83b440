package config

import (
	"fmt"
	"strings"

	"ctestrun/internal/pattern"
)

// LockEntry writes the line of a config that gives exactly these tests a lock.
func LockEntry(lock string, tests []string) string {
	patterns := make([]string, len(tests))
	for i, name := range tests {
		patterns[i] = scalar("^" + pattern.Quote(name) + "$")
	}
	return fmt.Sprintf("locks: {%s: [%s]}", scalar(lock), strings.Join(patterns, ", "))
}
