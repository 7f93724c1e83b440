package console

import (
	"strings"
	"testing"
)

func TestCutStacksKeepHeadingsAndOwnFrames(t *testing.T) {
	stacks := "process 1: a\n  1 thread:\n    wait\n" + strings.Repeat("    deep\n", 50) + "  > first\n    start\n  2 threads:\n" + strings.Repeat("  > again\n", 3)
	for n, want := range map[int]string{
		5: "process 1: a|  1 thread:|  > first|  2 threads:|  > again",
		8: "process 1: a|  1 thread:|    wait|  > first|  2 threads:|  > again|  > again|  > again",
	} {
		if lines, more := abridge(stacks, n); strings.Join(lines, "|") != want || more != 59-n {
			t.Errorf("in %d lines: %q and %d more", n, lines, more)
		}
	}
}
