package steps

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// shell returns the line for the system's shell, and the variables that carry its values.
func (s *scope) shell(template string) (line string, env []string) {
	if runtime.GOOS == "windows" {
		return s.cmdShell(template), nil
	}
	return s.posixShell(template)
}

// quoting is a construct of the POSIX shell that a placeholder can stand in.
type quoting int

const (
	unquoted quoting = iota
	parentheses
	backticks
	singleQuotes
	doubleQuotes
	arithmetic
	document        // a here-document
	literalDocument // one whose delimiter is quoted
)

// posixLine rewrites a line for sh. A value never enters the line: it travels
// in a variable, and the shell does not parse what a variable holds. Following
// the quotes only serves to spell the reference so that it gives one word.
type posixLine struct {
	scope *scope
	rest  string
	out   strings.Builder
	env   []string
	open  []quoting
	// documents are the here-documents that begin at the next newline.
	documents []hereDocument
}

type hereDocument struct {
	delimiter string
	quoting   quoting
}

func (s *scope) posixShell(template string) (line string, env []string) {
	l := posixLine{scope: s, rest: template, open: []quoting{unquoted}}
	for l.rest != "" && s.err == nil {
		l.advance()
	}
	return l.out.String(), l.env
}

func (l *posixLine) inside() quoting { return l.open[len(l.open)-1] }

func (l *posixLine) copy(n int) {
	n = min(n, len(l.rest))
	l.out.WriteString(l.rest[:n])
	l.rest = l.rest[n:]
}

func (l *posixLine) enter(q quoting, n int) {
	l.open = append(l.open, q)
	l.copy(n)
}

func (l *posixLine) leave() {
	l.open = l.open[:len(l.open)-1]
	l.copy(1)
}

func (l *posixLine) sees(prefix string) bool { return strings.HasPrefix(l.rest, prefix) }

// advance takes the next placeholder or piece of syntax.
func (l *posixLine) advance() {
	if p, ok := l.scope.at(l.rest, 0); ok {
		l.out.WriteString(l.spell(p))
		l.rest = l.rest[len(p.source):]
		return
	}
	switch in := l.inside(); {
	case l.sees("${"):
		l.copy(2)
	case in == singleQuotes && l.sees("'"), in == doubleQuotes && l.sees(`"`), in == backticks && l.sees("`"),
		(in == parentheses || in == arithmetic) && l.sees(")"):
		l.leave()
	case in == singleQuotes, in == literalDocument:
		l.copy(1)
	case l.sees(`\`):
		l.copy(2)
	case l.sees("$(("):
		l.enter(arithmetic, 2) // the second bracket opens another level
	case l.sees("$("):
		l.enter(parentheses, 2)
	case l.sees("`"):
		l.enter(backticks, 1)
	case in == arithmetic && l.sees("("):
		l.enter(arithmetic, 1)
	case in == doubleQuotes, in == document, in == arithmetic:
		l.copy(1)
	default:
		l.advanceInCommand()
	}
}

func (l *posixLine) advanceInCommand() {
	const separators = " \t\n;&|()<>"
	done := l.out.String()
	switch {
	case l.sees("'"):
		l.enter(singleQuotes, 1)
	case l.sees(`"`):
		l.enter(doubleQuotes, 1)
	case l.sees("(("):
		l.enter(arithmetic, 1)
	case l.sees("("):
		l.enter(parentheses, 1)
	case l.sees("#") && (done == "" || strings.Contains(separators, done[len(done)-1:])):
		comment, _, _ := strings.Cut(l.rest, "\n")
		l.copy(len(comment))
	case l.sees("<<<"):
		l.copy(3)
	case l.sees("<<"):
		l.copy(len(l.rest) - len(strings.TrimLeft(strings.TrimPrefix(l.rest[2:], "-"), " \t")))
		word := l.rest
		if end := strings.IndexAny(word, separators); end >= 0 {
			word = word[:end]
		}
		doc := hereDocument{strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(word), document}
		if doc.delimiter != word {
			doc.quoting = literalDocument
		}
		l.documents = append(l.documents, doc)
		l.copy(len(word))
	case l.sees("\n"):
		l.copy(1)
		documents := l.documents
		l.documents = nil
		for _, doc := range documents {
			l.readDocument(doc)
		}
	default:
		l.copy(1)
	}
}

func (l *posixLine) readDocument(doc hereDocument) {
	outer := l.open
	l.open = []quoting{doc.quoting}
	for l.rest != "" && l.scope.err == nil {
		line, after, _ := strings.Cut(l.rest, "\n")
		if strings.TrimLeft(line, "\t") == doc.delimiter {
			l.copy(len(line) + 1)
			break
		}
		for len(l.rest) > len(after) && l.scope.err == nil {
			l.advance()
		}
	}
	l.open = outer
}

// spell returns what stands for a placeholder in the present quoting.
func (l *posixLine) spell(p placeholder) string {
	switch l.inside() {
	case singleQuotes:
		return `'"` + l.variable(p.text) + `"'`
	case doubleQuotes, document:
		return l.variable(p.text)
	case arithmetic:
		// Here the shell evaluates even what a variable holds.
		if _, err := strconv.ParseInt(p.text, 10, 64); err != nil {
			l.scope.fail("%s stands in shell arithmetic, and its value is no whole number", p.source)
		}
		return l.variable(p.text)
	case literalDocument:
		l.scope.fail("%s stands in a quoted here-document; take the quotes off its delimiter", p.source)
		return ""
	default:
		var words []string
		for _, word := range p.asWords() {
			words = append(words, `"`+l.variable(word)+`"`)
		}
		return strings.Join(words, " ")
	}
}

func (l *posixLine) variable(text string) string {
	name := "_CTESTRUN_VALUE" + strconv.Itoa(len(l.env)+1)
	l.env = append(l.env, name+"="+text)
	return "${" + name + "}"
}

// asWords is what a placeholder gives outside quotes.
func (p placeholder) asWords() []string {
	switch {
	case p.form == spliced:
		return p.words
	case p.dropped():
		return nil
	default:
		return []string{p.text}
	}
}

// cmdShell rewrites a line for cmd.exe. That shell parses what variables hold,
// so values are quoted instead, and those that no quotes can tame are refused.
func (s *scope) cmdShell(template string) string {
	var out strings.Builder
	quoted := false
	for i := 0; i < len(template); {
		p, ok := s.at(template, i)
		if !ok {
			n := 1
			if template[i] == '^' && !quoted && i+1 < len(template) {
				n = 2
			}
			quoted = quoted != (template[i] == '"')
			out.WriteString(template[i : i+n])
			i += n
			continue
		}
		words := []string{p.text}
		if !quoted {
			words = slices.Clone(p.asWords())
		}
		for w, word := range words {
			if strings.ContainsAny(word, "\"%\r\n") {
				s.fail(`cmd.exe cannot be given the value of %s, which holds ", %% or a newline; write run as a list`, p.source)
			}
			if !quoted && (word == "" || strings.ContainsAny(word, " \t&|<>()^,;=\x00")) {
				// A program takes a backslash before a quote for an escape.
				words[w] = `"` + word + word[len(strings.TrimRight(word, `\`)):] + `"`
			}
		}
		out.WriteString(strings.Join(words, " "))
		i += len(p.source)
	}
	return out.String()
}
