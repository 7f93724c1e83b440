//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"ctestrun/internal/result"
)

var floodSize = flag.Int("flood", 192, "the megabytes that a test prints in TestFlood")

// floodMemory is the most that ctestrun may take, in MB, however much a test prints.
const floodMemory = 128

func TestFlood(t *testing.T) {
	t.Parallel()
	const lines, oneLine = `yes $(printf %04000d 0)`, `tr '\0' x </dev/zero`
	for _, c := range []struct {
		name, source string
		args         []string
	}{
		{"lines", lines, nil},
		{"one line", oneLine, nil},
		{"lines to a stalled reader", lines, []string{"-V"}},
		{"one line to a stalled reader", oneLine, []string{"-V"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			tr := newTrial(t)
			tr.define(fmt.Sprintf("test loud: echo first words; %s | head -c %dM; echo last words; false", c.source, *floodSize))
			reader, writer, err := os.Pipe()
			tr.must(err)
			defer writer.Close()
			cmd := tr.command(append(c.args, "--retries", "0")...)
			cmd.Stdout = writer
			run := tr.start(cmd)

			// ctest holds all of a test's output, so the usage that wait reports would be ctest's.
			inner, peak, text := -1, 0, []byte(nil)
			for ; !strings.Contains(string(text), "last words") && !run.ended(); time.Sleep(5 * time.Millisecond) {
				text, _ = os.ReadFile(tr.report("results.xml"))
				if inner >= 0 {
					peak = max(peak, peakMemory(inner))
				} else if all := tr.processes(); slices.ContainsFunc(all, isInner) {
					inner = all[slices.IndexFunc(all, isInner)].Pid
				}
			}
			tr.must(reader.Close())
			tr.exits(result.ExitFailed, run)
			t.Logf("ctestrun took %d MB", peak)
			if peak == 0 || peak > floodMemory {
				t.Errorf("that is not between 0 and %d MB", floodMemory)
			}
			text, err = os.ReadFile(tr.report("results.xml"))
			tr.must(err)
			if report := string(text); len(report) > 1<<20 || !strings.Contains(report, "first words") || !strings.Contains(report, "last words") {
				t.Errorf("the report, of %d bytes, is to hold just the start and the end of the output", len(report))
			}
		})
	}
}

func isInner(p process) bool { return p.name == "ctr-inner" }

// peakMemory is the most that a process has had resident, in MB, or 0 if it has ended.
func peakMemory(pid int) (megabytes int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	kilobytes := 0
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes >> 10
}
