package ctest

import (
	"path/filepath"
	"strings"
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

func quotePath(path string) string { return Quote(filepath.ToSlash(path)) }

// Element is a property that adds exactly one element to a list such as ENVIRONMENT.
func Element(name, value string) Property {
	return Property{name, strings.ReplaceAll(value, ";", `\;`)}
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > 0x7f })
}
