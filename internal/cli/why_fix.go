package cli

import (
	"math"
	"slices"
	"strconv"

	"ctestrun/internal/config"
	"ctestrun/internal/ctest"
	"ctestrun/internal/engine/why"
	"ctestrun/internal/report/console"
)

// fix prints what to paste, if the finding is precise enough for that.
func (r *whyReport) fix() {
	victim := r.Victim
	// A suite's command is unknown to CMake.
	inCMake := !slices.ContainsFunc(append([]int{victim}, r.Tests...), func(test int) bool { return r.Plan.Tests[test].Number == 0 })
	switch {
	case r.Verdict == why.FailsBeside:
		r.fixClash(inCMake)
	case r.Proof == why.Crowd || r.Proof == why.Once && len(r.Tests) > 1:
	case r.Verdict == why.FailsAfter:
		r.say("\nHave %s clean up, or give the tests separate files.", r.names(r.Tests))
		if inCMake {
			r.say("Until then this runs %s first, which helps in a fresh tree:", r.name(victim))
			r.property(r.Tests, "DEPENDS", r.Plan.Tests[victim].Name)
		}
	case inCMake:
		r.fixOrder()
	default:
		r.say("\nMake the work that it needs a step in %s, and name that step in `needs`.", config.FileName)
	}
}

func (r *whyReport) fixClash(inCMake bool) {
	victim := r.Victim
	// One lock between the victim and any test that is needed for the failure ends it.
	locked := []int{victim, r.Tests[0]}
	if r.Proof == why.Crowd {
		locked = append([]int{victim}, r.Tests...)
	}
	lock := r.resourceName(victim)
	where := "In " + config.FileName + ", add:"
	if inCMake {
		where = "Or, if you cannot edit the CMake files, add to " + config.FileName + ":"
		r.say("\nTo fix it, add to CMakeLists.txt:")
		if r.Starved || len(r.Tests) > 1 {
			r.property([]int{victim}, "RUN_SERIAL", "TRUE")
			r.suggestProcessors()
		} else {
			r.property(locked, "RESOURCE_LOCK", lock)
		}
	} else {
		r.say("")
	}
	if len(locked) > shownTests {
		return
	}
	names := make([]string, len(locked))
	for i, test := range locked {
		names[i] = r.Plan.Tests[test].Name
	}
	r.say("%s\n  %s", where, console.Printable(config.LockEntry(lock, slices.Compact(names))))
}

// suggestProcessors offers the gentler fix for tests that were seen to use several cores.
func (r *whyReport) suggestProcessors() {
	for _, test := range r.Tests {
		demand := int(math.Round(r.Failure.Others[test].CPU.Demand()))
		if r.Starved && r.Proof == why.Proven && demand > max(1, r.Plan.Tests[test].Processors) {
			r.say("Or tell ctest how many cores %s keeps busy:", r.name(test))
			r.property([]int{test}, "PROCESSORS", strconv.Itoa(demand))
		}
	}
}

func (r *whyReport) fixOrder() {
	victim := &r.Plan.Tests[r.Victim]
	var missing []string
	for _, test := range r.Tests {
		if name := r.Plan.Tests[test].Name; !slices.Contains(victim.Depends, name) {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		r.say("\nTo fix it, add to CMakeLists.txt:")
		r.property([]int{r.Victim}, "DEPENDS", missing...)
		r.say("Or use a fixture, which also works when only %s is selected:", r.name(r.Victim))
	} else {
		r.say("\nDEPENDS only orders the tests that are selected. A fixture brings them in; add to CMakeLists.txt:")
	}
	fixture := r.resourceName(r.Tests[0])
	r.property(r.Tests, "FIXTURES_SETUP", fixture)
	r.property([]int{r.Victim}, "FIXTURES_REQUIRED", fixture)
}

// resourceName names a lock or a fixture after a test.
func (r *whyReport) resourceName(test int) string {
	return "for-" + ctest.Identifier(r.Plan.Tests[test].Name)
}

func (r *whyReport) property(numbers []int, name string, values ...string) {
	tests := make([]*ctest.Test, len(numbers))
	for i, number := range numbers {
		tests[i] = &r.Plan.Tests[number]
	}
	for _, line := range ctest.SettingCode(tests, name, values...) {
		r.say("  %s", console.Printable(line))
	}
}
