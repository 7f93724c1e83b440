package steps

import (
	"os"
	"strings"

	"ctestrun/internal/proc/environ"
)

// Fill replaces the placeholders in a list of words as it would in a step's command.
// The value of {root} is params["root"].
func Fill(templates []string, params map[string]string) ([]string, error) {
	s := scopeOutsideGraph(params)
	words := s.words(templates)
	return words, s.err
}

// FillShell is Fill for a line for the system's shell, which needs env added to its environment.
func FillShell(template string, params map[string]string) (line string, env []string, err error) {
	s := scopeOutsideGraph(params)
	line, env = s.shell(template)
	return line, env, s.err
}

func scopeOutsideGraph(params map[string]string) *scope {
	self, err := os.Executable()
	if err != nil {
		self = os.Args[0]
	}
	s := newScope(literals(params), nil)
	s.known["ctestrun"], s.known["root"] = value{text: self, words: []string{self}}, literal(".")
	return s
}

// bind gives the built-in parameters their values.
func bind(text, self, root string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, selfMark, self), rootMark, root)
}

// bindVariables replaces each ${NAME} that the config wrote in a step's env.
func bindVariables(entry string, env environ.List) string {
	parts := strings.Split(entry, variableMark)
	for i, part := range parts[1:] {
		if name, rest, closed := strings.Cut(part, "}"); closed && !strings.ContainsFunc(name, notInName) {
			parts[i+1] = env.Get(name) + rest
		} else {
			parts[i+1] = "${" + part
		}
	}
	return strings.Join(parts, "")
}
