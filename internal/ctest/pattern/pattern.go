// Package pattern matches test names and labels as ctest does.
//
// ctest's regular expressions work on bytes and know only ^ $ . [] () | * + ?
// and a backslash that quotes the next byte. So \d is the letter d and {2} is
// three ordinary characters.
package pattern

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Pattern is a compiled expression, safe for concurrent use.
type Pattern struct {
	expr string
	re   *regexp.Regexp
}

// Compile parses an expression. One that ctest would reject gives an *Error.
func Compile(expr string) (*Pattern, error) {
	translated, err := translate(expr)
	if err != nil {
		return nil, err
	}
	re, err := regexp.Compile(translated)
	if err != nil {
		// The translation is well formed, so only its size can be at fault.
		return nil, fmt.Errorf("pattern %.40q... is too large", expr)
	}
	return &Pattern{expr: expr, re: re}, nil
}

// Quote returns an expression that matches the text literally.
func Quote(text string) string {
	var quoted strings.Builder
	for _, b := range []byte(text) {
		if strings.IndexByte(`^$.[]()|*+?\`, b) >= 0 {
			quoted.WriteByte('\\')
		}
		quoted.WriteByte(b)
	}
	return quoted.String()
}

// Match reports whether the pattern matches anywhere in name.
func (p *Pattern) Match(name string) bool { return p.re.MatchString(runePerByte(name)) }

// String returns the expression as it was written, or "" for a nil pattern.
func (p *Pattern) String() string {
	if p == nil {
		return ""
	}
	return p.expr
}

// runePerByte makes each byte a character of its own, which is how the
// translated expression spells them.
func runePerByte(s string) string {
	for i := range len(s) {
		if s[i] < utf8.RuneSelf {
			continue
		}
		wide := []byte(s[:i])
		for _, b := range []byte(s[i:]) {
			wide = utf8.AppendRune(wide, rune(b))
		}
		return string(wide)
	}
	return s
}
