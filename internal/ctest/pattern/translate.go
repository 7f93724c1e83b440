package pattern

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxDepth keeps the translation within what Go's regexp accepts. ctest itself stops at 31 groups.
const maxDepth = 200

// Error is an expression that ctest would reject.
type Error struct {
	Expr   string
	Offset int // in bytes
	Reason string
	Hint   string
}

func (e *Error) Error() string {
	return fmt.Sprintf("invalid pattern %#q: %s at character %d; %s. To match it as it stands, write %#q",
		e.Expr, e.Reason, utf8.RuneCountInString(e.Expr[:e.Offset])+1, e.Hint, Quote(e.Expr))
}

// translator parses ctest's dialect by recursive descent and writes Go's.
// Each rule reports whether what it read always consumes a byte, because ctest
// refuses to repeat anything else.
type translator struct {
	expr  string
	at    int
	depth int
	out   strings.Builder
}

func translate(expr string) (string, error) {
	t := translator{expr: expr}
	t.out.WriteString("(?s)")
	if _, err := t.alternatives(); err != nil {
		return "", err
	}
	if !t.done() {
		return "", t.fail(t.at, "unmatched )", `write \) to match a parenthesis`)
	}
	return t.out.String(), nil
}

func (t *translator) alternatives() (consumes bool, err error) {
	consumes = true
	for {
		branchConsumes := false
		for !t.done() && !t.sees("|)") {
			pieceConsumes, err := t.piece()
			if err != nil {
				return false, err
			}
			branchConsumes = branchConsumes || pieceConsumes
		}
		consumes = consumes && branchConsumes
		if !t.sees("|") {
			return consumes, nil
		}
		t.out.WriteByte(t.next())
	}
}

func (t *translator) piece() (consumes bool, err error) {
	consumes, err = t.atom()
	if err != nil || !t.sees("*+?") {
		return consumes, err
	}
	repeat := t.next()
	switch {
	case !consumes && repeat != '?':
		return false, t.fail(t.at-1, string(repeat)+" repeats something that can be empty",
			"ctest allows * and + only after something that matches a character")
	case t.sees("*+?"):
		return false, t.fail(t.at, t.expr[t.at:t.at+1]+" follows "+string(repeat),
			"ctest has no lazy or possessive repeats, so leave it out")
	}
	t.out.WriteByte(repeat)
	return repeat == '+', nil
}

func (t *translator) atom() (consumes bool, err error) {
	start := t.at
	switch b := t.next(); b {
	case '^', '$':
		t.out.WriteByte(b)
		return false, nil
	case '.':
		t.out.WriteByte(b)
	case '[':
		return true, t.class(start)
	case '(':
		return t.group(start)
	case '*', '+', '?':
		return false, t.fail(start, string(b)+" follows nothing",
			`this is a regular expression, not a wildcard: .* matches any text, and \`+string(b)+" the character itself")
	case '\\':
		if t.done() {
			return false, t.fail(start, "trailing backslash", `write \\ to match one`)
		}
		t.literal(t.next())
	default:
		t.literal(b)
	}
	return true, nil
}

func (t *translator) group(start int) (consumes bool, err error) {
	if t.sees("?") {
		return false, t.fail(start, "unsupported (?",
			"ctest has no flags or lookaround: use plain (...), [Aa] for either case, and an exclude pattern to leave tests out")
	}
	t.depth++
	if t.depth > maxDepth {
		return false, t.fail(start, "groups nest too deeply", fmt.Sprintf("the limit is %d", maxDepth))
	}
	t.out.WriteString("(?:")
	if consumes, err = t.alternatives(); err != nil {
		return false, err
	}
	if t.done() {
		return false, t.fail(start, "unmatched (", `write \( to match a parenthesis`)
	}
	t.out.WriteByte(t.next())
	t.depth--
	return consumes, nil
}

// class reads the rest of [...]. A backslash in it is an ordinary character,
// and a range starts at whatever precedes its dash, even the end of another.
func (t *translator) class(start int) error {
	t.out.WriteByte('[')
	if t.sees("^") {
		t.out.WriteByte(t.next())
	}
	if t.sees("]-") {
		t.literal(t.next())
	}
	for !t.done() && !t.sees("]") {
		b := t.next()
		if b != '-' || t.done() || t.sees("]") {
			t.literal(b)
			continue
		}
		low := t.expr[t.at-2]
		high := t.next()
		if low > high {
			return t.fail(t.at-3, "range runs backwards", "put - first or last in [...] to match a dash")
		}
		t.literal(low)
		t.out.WriteByte('-')
		t.literal(high)
	}
	if t.done() {
		return t.fail(start, "unmatched [", `write \[ to match a bracket`)
	}
	t.out.WriteByte(t.next())
	return nil
}

func (t *translator) literal(b byte) {
	fmt.Fprintf(&t.out, `\x%02x`, b)
}

func (t *translator) done() bool { return t.at == len(t.expr) }

func (t *translator) sees(oneOf string) bool {
	return !t.done() && strings.IndexByte(oneOf, t.expr[t.at]) >= 0
}

func (t *translator) next() byte {
	t.at++
	return t.expr[t.at-1]
}

func (t *translator) fail(offset int, reason, hint string) error {
	return &Error{Expr: t.expr, Offset: offset, Reason: reason, Hint: hint}
}
