package ctest

import (
	"cmp"
	"strings"
	"time"

	"ctestrun/internal/result"
)

const notRun = "***Not Run"

// KindFixtureFailed marks a test that did not run because its fixture's setup failed.
const KindFixtureFailed = "FixtureFailed"

// parseVerdict reads what follows the name in a result. It is not complete
// until it ends in a time, since the reason may span lines. What it does not
// know is never a pass.
func parseVerdict(text string, remarks []string) (attempt result.Attempt, complete bool) {
	text, complete = strings.CutSuffix(text, " sec")
	status := strings.TrimRight(text, "0123456789.")
	took, err := time.ParseDuration(text[len(status):] + "s")
	status = strings.Trim(status, " .\r")
	before, after, _ := strings.Cut(status, "***")
	word, detail, _ := strings.Cut(after, " ")
	detail = strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(detail), "\n]", "]"), "\n", " | ")
	switch {
	case status == "Passed":
		attempt = result.Attempt{Status: result.Passed}
	case word == "Skipped":
		attempt = result.Attempt{Status: result.Skipped, Kind: result.KindSkipped, Message: result.KindSkipped}
	case word == "Failed":
		attempt = result.Attempt{Status: result.Failed, Kind: "Failed", Message: cmp.Or(detail, "Failed")}
	case word == "Timeout":
		attempt = result.Attempt{Status: result.Failed, Kind: result.KindTimeout, Message: strings.TrimSpace("Timeout " + detail)}
	case word == "Exception:":
		attempt = result.Attempt{Status: result.Failed, Kind: "Crash", Message: cmp.Or(before, detail, "Crash")}
	case status == notRun+" (Disabled)":
		attempt = result.Attempt{Status: result.Skipped, Kind: result.KindDisabled, Message: "Disabled"}
	case status == notRun:
		attempt = whyNotRun(remarks)
	default:
		attempt = result.Attempt{Status: result.Error, Kind: "Unknown", Message: "ctest says: " + status}
	}
	attempt.Duration = took
	return attempt, complete && err == nil
}

// whyNotRun picks the reason from what ctest printed since it announced the test.
func whyNotRun(remarks []string) result.Attempt {
	reasons := []struct{ prefix, kind string }{
		{"Failed test dependencies", KindFixtureFailed},
		{"Unable to find required file", "MissingFile"},
		{"Unable to find executable", "MissingExecutable"},
		{"Test not available", "MissingConfiguration"},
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
			if reason.kind == KindFixtureFailed {
				attempt.Status = result.NotStarted
			}
			return attempt
		}
	}
	return attempt
}
