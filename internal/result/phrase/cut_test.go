package phrase

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCutsKeepAsManyWholeCharactersAsFit(t *testing.T) {
	const text = "aé€😀😀€éa"
	for size := range len(text) + 2 {
		head, tail := Head(text, size), Tail(text, size)
		_, next := utf8.DecodeRuneInString(strings.TrimPrefix(text, head))
		_, previous := utf8.DecodeLastRuneInString(strings.TrimSuffix(text, tail))
		if !utf8.ValidString(head) || len(head) > size || head != text && len(head)+next <= size {
			t.Errorf("Head(%d) = %q", size, head)
		}
		if !utf8.ValidString(tail) || len(tail) > size || tail != text && len(tail)+previous <= size {
			t.Errorf("Tail(%d) = %q", size, tail)
		}
	}
}

func TestCutsKeepBytesThatAreNoText(t *testing.T) {
	binary := strings.Repeat("\x80", 100)
	if head, tail := Head(binary, 50), Tail(binary, 50); len(head) != 47 || len(tail) != 47 {
		t.Errorf("kept %d and %d bytes", len(head), len(tail))
	}
}
