package ctest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
)

// ShowJSON writes ctest's own json-v1 listing, cut down to the given tests.
func (t *Tree) ShowJSON(ctx context.Context, w io.Writer, tests []Test) error {
	said, err := t.query(ctx, t.subdirs(), "", "--show-only=json-v1")
	if err != nil {
		return err
	}
	var listing struct {
		BacktraceGraph json.RawMessage   `json:"backtraceGraph"`
		Kind           string            `json:"kind"`
		Tests          []json.RawMessage `json:"tests"`
		Version        json.RawMessage   `json:"version"`
	}
	// Test discovery may have printed something first.
	start := bytes.LastIndex(said.stdout, []byte("\n  \"backtraceGraph\""))
	if err := json.Unmarshal(append([]byte("{"), said.stdout[max(0, start):]...), &listing); err != nil {
		return fmt.Errorf("cannot read ctest's listing of %s: %w", t.Dir, err)
	}
	wanted := map[string]bool{}
	for i := range tests {
		wanted[tests[i].Name] = true
	}
	listing.Tests = slices.DeleteFunc(listing.Tests, func(entry json.RawMessage) bool {
		var test struct{ Name string }
		return json.Unmarshal(entry, &test) != nil || !wanted[test.Name]
	})
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(listing)
}
