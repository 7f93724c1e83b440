package console

import (
	"fmt"
	"runtime"
	"strings"
)

// CommandLine returns argv as a line to paste into this system's shell. It is safe to print.
func CommandLine(argv ...string) string {
	quote := quotePOSIX
	if runtime.GOOS == "windows" {
		quote = quoteWindows
	}
	words := make([]string, len(argv))
	for i, arg := range argv {
		words[i] = quote(arg)
	}
	return strings.Join(words, " ")
}

func isPlain(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("_-+=.,/:@", r)
}

func needsQuotes(arg string) bool {
	return arg == "" || arg[0] == '=' || strings.ContainsFunc(arg, func(r rune) bool { return !isPlain(r) })
}

func quotePOSIX(arg string) string {
	switch {
	case Printable(arg) != arg:
		// Only $'...' can spell such a word without showing it.
		var b strings.Builder
		for _, c := range []byte(arg) {
			if c != ':' && isPlain(rune(c)) || c == ' ' {
				b.WriteByte(c)
			} else {
				fmt.Fprintf(&b, `\%03o`, c)
			}
		}
		return "$'" + b.String() + "'"
	case needsQuotes(arg):
		return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	default:
		return arg
	}
}

func quoteWindows(arg string) string {
	arg = Printable(arg)
	if !needsQuotes(strings.ReplaceAll(arg, `\`, "/")) {
		return arg
	}
	// Backslashes are doubled where a quote follows them.
	parts := strings.Split(arg, `"`)
	for i, part := range parts {
		parts[i] = part + part[len(strings.TrimRight(part, `\`)):]
	}
	return `"` + strings.Join(parts, `""`) + `"`
}
