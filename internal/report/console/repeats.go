package console

import (
	"fmt"
	"strconv"

	"ctestrun/internal/result"
)

// printRepeats says how often tests ran under --repeat, and how often they failed.
func (c *Console) printRepeats(run *result.Run) {
	unsteady, steady := map[string][]string{}, map[string][]string{}
	for i := range run.Tests {
		runs, failed := 0, 0
		for _, a := range run.Tests[i].Attempts {
			if a.Retry > 0 || a.Tentative() {
				continue
			}
			if a.Status == result.Failed {
				failed++
			}
			if a.Status == result.Failed || a.Status == result.Passed {
				runs++
			}
		}
		switch name := testName(&run.Tests[i]); {
		case runs < 2:
		case failed == 0:
			tally := "passed all " + strconv.Itoa(runs) + " runs"
			steady[tally] = append(steady[tally], name)
		default:
			tally := fmt.Sprintf("failed %d of %d runs, %.3g%%", failed, runs, 100*float64(failed)/float64(runs))
			unsteady[tally] = append(unsteady[tally], name)
		}
	}
	c.printGroups(green, "Repeated", largestFirst(steady))
	c.printGroups(red, "Repeated", largestFirst(unsteady))
}
