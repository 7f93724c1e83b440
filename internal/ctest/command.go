package ctest

import (
	"strconv"
	"time"

	"ctestrun/internal/environ"
)

// Command is the command line that runs the directory, if it is started at once.
func (d *Directory) Command(now time.Time) []string {
	// The job holds every fixture that is to run, so ctest must add none.
	argv := append([]string{d.Program, "-V", "-j", strconv.Itoa(d.Parallel), "-FA", ".*", "--no-tests=ignore"}, d.configArgs()...)
	add := func(wanted bool, words ...string) {
		if wanted {
			argv = append(argv, words...)
		}
	}
	o := d.Options
	stop, sound := stopTime(now, d.Deadline, zone(d.Env))
	add(sound, "--stop-time", stop)
	add(d.Retry, "--rerun-failed")
	add(!d.Retry && d.picked, "-I", "numbers")
	add(o.Timeout > 0, "--timeout", Seconds(o.Timeout))
	add(o.Repeat != "", "--repeat", o.Repeat)
	add(o.StopOnFailure, "--stop-on-failure")
	add(o.TestLoad > 0, "--test-load", strconv.Itoa(o.TestLoad))
	add(o.ScheduleRandom, "--schedule-random")
	add(o.ResourceSpecFile != "", "--resource-spec-file", o.ResourceSpecFile)
	add(true, o.Forwarded...)
	add(len(o.TestArgs) > 0, append([]string{"--"}, o.TestArgs...)...)
	return argv
}

func (d *Directory) configArgs() []string {
	if d.Options.BuildConfig == "" {
		return nil
	}
	return []string{"-C", d.Options.BuildConfig}
}

// Environment is the job's, less the variables that would have ctest print a
// test's output a second time, where it could pass for a result.
func (d *Directory) Environment() []string {
	return environ.List(d.Env).Without(func(name string) bool {
		return name == "CTEST_OUTPUT_ON_FAILURE" || name == "CTEST_PROGRESS_OUTPUT"
	})
}

// zone is the time zone that ctest will be in, or nil if Go cannot read its name as the C library does.
func zone(env environ.List) *time.Location {
	name, set := env.Lookup("TZ")
	if !set {
		return time.Local
	}
	location, _ := time.LoadLocation(name)
	return location
}

// stopTime spells a deadline for --stop-time, or says that ctest would misread
// any spelling. It is a backstop, and never falls before the deadline.
func stopTime(now, deadline time.Time, zone *time.Location) (string, bool) {
	const margin = 10 * time.Second // ctest may be this slow to start
	// ctest's timers fire early by as long as it took to launch the tests, and
	// it kills at once, where we would let a test end itself first.
	const lag = 3 * time.Second
	left := deadline.Sub(now)
	// ctest takes a time that has just passed for tomorrow, and wraps at a day.
	if zone == nil || left < 2*time.Second || left > 23*time.Hour {
		return "", false
	}
	// It takes the zone's offset to be the local hour less the UTC hour, in any zone.
	offset := func(at time.Time) time.Duration {
		return time.Duration((at.In(zone).Hour()-at.UTC().Hour()+24)%24) * time.Hour
	}
	if offset(now) != offset(now.Add(margin)) {
		return "", false
	}
	return deadline.Add(lag).UTC().Add(offset(now)).Format(time.TimeOnly), true
}
