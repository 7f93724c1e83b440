// Package check judges a test by what it printed and the files that it left,
// and takes numbers from its output.
package check

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Rules are the checks on one test. Patterns over output are Go's and see one
// line at a time. Patterns over files are globs, in which ** crosses folders.
type Rules struct {
	Must    []string `json:"must,omitempty"`    // each matches some line
	MustNot []string `json:"mustNot,omitempty"` // none matches any line
	Metrics []Metric `json:"metrics,omitempty"`
	Traces  []Trace  `json:"traces,omitempty"`
	Files   []string `json:"files,omitempty"`   // each matches some file
	NoFiles []string `json:"noFiles,omitempty"` // none matches any file
}

// Metric is a number in the output: the first group of Match. Every occurrence
// must lie within the bounds, and the last is recorded.
type Metric struct {
	Name  string   `json:"name"`
	Match string   `json:"match"`
	Min   *float64 `json:"min,omitempty"`
	Max   *float64 `json:"max,omitempty"`
}

// Trace asks that File match at least one file, and that each of them be a
// Chrome trace that holds the events.
type Trace struct {
	File   string   `json:"file"`
	Events []Events `json:"events,omitempty"`
}

// Events bounds how many events of a trace have a name, a category, or both.
// Without bounds there must be at least one.
type Events struct {
	Name     string `json:"name,omitempty"`
	Category string `json:"category,omitempty"`
	Min      *int   `json:"min,omitempty"`
	Max      *int   `json:"max,omitempty"`
}

// IsZero reports whether there is nothing to check.
func (r Rules) IsZero() bool {
	return len(r.Must)+len(r.MustNot)+len(r.Metrics)+len(r.Traces)+len(r.Files)+len(r.NoFiles) == 0
}

// Merge returns the rules of both.
func (r Rules) Merge(other Rules) Rules {
	return Rules{
		Must:    slices.Concat(r.Must, other.Must),
		MustNot: slices.Concat(r.MustNot, other.MustNot),
		Metrics: slices.Concat(r.Metrics, other.Metrics),
		Traces:  slices.Concat(r.Traces, other.Traces),
		Files:   slices.Concat(r.Files, other.Files),
		NoFiles: slices.Concat(r.NoFiles, other.NoFiles),
	}
}

// Validate returns the first mistake in the rules.
func (r Rules) Validate() error {
	for _, expr := range slices.Concat(r.Must, r.MustNot) {
		if _, err := compile(expr); err != nil {
			return err
		}
	}
	for _, metric := range r.Metrics {
		if err := metric.validate(); err != nil {
			return fmt.Errorf("metric %s: %w", metric.Name, err)
		}
	}
	globs := slices.Concat(r.Files, r.NoFiles)
	for _, trace := range r.Traces {
		globs = append(globs, trace.File)
		for _, events := range trace.Events {
			if err := events.validate(); err != nil {
				return fmt.Errorf("trace %s: %w", trace.File, err)
			}
		}
	}
	for _, glob := range globs {
		if glob == "" || !doublestar.ValidatePattern(glob) {
			return fmt.Errorf("%q is not a pattern for files", glob)
		}
		// Taken as a name it would match nothing, and a forbidden file would go unseen.
		if strings.HasPrefix(glob, "$") {
			return fmt.Errorf("%q starts with a variable: write the path from the artifact folder", glob)
		}
	}
	return nil
}

func (m Metric) validate() error {
	pattern, err := compile(m.Match)
	switch {
	case err != nil:
		return err
	case pattern.NumSubexp() == 0:
		return fmt.Errorf("pattern `%s` needs a group around the number, such as ([0-9.]+)", m.Match)
	case m.Min != nil && m.Max != nil && *m.Min > *m.Max:
		return errors.New("min is above max")
	}
	return nil
}

func (e Events) validate() error {
	switch {
	case e.Min != nil && *e.Min < 0, e.Max != nil && *e.Max < 0:
		return errors.New("a count of events cannot be negative")
	case e.Min != nil && e.Max != nil && *e.Min > *e.Max:
		return errors.New("min is above max")
	}
	return nil
}

func compile(expr string) (*regexp.Regexp, error) {
	if expr == "" {
		return nil, errors.New("an empty pattern matches everything")
	}
	return regexp.Compile(expr)
}
