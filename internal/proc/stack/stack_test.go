package stack

import (
	"context"
	"strings"
	"testing"

	"ctestrun/internal/testkit"
)

func TestShortName(t *testing.T) {
	for function, want := range map[string]string{
		"main": "main",
		"void std::__invoke_impl<void, void (*)()>(std::__invoke_other, void (*&&)())": "std::__invoke_impl",
		"(anonymous namespace)::Lexer::next(char const*) const":                        "Lexer::next",
		"ns::Box<int>::operator()(int)":                                                "ns::Box::operator()",
		"operator<<(std::ostream&, Box const&)":                                        "operator<<",
		"operator new(unsigned long)":                                                  "operator new",
		"label[abi:cxx11](int) [clone .cold]":                                          "label",
	} {
		if got := shortName(function); got != want {
			t.Errorf("%s is shortened to %q, want %q", function, got, want)
		}
	}
}

func TestFoldCycles(t *testing.T) {
	for frames, want := range map[string]string{
		"a a b":             "a a b ",
		"x a b a b a b a y": "x a b     ... 2 more times the 2 frames above\na y ",
	} {
		if got := foldCycles(strings.SplitAfter(frames+" ", " ")); got != want {
			t.Errorf("%s is folded to %q, want %q", frames, got, want)
		}
	}
}

func TestReaderWithoutTimeStartsNoTool(t *testing.T) {
	if !Installed(Auto) {
		testkit.Missing(t, "a debugger")
	}
	reader := Reader{spent: totalTime}
	picture := Picture{{name: "stuck", core: []byte{0}, threads: []*thread{{name: "main", state: "sleeping"}}}}
	// There is no keeper to start one with.
	text := reader.Read(context.Background(), nil, Auto, picture).Text
	if !strings.Contains(text, "sleeping") || !strings.Contains(text, errNoTime.Error()) {
		t.Errorf("the stacks are:\n%s", text)
	}
}
