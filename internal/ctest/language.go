package ctest

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Quote returns s as one argument of a CMake command, whatever bytes it holds.
func Quote(s string) string {
	if s != "" && !strings.ContainsFunc(s, needsQuotes) {
		return s
	}
	quoted := append(make([]byte, 0, len(s)+8), '"')
	for i := range len(s) {
		switch c := s[i]; c {
		case '\\', '"', '$', '@':
			quoted = append(quoted, '\\', c)
		case '\n':
			quoted = append(quoted, `\n`...)
		case '\r':
			quoted = append(quoted, `\r`...)
		case '\t':
			quoted = append(quoted, `\t`...)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}

func needsQuotes(r rune) bool {
	alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !alphanumeric && !strings.ContainsRune("_-./", r)
}

// Element spells text as exactly one element of a list.
func Element(text string) string { return strings.ReplaceAll(text, ";", `\;`) }

// splitList cuts a CMake list at each semicolon that is neither escaped nor in brackets, and drops empty elements.
func splitList(list string) (elements []string) {
	start, depth := 0, 0
	for i := 0; i <= len(list); i++ {
		switch {
		case i == len(list) || list[i] == ';' && depth == 0:
			if i > start {
				elements = append(elements, strings.ReplaceAll(list[start:i], `\;`, ";"))
			}
			start = i + 1
		case strings.HasPrefix(list[i:], `\;`):
			i++
		case list[i] == '[':
			depth++
		case list[i] == ']':
			depth--
		}
	}
	return elements
}

func isOn(value string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE", "Y"}, strings.ToUpper(value))
}

var leadingNumber = regexp.MustCompile(`^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)

// number reads as much of text as is a number, as C's atof does.
func number(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) {
		value, _ = strconv.ParseFloat(strings.TrimSpace(leadingNumber.FindString(text)), 64)
	}
	return max(-1e30, min(value, 1e30))
}

const century = 4e9 // seconds, or a little more

// seconds is a number as a duration, of a century at most.
func seconds(text string) time.Duration {
	return time.Duration(max(-1, min(number(text), century)) * float64(time.Second))
}

// statement is a line of CMake.
func statement(command string, args ...string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = Quote(arg)
	}
	return command + "(" + strings.Join(quoted, " ") + ")\n"
}
