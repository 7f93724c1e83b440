package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"ctestrun/internal/result/fault"
)

// Each kind of value is parsed here, once, for flags, variables and the file alike.

// invalid is a wrong value. Its caller knows where the value stood, and adds that.
func invalid(text, problem, hint string) error {
	return fault.Usage(fmt.Errorf("%q %s", text, problem), hint)
}

// located puts a place in front of an error, and marks it as the user's.
func located(place string, err error) error {
	hint := ""
	if marked, ok := errors.AsType[*fault.Error](err); ok {
		err, hint = marked.Err, marked.Hint
	}
	return fault.Usage(fmt.Errorf("%s: %w", place, err), hint)
}

func isDigits(text string) bool {
	return text != "" && strings.Trim(text, "0123456789") == ""
}

func parseText(text string) (string, error) { return text, nil }

func parseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "y", "1":
		return true, nil
	case "false", "no", "off", "n", "0":
		return false, nil
	}
	return false, invalid(text, "is neither true nor false", "")
}

func isBool(text string) bool {
	_, err := parseBool(text)
	return err == nil || text == ""
}

// isOff is CMake's test for a false constant.
func isOff(text string) bool {
	on, err := parseBool(text)
	upper := strings.ToUpper(text)
	return err == nil && !on || slices.Contains([]string{"", "IGNORE", "NOTFOUND"}, upper) || strings.HasSuffix(upper, "-NOTFOUND")
}

func parseCount(text string) (int, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32)
	if err != nil || n < 0 {
		return 0, invalid(text, "is not a whole number from 0 to "+strconv.Itoa(math.MaxInt32), "")
	}
	return int(n), nil
}

func parsePositive(text string) (int, error) {
	n, err := parseCount(text)
	if err != nil || n == 0 {
		return 0, invalid(text, "is not a whole number above 0", "")
	}
	return n, nil
}

func parseOptionalCount(text string) (*int, error) {
	n, err := parseCount(text)
	return &n, err
}

func parseSeed(text string) (*uint64, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return nil, invalid(text, "is not a whole number", "")
	}
	return &n, nil
}

func parseNumber(text string) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, invalid(text, "is not a number", "write it as 1500 or 2.5, with no comma or unit")
	}
	return n, nil
}

func parseFactor(text string) (float64, error) {
	n, err := parseNumber(text)
	if err != nil || n <= 0 {
		return 0, invalid(text, "is not a number above 0", "write it as 10 or 2.5")
	}
	return n, nil
}

// ParseDuration reads 45m, 1h30m, 2700 (seconds) or 00:45:00.
func ParseDuration(text string) (time.Duration, error) {
	spelled := strings.TrimSpace(text)
	switch parts := strings.Split(spelled, ":"); {
	case len(parts) == 2 && isDigits(parts[0]) && isDigits(parts[1]):
		return 0, invalid(text, "could be hours and minutes, or minutes and seconds",
			fmt.Sprintf("write %[1]sh%[2]sm or %[1]sm%[2]ss", parts[0], parts[1]))
	case len(parts) == 3 && isDigits(parts[0]) && isSexagesimal(parts[1]) && isSexagesimal(parts[2]):
		spelled = parts[0] + "h" + parts[1] + "m" + parts[2] + "s"
	case isDigits(strings.Replace(spelled, ".", "", 1)):
		spelled += "s"
	}
	d, err := time.ParseDuration(spelled)
	if err != nil {
		d, err = time.ParseDuration(shortUnits(spelled))
	}
	if err != nil || d < 0 {
		return 0, invalid(text, "is not a duration", "write 45m, 1h30m, 2700 (seconds) or 00:45:00")
	}
	return d, nil
}

// shortUnits turns "1 hour 30 min" into 1h30m. Two numbers in a row stay apart.
func shortUnits(text string) string {
	return regexp.MustCompile(` *(?:(h)(?:ours?|rs?)?|(m)(?:inutes?|ins?)?|(s)(?:econds?|ecs?)?) *`).
		ReplaceAllString(strings.ToLower(text), "$1$2$3")
}

func isSexagesimal(text string) bool { return len(text) == 2 && isDigits(text) && text < "60" }

// parseStopTime gives the time left until the clock next shows the text.
func parseStopTime(text string) (time.Duration, error) { return untilClock(text, time.Now()) }

func untilClock(text string, now time.Time) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	for _, layout := range []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"} {
		clock, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		stop := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
		if stop.Before(now.Truncate(time.Second)) {
			stop = stop.AddDate(0, 0, 1)
		}
		return max(stop.Sub(now), time.Nanosecond), nil // 0 would mean no limit
	}
	return 0, invalid(text, "is not a time of day", "write HH:MM:SS in local time, or give a length with --deadline")
}

// level is a parallel level. It is not chosen if it only follows this machine's CPUs.
type level struct {
	tests  int
	chosen bool
}

// Unbounded stands in for ctest's -j0: more tests at once than a machine can usefully run.
const Unbounded = 1024

func usableCPUs() int { return runtime.GOMAXPROCS(0) }

// isLevel tells the value of -j from the name of a suite. A negative number counts, so that it is refused as a level.
func isLevel(arg string) bool { return arg == "" || isDigits(strings.TrimPrefix(arg, "-")) }

func parseLevel(text string) (level, error) {
	if strings.TrimSpace(text) == "" || text == "auto" {
		return level{tests: max(2, usableCPUs())}, nil // ctest's bare -j is at least 2
	}
	n, err := parseCount(text)
	if n == 0 {
		n = Unbounded
	}
	return level{tests: n, chosen: true}, err
}

func parseRepeat(text string) (string, error) {
	mode, count, _ := strings.Cut(text, ":")
	n, err := parseCount(count)
	if err != nil || !slices.Contains([]string{"until-fail", "until-pass", "after-timeout"}, mode) {
		return "", invalid(text, "is not a way to repeat", "write until-fail:N, until-pass:N or after-timeout:N")
	}
	if n < 2 {
		return "", nil
	}
	return mode + ":" + strconv.Itoa(n), nil
}

// parseNames splits a,b. An empty name is refused, since `--model "$UNSET"` would otherwise select every test.
func parseNames(text string) ([]string, error) {
	names := strings.Split(text, ",")
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
		if names[i] == "" {
			return nil, invalid(text, "holds an empty name", "")
		}
	}
	return names, nil
}

func checkChoice(text string, choices []string) error {
	if slices.Contains(choices, text) {
		return nil
	}
	return invalid(text, "is not one of "+strings.Join(choices, ", "), strings.TrimSpace(fault.DidYouMean(text, choices)))
}

func parseGPUs(text string) (string, error) {
	ids, err := parseNames(text)
	return strings.Join(ids, ","), err
}

// parseFilled refuses an empty value, since `--test-dir "$UNSET"` would otherwise test another tree.
func parseFilled(text string) (string, error) {
	if text == "" {
		return "", fault.Usage(errors.New("the value is empty"), "")
	}
	return text, nil
}

func parseAssignment(text string) (string, error) {
	if strings.Index(text, "=") < 1 {
		return "", invalid(text, "is not KEY=VALUE", "")
	}
	return text, nil
}
