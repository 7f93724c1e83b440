package config

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"ctestrun/internal/ctest"
)

func effect(s *Suite, name string, labels ...string) Effect {
	return s.EffectOn(&ctest.Test{Name: name, Labels: labels}, "")
}

func TestWhichRuleWins(t *testing.T) {
	project(t, FileName, `
test-dir: b
retries: 7
tests:
  - {label: [net, disk], retries: 1, timeout: 1m, batch: false, fail-on-flaky: true}
  - {match: ^a, label: net, retries: 2}
suites:
  s: {retries: 8, tests: [{match: b$, retries: 3}]}`)
	retries := func(line string) string {
		s := suite(t, line)
		return fmt.Sprint(*effect(s, "a").Retries, *effect(s, "x", "disk").Retries, *effect(s, "a", "net").Retries, *effect(s, "ab", "net").Retries)
	}
	want(t, retries(""), "7 1 2 2")
	want(t, retries("s"), "8 1 2 3")
	want(t, retries("s --retries 0"), "0 0 0 0")
	e := effect(suite(t, "--timeout 1h --batch --fail-on-flaky=false"), "a", "net")
	want(t, fmt.Sprint(e.Timeout, *e.Batch, e.FailOnFlaky), "1h0m0s true <nil>")
}

func TestANameBecomesPartOfAFileName(t *testing.T) {
	want(t, fileWord("Suite.Größe_1-a", ""), "Suite.Größe_1-a")
	words := map[string]bool{fileWord("a_b", "sub"): true}
	for _, name := range []string{"a_b", "a/b", `a\b`, "a;b", "a%b", "a\xffb", "..", "../a", "-a", strings.Repeat("é", 300), strings.Repeat("é", 301)} {
		word := fileWord(name, "")
		if words[word] || len(word) > 130 || !utf8.ValidString(word) || strings.ContainsAny(word, `/\;%`) || strings.ContainsAny(word[:1], ".-") {
			t.Errorf("%q becomes %q", name, word)
		}
		words[word] = true
	}
}

func TestWrapperWords(t *testing.T) {
	words, err := parseWords(`a 'b "c' "d 'e" '' $f|g`)
	want(t, err, nil)
	want(t, words, []string{"a", `b "c`, "d 'e", "", "$f|g"})
}
