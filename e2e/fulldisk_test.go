//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ctestrun/internal/result"
)

// With TMPDIR full, a run either ends as it would have, with ctest's log whole, or says which disk is full.
func TestFullTemporaryFolder(t *testing.T) {
	t.Parallel()
	const fill = `cat /dev/zero >"$TMPDIR/` + filler + `" 2>/dev/null`
	for name, c := range map[string]struct {
		fullAtFirst bool
		hog, last   string
		exit        int
	}{
		"before the run": {fullAtFirst: true, hog: "true", last: "true"},
		"by a test":      {hog: fill, last: "true"},
		"in a red run":   {hog: fill, last: "false", exit: 1},
		"for a while":    {hog: fill, last: `rm "$TMPDIR/` + filler + `"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t)
			tr.ownMounts()
			tr.mountDisk(tr.temp)
			if c.fullAtFirst {
				tr.fill(tr.temp)
			}
			// Each prints more than is left in a page of a file that exists already.
			const say = `printf '%9000s\n' "said $0"`
			tr.define(fmt.Sprintf("test first: %[1]s\ntest hog DEPENDS=first: %[2]s; %[1]s\ntest after DEPENDS=hog: %[1]s\ntest last DEPENDS=after: %[1]s; %[3]s\n", say, c.hog, c.last))

			run := tr.start(tr.command("-j2", "--retries", "0"))
			code := tr.wait(run)
			tr.leavesNoProcess()
			namesDisk := strings.Contains(run.printed(), tr.temp)
			if code != c.exit && (code != result.ExitBroken || !namesDisk) {
				t.Errorf("exit code %d, want %d, or 3 and the disk's name:\n%s", code, c.exit, run.printed())
			}
			log, _ := os.ReadFile(filepath.Join(tr.tree, "Testing", "Temporary", "LastTest.log")) // a missing log is not whole
			if whole := strings.Count(string(log), strings.Repeat(" ", 8000)+"said "); whole != 4 && !namesDisk {
				t.Errorf("LastTest.log holds %d of 4 tests, and no message names the disk:\n%s", whole, run.printed())
			}

			text, err := os.ReadFile(tr.report("results.xml"))
			tr.must(err)
			report, err := parseReport(text)
			tr.must(err)
			for _, testcase := range report.find("testcase") {
				want := "passed"
				if testcase.attr("name") == "last" && c.exit != 0 {
					want = "failed"
				}
				if got, _ := testcase.outcome(); got != want && (got != "error" || code != result.ExitBroken) {
					t.Errorf("%s is %s, want %s", testcase.attr("name"), got, want)
				}
			}
		})
	}
}
