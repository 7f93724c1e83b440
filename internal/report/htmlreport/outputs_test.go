package htmlreport

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"ctestrun/internal/result"
)

func TestExcerptKeepsBothEndsAndWholeCharacters(t *testing.T) {
	if got, want := excerpt("abcdefghijkl", 8), "ab\n[… 4 bytes left out of this page …]\nghijkl"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	text := strings.Repeat("é世😀", 5)
	for limit := range len(text) + 1 {
		got := excerpt(text, limit)
		if !utf8.ValidString(got) || (got == text) != (limit == len(text)) {
			t.Errorf("limit %d: %q", limit, got)
		}
	}
}

func eachSize(b *testing.B, measure func(*testing.B, *result.Run)) {
	b.Run("10", func(b *testing.B) { measure(b, largeRun(10, 100, 2000)) })
	b.Run("20000", func(b *testing.B) { measure(b, largeRun(20_000, 100, 2000)) })
	b.Run("20000-all-failing", func(b *testing.B) { measure(b, largeRun(20_000, 1, 100_000)) })
	b.Run("100000", func(b *testing.B) { measure(b, largeRun(100_000, 100, 2000)) })
}

func BenchmarkWrite(b *testing.B) {
	eachSize(b, func(b *testing.B, run *result.Run) {
		for b.Loop() {
			if err := Write(io.Discard, run); err != nil {
				b.Fatal(err)
			}
		}
	})
}
