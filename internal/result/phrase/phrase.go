// Package phrase words counts and lists, cuts long text and quotes commands, the same way in every message.
package phrase

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Count is a number with its noun, such as "1 test" or "2 processes".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// SomeOf lists up to limit names and counts the rest.
func SomeOf(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:limit], ", ") + " and " + strconv.Itoa(len(names)-limit) + " more"
}

// Head is at most the first size bytes of text, cut between characters.
func Head(text string, size int) string {
	end := min(size, len(text))
	for end > max(0, size-utf8.UTFMax+1) && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// Tail is at most the last size bytes of text, cut between characters.
func Tail(text string, size int) string {
	cut := len(text) - size
	start := max(cut, 0)
	for start < min(cut+utf8.UTFMax-1, len(text)) && start > 0 && !utf8.RuneStart(text[start]) {
		start++
	}
	return text[start:]
}

// Clip is Head, followed by "..." if anything was cut.
func Clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return Head(text, size) + "..."
}

// ShellWord quotes a word if a POSIX shell might not take it as it stands.
func ShellWord(word string) string {
	special := func(r rune) bool { return r > '}' || strings.ContainsRune(" \t\r\n'\"\\$`&|;<>(){}[]*?#!%^", r) }
	if word == "" || word[0] == '=' || strings.ContainsFunc(word, special) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}
