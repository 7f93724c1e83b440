package record

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"ctestrun/internal/result"
)

// summary is a JSON record without its tests.
type summary struct {
	header
	Verdict result.Verdict `json:"verdict"`
	Counts  counts         `json:"counts"`
	result.Run
}

type counts struct {
	Total    int `json:"total"`
	Passed   int `json:"passed"`
	Flaky    int `json:"flaky"`
	Failed   int `json:"failed"`
	Allowed  int `json:"allowed,omitempty"`
	Errors   int `json:"errors"`
	Skipped  int `json:"skipped"`
	Disabled int `json:"disabled"`
	Unmet    int `json:"unmet"`
	Cached   int `json:"cached,omitempty"`
}

// judgedTest spares a reader the rules by which attempts settle a test.
type judgedTest struct {
	Status  result.Status `json:"status"`
	Flaky   bool          `json:"flaky,omitempty"`
	Allowed bool          `json:"allowed,omitempty"`
	Cached  bool          `json:"cached,omitempty"`
	*result.Test
}

// WriteJSON writes the run as one JSON object, with a line for each test.
// It holds only one test's text in memory at a time.
func WriteJSON(w io.Writer, run *result.Run) error {
	head := summary{header{recordFormat, version}, run.Verdict(), counts(run.Counts()), *run}
	head.Tests = nil

	var text bytes.Buffer
	encoder := newEncoder(&text)
	if err := encoder.Encode(head); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	_, _ = out.Write(bytes.TrimSuffix(text.Bytes(), []byte("}\n")))
	_, _ = out.WriteString(`,"tests":[`)
	separator := "\n"
	for i := range run.Tests {
		test := &run.Tests[i]
		text.Reset()
		text.WriteString(separator)
		outcome := test.Outcome()
		if err := encoder.Encode(judgedTest{outcome.Status, test.Flaky(), outcome.Excused(), outcome.Cached, test}); err != nil {
			return fmt.Errorf("test %q: %w", test.Name, err)
		}
		_, _ = out.Write(bytes.TrimSuffix(text.Bytes(), []byte("\n")))
		separator = ",\n"
	}
	_, _ = out.WriteString("\n]}\n")
	return out.Flush() // reports the first write that failed
}
