package console

import (
	"fmt"
	"time"
)

// ciService is the system that reads the console's output.
type ciService int

const (
	noCI ciService = iota
	otherCI
	gitHub
	gitLab
)

func detectCI(getenv func(string) string) ciService {
	switch {
	case isOn(getenv("GITHUB_ACTIONS")):
		return gitHub
	case isOn(getenv("GITLAB_CI")):
		return gitLab
	case isOn(getenv("CI")):
		return otherCI
	default:
		return noCI
	}
}

// foldStart is the line that opens the nth folded section, or "" if the service has none.
func (s ciService) foldStart(n int, title string, now time.Time) string {
	switch s {
	case gitHub:
		return "::group::" + escapeData(title)
	case gitLab:
		return fmt.Sprintf("\x1b[0Ksection_start:%d:ctestrun_%d[collapsed=true]\r\x1b[0K%s", now.Unix(), n, title)
	default:
		return ""
	}
}

func (s ciService) foldEnd(n int, now time.Time) string {
	switch s {
	case gitHub:
		return "::endgroup::"
	case gitLab:
		return fmt.Sprintf("\x1b[0Ksection_end:%d:ctestrun_%d\r\x1b[0K", now.Unix(), n)
	default:
		return ""
	}
}
