package ctest

import (
	"cmp"
	"strings"
	"time"

	"ctestrun/internal/result"
)

const notRun = "***Not Run"

// parseVerdict reads what follows the name in a result. What it does not know is never a pass. A time that is not given is negative.
func parseVerdict(text string, test *Test, remarks []string) (attempt result.Attempt) {
	const notFound = "Required regular expression not found."
	status := strings.TrimRight(strings.TrimSuffix(text, " sec"), "0123456789.")
	took, untimed := time.ParseDuration(strings.TrimSuffix(text[len(status):], " sec") + "s")
	if untimed != nil {
		took = -1
	}
	status = strings.Trim(status, " .")
	before, after, _ := strings.Cut(status, "***")
	word, detail, _ := strings.Cut(after, " ")
	detail = strings.TrimSpace(detail)
	if strings.HasPrefix(detail, notFound) {
		// Each expression ends a line, so the time is not on this one.
		detail, took = notFound+" Regex=["+strings.Join(test.list("PASS_REGULAR_EXPRESSION"), " | ")+"]", -1
	}
	switch {
	case status == "Passed":
		attempt = result.Attempt{Status: result.Passed}
	case word == "Skipped":
		attempt = result.Attempt{Status: result.Skipped, Kind: result.KindSkipped, Message: result.KindSkipped}
	case word == "Failed":
		attempt = result.Attempt{Status: result.Failed, Kind: "Failed", Message: cmp.Or(detail, result.KindFailed)}
	case word == "Timeout":
		attempt = result.Attempt{Status: result.Failed, Kind: result.KindTimeout, Message: strings.TrimSpace("Timeout " + detail)}
	case word == "Exception:":
		attempt = result.Attempt{Status: result.Failed, Kind: result.KindCrash, Message: cmp.Or(before, detail, "Crash")}
	case status == notRun+" (Disabled)":
		attempt = result.Attempt{Status: result.Skipped, Kind: result.KindDisabled, Message: "Disabled"}
	case status == notRun:
		attempt = whyNotRun(remarks)
	default:
		attempt = result.Attempt{Status: result.Error, Kind: "Unknown", Message: "ctest says: " + status}
	}
	attempt.Duration = took
	return attempt
}

// whyNotRun picks the reason from what ctest printed since it announced the test.
func whyNotRun(remarks []string) result.Attempt {
	reasons := []struct{ prefix, kind string }{
		{"Unable to find required file", "MissingFile"},
		{"Unable to find executable", KindMissingExecutable},
		{"Test not available", KindMissingConfiguration},
		{"Failed to change working directory", "MissingDirectory"},
		{"Insufficient resources", "InsufficientResources"},
		{"Process not started", "BadCommand"},
		{"TIMEOUT_SIGNAL_", "InvalidProperty"},
		{"Error: ", "InvalidProperty"},
	}
	attempt := result.Attempt{Status: result.Error, Kind: "NotRun", Message: "ctest could not run the test"}
	for i, line := range remarks {
		for _, reason := range reasons {
			if !strings.HasPrefix(line, reason.prefix) {
				continue
			}
			attempt.Kind, attempt.Message, attempt.Output = reason.kind, line, strings.Join(remarks[i:], "\n")+"\n"
			return attempt
		}
	}
	return attempt
}
