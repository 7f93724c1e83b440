package steps

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// The built-in parameters and the environment are known only when the graph
// runs. Until then they stand as these marks, which no real value can hold.
const (
	selfMark     = "\x00ctestrun"
	rootMark     = "\x00root"
	variableMark = "\x00${"
)

// maxValue stops defaults that multiply each other. No system passes on a longer argument.
const maxValue = 1 << 20

// value is a parameter as one text, for {name}, and as words, for {name...}.
type value struct {
	text     string
	words    []string
	unclosed bool // a quote is left open, so there are no words
}

func literal(text string) value {
	words, closed := SplitWords(text, false)
	return value{text, words, !closed}
}

func literals(params map[string]string) map[string]value {
	values := make(map[string]value, len(params))
	for name, text := range params {
		values[name] = literal(text)
	}
	return values
}

// SplitWords cuts at white space outside quotes. With escapes a backslash acts as in sh. Without, a Windows path survives.
func SplitWords(text string, escapes bool) (words []string, closed bool) {
	var word []byte
	var quote byte
	inWord := false
	text += " "
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case escapes && c == '\\' && i+2 < len(text) && (quote == 0 || quote == '"' && strings.ContainsRune("\"\\$`", rune(text[i+1]))):
			i++
			word, inWord = append(word, text[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote, inWord = c, true
		case quote != 0 || !strings.ContainsRune(" \t\r\n", rune(c)):
			word = append(word, c)
			inWord = true
		case inWord:
			words = append(words, string(word))
			word = nil
			inWord = false
		}
	}
	return words, quote == 0
}

// The forms of a placeholder, by what follows its name.
const (
	optional = "?"
	spliced  = "..."
)

// placeholder is a {name}, {name?} or {name...} with its value.
type placeholder struct {
	value
	source, form string
}

// dropped reports whether the placeholder takes the item that holds it away.
func (p placeholder) dropped() bool { return p.form == optional && p.text == "" }

// scope replaces the placeholders of one step. It keeps the first error, so that callers check once.
type scope struct {
	given    map[string]value
	defaults map[string]string
	known    map[string]value // the defaults worked out so far
	pending  []string         // those being worked out
	used     map[string]string
	err      error
}

func newScope(given map[string]value, defaults map[string]string) *scope {
	return &scope{given: given, defaults: defaults, known: map[string]value{}, used: map[string]string{}}
}

func (s *scope) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

func (s *scope) lookup(name string) (value, bool) {
	if v, ok := s.given[name]; ok {
		return v, true
	}
	if v, ok := s.known[name]; ok {
		return v, true
	}
	if template, ok := s.defaults[name]; ok {
		if slices.Contains(s.pending, name) {
			s.fail("the default of %q needs itself: %s -> %s", name, strings.Join(s.pending, " -> "), name)
			return value{}, true
		}
		s.pending = append(s.pending, name)
		s.known[name] = s.value(template)
		s.pending = s.pending[:len(s.pending)-1]
		return s.known[name], true
	}
	switch name {
	case "ctestrun":
		return literal(selfMark), true
	case "root":
		return literal(rootMark), true
	}
	return value{}, false
}

// at returns the placeholder that starts at text[i], if one does.
func (s *scope) at(text string, i int) (placeholder, bool) {
	if text[i] != '{' || i > 0 && text[i-1] == '$' {
		return placeholder{}, false
	}
	rest := strings.TrimLeftFunc(text[i+1:], func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-'
	})
	name := text[i+1 : len(text)-len(rest)]
	for _, form := range []string{"", optional, spliced} {
		if name == "" || !strings.HasPrefix(rest, form+"}") {
			continue
		}
		source := "{" + name + form + "}"
		v, ok := s.lookup(name)
		switch {
		case !ok && form != "":
			s.fail(`%s has no value; give it a default under params, such as %s: ""`, source, name)
		case v.unclosed && form == spliced:
			s.fail("%s cannot be split into words: a quote in its value is not closed", source)
		case ok && len(s.pending) == 0:
			s.used[name] = v.text
		}
		return placeholder{v, source, form}, ok
	}
	return placeholder{}, false
}

// whole returns the placeholder that is all of template, if one is.
func (s *scope) whole(template string) (placeholder, bool) {
	if template == "" {
		return placeholder{}, false
	}
	p, ok := s.at(template, 0)
	return p, ok && p.source == template
}

// text fills in a template. The item is not kept if a {name?} in it is empty.
func (s *scope) text(template string) (text string, keep bool) {
	var out strings.Builder
	keep = true
	for i := 0; i < len(template) && s.err == nil; {
		p, ok := s.at(template, i)
		if !ok {
			out.WriteByte(template[i])
			i++
			continue
		}
		out.WriteString(p.text)
		keep = keep && !p.dropped()
		i += len(p.source)
		if out.Len() > maxValue {
			s.err = errors.New("its parameters make a text of more than 1 MiB")
		}
	}
	return out.String(), keep
}

// texts fills in a list of paths.
func (s *scope) texts(templates []string) []string {
	var texts []string
	for _, template := range templates {
		if text, keep := s.text(template); keep {
			texts = append(texts, text)
		}
	}
	return texts
}

// words fills in an argv.
func (s *scope) words(templates []string) []string {
	var words []string
	for _, template := range templates {
		if p, ok := s.whole(template); ok && p.form == spliced {
			words = append(words, p.words...)
		} else if text, keep := s.text(template); keep {
			words = append(words, text)
		}
	}
	return words
}

// value fills in a default, or a parameter that a step hands on. The template
// is split before it is filled in, so a value with spaces stays one word.
func (s *scope) value(template string) value {
	if p, ok := s.whole(template); ok {
		return p.value
	}
	text, _ := s.text(template)
	if s.err != nil {
		return value{}
	}
	words, closed := SplitWords(template, false)
	return value{text, s.words(words), !closed}
}
