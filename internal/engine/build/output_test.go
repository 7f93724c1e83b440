package build

import (
	"strings"
	"testing"
)

func TestOutputBeginsAtTheFirstError(t *testing.T) {
	for _, c := range []struct{ before, lead, first string }{
		{"a.c:1:1: warning: unused\nFAILED: a.o\ncc -Werror -c a.c", "In file included from a.c:1:\na.h: In function 'f':\n", "a.h:2:3: error: no x"},
		{"[ 50%] Building C object error.c.o", "", "a.c:1:10: fatal error: b.h: No such file or directory"},
		{"[2/2] Linking C executable a", "/usr/bin/ld: a.o: in function `main':\n", "a.c:(.text+0x5): undefined reference to `f'"},
		{"a.c", "", "a.c(3): error C2065: 'x': undeclared identifier"},
		{"-- Configuring", "", "CMake Error at CMakeLists.txt:3 (foo):"},
		{"", "", "ninja: error: 'a.c', needed by 'a.o', missing and no known rule to make it"},
	} {
		o, want := NewOutput(), c.lead+c.first+"\nb.c:1:1: error: later\n"
		for line := range strings.Lines(c.before + "\n" + want) {
			o.Add(strings.TrimSuffix(line, "\n"))
		}
		if o.FirstError != c.first || o.Errors() != want {
			t.Errorf("got %q and %q, want %q", o.FirstError, o.Errors(), want)
		}
	}
}
