package ctest

import (
	"time"

	"ctestrun/internal/proc/environ"
)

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
