package console

import (
	"os"

	"golang.org/x/term"
)

// terminalSize returns a function that measures f, or nil if f is no terminal.
// Measuring before each redraw follows a resize without a signal handler.
func terminalSize(f *os.File) func() (columns, rows int) {
	fd := int(f.Fd())
	if !term.IsTerminal(fd) || !enableEscapes(f) {
		return nil
	}
	return func() (int, int) {
		columns, rows, err := term.GetSize(fd)
		if err != nil || columns == 0 || rows == 0 { // a new pseudo-terminal has no size
			return 80, 24
		}
		return columns, rows
	}
}

func wantsColor(o Options, capableTerminal bool) bool {
	switch {
	case o.Color == "always":
		return true
	case o.Color == "never", o.Getenv("NO_COLOR") != "":
		return false
	default:
		return capableTerminal || isOn(o.Getenv("CLICOLOR_FORCE"))
	}
}

func isOn(value string) bool { return value != "" && value != "0" && value != "false" }
