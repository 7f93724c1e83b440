package console

import (
	"fmt"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"

	"ctestrun/internal/result/phrase"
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

func quotePOSIX(arg string) string {
	if Printable(arg) == arg {
		return phrase.ShellWord(arg)
	}
	// Only $'...' can spell such a word without showing it.
	var b strings.Builder
	for _, c := range []byte(arg) {
		if c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || strings.ContainsRune("0123456789 _-+=.,/@", rune(c))) {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, `\%03o`, c)
		}
	}
	return "$'" + b.String() + "'"
}

func quoteWindows(arg string) string {
	arg = Printable(arg)
	if word := strings.ReplaceAll(arg, `\`, "/"); phrase.ShellWord(word) == word {
		return arg
	}
	// Backslashes are doubled where a quote follows them.
	parts := strings.Split(arg, `"`)
	for i, part := range parts {
		parts[i] = part + part[len(strings.TrimRight(part, `\`)):]
	}
	return `"` + strings.Join(parts, `""`) + `"`
}
