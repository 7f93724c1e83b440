package console

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"ctestrun/internal/testkit"
)

func TestPrintable(t *testing.T) {
	for in, want := range map[string]string{
		`ns::Suite/0.Case<a\b> #1 ## [2]`: `ns::Suite/0.Case<a\b> #1 ## [2]`,
		"日本::語 👩‍🔬":                       "日本::語 👩‍🔬",
		"a\tb\r\n\x00\xff\u009b\u202e":    `a\tb\r\n\x00\xff\u009b\u202e`,
		"  ::error::x":                    `  :\:error::x`,
		"a ##[b] ##VSO[c] ##teamcity[d]":  `a ##\[b] ##VSO\[c] ##teamcity\[d]`,
		"#\u200d#\ufe0f[":                 "#\u200d#\ufe0f\\[",
		"section_end:1:x":                 `section_end\:1:x`,
	} {
		if got := Printable(in); got != want {
			t.Errorf("Printable(%q) = %q, want %q", in, got, want)
		}
	}
}

func FuzzTextStaysText(f *testing.F) {
	for line := range strings.Lines(hostileOutput + "#\x1b[0m#[x]\n:\x1b[1m:a::\n\t::a::\n\x1b[\n\x1b[1\x1b[2m\n\u00a0::a::") {
		f.Add(line)
	}
	active := regexp.MustCompile(`[\x00-\x08\n-\x1f\x7f-\x{9f}]|^[\s\pZ]*::|##(vso)?\[|section_(start|end):`)
	colors := regexp.MustCompile("\x1b\\[[0-9;]*m")
	f.Fuzz(func(t *testing.T, in string) {
		plain := cleanOutput(in, false)
		for _, got := range []string{Printable(in), plain} {
			if !utf8.ValidString(got) || active.MatchString(got) {
				t.Errorf("%q became %q", in, got)
			}
		}
		if got := cleanOutput(in, true); active.MatchString(colors.ReplaceAllString(got, "")) {
			t.Errorf("%q became %q in colour", in, got)
		}
	})
}

func TestShellReadsQuotedWordsBack(t *testing.T) {
	testkit.Need(t, "bash")
	for _, word := range []string{"", "plain/x.y", "a b", "it's", `$HOME \ "*"`, "~", "a\nb\x1b1", "##[x]'", "::x", "é\xff"} {
		quoted := quotePOSIX(word)
		got, err := exec.CommandContext(t.Context(), "bash", "-c", `printf '<%s>' `+quoted).Output()
		if err != nil || string(got) != "<"+word+">" || Printable(quoted) != quoted {
			t.Errorf("%q was quoted as %s and read as %q: %v", word, quoted, got, err)
		}
	}
}

func TestQuoteWindows(t *testing.T) {
	for in, want := range map[string]string{`C:\b`: `C:\b`, `C:\my dir\`: `"C:\my dir\\"`, `a"b`: `"a""b"`, "": `""`} {
		if got := quoteWindows(in); got != want {
			t.Errorf("quoteWindows(%q) = %s, want %s", in, got, want)
		}
	}
}
