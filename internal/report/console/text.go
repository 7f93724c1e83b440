package console

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"ctestrun/internal/result/phrase"
)

// maxLineBytes is where the summary cuts a line of output or a reason.
const maxLineBytes = 500

// Printable returns s as text that is safe on one line of a terminal or CI log.
// Control characters and bad bytes become escapes such as \x1b, and a backslash
// breaks up whatever a CI service would obey.
func Printable(s string) string {
	if isHarmless(s) {
		return s
	}
	var w safeWriter
	for len(s) > 0 {
		s = w.next(s)
	}
	return w.String()
}

// cleanOutput is Printable for a line that a program printed. Tabs stay, and
// escape sequences are removed, but for colours if keepColor is set.
func cleanOutput(line string, keepColor bool) string {
	line = strings.TrimRight(line, "\r")
	if isHarmless(line) {
		return line
	}
	var w safeWriter
	colored := false
	for len(line) > 0 {
		switch n := sequenceLength(line); {
		case n > 0:
			if keepColor && isColor(line[:n]) {
				w.WriteString(line[:n])
				colored = true
			}
			line = line[n:]
		case line[0] == '\t':
			w.WriteByte('\t')
			line = line[1:]
		default:
			line = w.next(line)
		}
	}
	if colored {
		w.WriteString(resetColor)
	}
	return w.String()
}

// isHarmless is the quick test that nearly every name and line passes.
func isHarmless(s string) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '#' {
			return false
		}
	}
	return !strings.HasPrefix(strings.TrimLeft(s, " "), "::") && !strings.Contains(s, "section_")
}

// safeWriter builds safe text, a character at a time.
type safeWriter struct {
	strings.Builder
	// solid is the letters and visible ASCII so far. Commands are looked for in it alone, because
	// the .NET runners of GitHub and Azure may pass over invisible characters as they compare.
	solid []byte
}

// next writes the first character of s and returns the rest.
func (w *safeWriter) next(s string) string {
	r, size := utf8.DecodeRuneInString(s)
	text := s[:size]
	const zeroWidthJoiner = '\u200d' // part of many emoji
	if r == utf8.RuneError && size == 1 || !unicode.IsGraphic(r) && r != zeroWidthJoiner {
		quoted := strconv.QuoteToASCII(text)
		text = quoted[1 : len(quoted)-1]
	} else if w.completesCommand(r) {
		text = `\` + text
	}
	w.WriteString(text)
	if text[0] < utf8.RuneSelf && text != " " || unicode.In(r, unicode.Lu, unicode.Ll, unicode.Lo) {
		w.solid = append(w.solid, text...)
	}
	return s[size:]
}

// completesCommand reports whether r would turn the text so far into a command
// of GitHub Actions, Azure Pipelines, TeamCity or GitLab.
func (w *safeWriter) completesCommand(r rune) bool {
	switch r {
	case '[':
		return w.endsWith("##") || w.endsWith("##vso") || w.endsWith("##teamcity")
	case ':':
		return string(w.solid) == ":" || w.endsWith("section_start") || w.endsWith("section_end")
	}
	return false
}

func (w *safeWriter) endsWith(word string) bool {
	from := len(w.solid) - len(word)
	return from >= 0 && strings.EqualFold(string(w.solid[from:]), word) && !strings.HasSuffix(w.String(), " ")
}

// sequenceLength is the length of the control sequence (CSI) that s starts with, or 0.
func sequenceLength(s string) int {
	if !strings.HasPrefix(s, "\x1b[") {
		return 0
	}
	for i := 2; i < len(s) && s[i] >= ' ' && s[i] <= '~'; i++ {
		if s[i] >= '@' {
			return i + 1
		}
	}
	return 0
}

func isColor(sequence string) bool {
	return strings.TrimLeft(sequence[2:], "0123456789;") == "m"
}

// withoutColor removes the colours from one of the console's own lines.
func withoutColor(line string) string {
	var b strings.Builder
	for {
		i := strings.IndexByte(line, '\x1b')
		if i < 0 {
			return b.String() + line
		}
		b.WriteString(line[:i])
		line = line[i+max(1, sequenceLength(line[i:])):]
	}
}

// lastLines returns up to n clipped lines from the end of output, and how many came before them.
func lastLines(output string, n int) (lines []string, before int) {
	output = strings.TrimRight(output, " \t\r\n")
	if output == "" {
		return nil, 0
	}
	all := strings.Split(output, "\n")
	before = max(0, len(all)-n)
	for _, line := range all[before:] {
		lines = append(lines, phrase.Clip(line, maxLineBytes))
	}
	return lines, before
}

// plainTail is the last n lines of output as safe text without colour.
func plainTail(output string, n int) []string {
	lines, _ := lastLines(output, n)
	for i, line := range lines {
		lines[i] = cleanOutput(line, false)
	}
	return lines
}
