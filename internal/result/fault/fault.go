// Package fault is an error that a user reads: what went wrong, what to do, and the exit code.
package fault

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"ctestrun/internal/result"
)

// Error pairs a cause with an exit code and a hint.
type Error struct {
	Exit int
	Err  error
	Hint string
}

// Usage marks a wrong flag, pattern, model or config.
func Usage(err error, hint string) error {
	return &Error{Exit: result.ExitUsage, Err: err, Hint: hint}
}

// Broken marks a failure of the run itself.
func Broken(err error, hint string) error {
	return &Error{Exit: result.ExitBroken, Err: err, Hint: hint}
}

func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Err.Error()
	}
	return e.Err.Error() + "\n  " + e.Hint
}

func (e *Error) Unwrap() error { return e.Err }

// ExitCode is the code for an error. One that nobody marked means that the run broke.
func ExitCode(err error) int {
	if marked, ok := errors.AsType[*Error](err); ok {
		return marked.Exit
	}
	return result.ExitBroken
}

// DidYouMean returns `did you mean "x"? ` for the closest known word, or "" if none is close.
func DidYouMean(word string, known []string) string {
	best, limit := "", max(2, len(word)/3)+1
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); d < limit {
			best, limit = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q? ", best)
}
