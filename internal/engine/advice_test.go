package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/plan"
	"ctestrun/internal/result"
)

func TestAdvice(t *testing.T) {
	program := filepath.Join(t.TempDir(), "unit")
	if err := os.WriteFile(program, []byte("GTEST_TOTAL_SHARDS\x00"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		tests, slots int
		each         time.Duration
		arg, output  string
		want         string
	}{
		{1, 4, time.Minute, "--verbose", "", "slots stood idle while unit0 ran: --split may cut 1m0s to as little as 15s"},
		{1, 1, time.Minute, "--verbose", "", ""},
		{1, 4, time.Second, "--verbose", "", ""},
		{1, 4, time.Minute, "--gtest_repeat=2", "", ""},
		{4, 4, time.Minute, "--verbose", "", ""},
		{20, 2, time.Second, "--gtest_filter=A.a", "ran. (0 ms total)", "most of the time went on starting processes: --batch may cut 10s to about 1s"},
		{20, 2, time.Second, "--gtest_filter=A.a", "ran. (990 ms total)", ""},
	} {
		sel := &Selection{Suite: &config.Suite{}, Plan: &plan.Plan{Rules: make([]plan.Rules, c.tests)}}
		var tests []result.Test
		for i := range c.tests {
			name, start := fmt.Sprint("unit", i), time.Unix(1, 0).Add(c.each*time.Duration(i/c.slots))
			sel.Tests, sel.Plan.Tests = append(sel.Tests, i), append(sel.Plan.Tests, ctest.Test{Number: i + 1, Name: name, Command: []string{program, c.arg}})
			tests = append(tests, result.Test{Name: name, Attempts: []result.Attempt{{Status: result.Passed, Start: start, Duration: c.each, Output: c.output}}})
		}
		if got := advise(sel, tests, c.slots); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
