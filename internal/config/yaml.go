package config

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"ctestrun/internal/result/fault"
)

// The limits on a config. One with a thousand steps takes 150 KiB, and the deepest key lies 9 levels down.
const (
	maxConfigSize = 2 << 20
	maxDepth      = 32
	maxNames      = 1000     // of models, variants, suites or the variables of one env, which are searched from end to end
	maxExpanded   = 16 << 20 // bytes, with every alias written out
	nodeWeight    = 16       // what a value costs beyond its text
)

// document is a YAML file being decoded. It keeps the first mistake, so that its readers need no error handling.
type document struct {
	name     string
	err      error
	expanded int
}

// node is a value in a document, under the key that messages call it by.
type node struct {
	*yaml.Node
	doc *document
	key string
}

func parseYAML(name, text string) (node, error) {
	if at := strings.IndexFunc(text, isUnreadable); at >= 0 {
		return node{}, fault.Usage(fmt.Errorf("%s:%d: this line is not UTF-8 text", name, 1+strings.Count(text[:at], "\n")),
			"save the file as UTF-8, with no control characters")
	}
	root := node{Node: &yaml.Node{Kind: yaml.MappingNode, Line: 1}, doc: &document{name: name}}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for found := false; root.doc.err == nil; {
		var next yaml.Node
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return node{}, syntaxError(name, text, err)
		}
		switch content := root.child(next.Content[0], ""); {
		case content.isNull():
		case found:
			content.failf("remove the `---` above it", "a second YAML document starts here")
		default:
			root, found = content, true
			root.measure(0)
		}
	}
	return root, root.doc.err
}

func isUnreadable(r rune) bool {
	return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r)
}

// syntaxError adds a likely cause to the library's message, which is in a parser's terms.
func syntaxError(name, text string, err error) error {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	var line int
	if _, err := fmt.Sscanf(problem, "line %d:", &line); err == nil {
		_, problem, _ = strings.Cut(problem, ": ")
	} else if _, anchor, ok := strings.Cut(problem, "unknown anchor '"); ok {
		anchor, _, _ = strings.Cut(anchor, "'")
		before, _, _ := strings.Cut(text, "*"+anchor)
		line = 1 + strings.Count(before, "\n")
	}
	hint := "check the indentation at this line and just below, and put a value that holds any of [ ] { } * & ! : # in single quotes"
	switch {
	case strings.Contains(problem, "escape"), strings.Contains(problem, "hexdecimal"):
		hint = "a backslash stands for itself in single quotes, not in double quotes"
	case strings.Contains(text, "\n\t"):
		hint = "indent with spaces, not tabs"
	case strings.Contains(text, "\u00a0"), strings.Contains(text, "```"):
		hint = "the text seems to be pasted from a page: replace its no-break spaces, and remove any ``` lines"
	}
	return fault.Usage(fmt.Errorf("%s:%d: not valid YAML: %s", name, max(line, 1), problem), hint)
}

// measure enforces the limits before anything follows an alias without counting.
func (n node) measure(depth int) {
	n.doc.expanded += nodeWeight + len(n.Value)
	switch {
	case depth > maxDepth:
		n.failf("an alias may hold itself", "values are nested more than %d deep", maxDepth)
	case n.doc.expanded > maxExpanded:
		n.failf("an alias counts each time it is used", "the config holds too many values: written out, it passes %d MiB", maxExpanded>>20)
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		n.failf("put the value in single quotes", "YAML reads %s as a tag", n.Tag)
	}
	for _, inner := range n.Content {
		if n.doc.err == nil {
			n.child(inner, "").measure(depth + 1)
		}
	}
}

func (n node) child(inner *yaml.Node, key string) node {
	if inner.Kind == yaml.AliasNode {
		inner = inner.Alias
	}
	return node{inner, n.doc, key}
}

func (n node) line() string { return n.doc.name + ":" + strconv.Itoa(n.Line) }

func (n node) place() string {
	place := n.line()
	if n.key != "" {
		place += ": " + n.key
	}
	return place
}

func (n node) check(err error) {
	if err != nil && n.doc.err == nil {
		n.doc.err = located(n.place(), err)
	}
}

func (n node) failf(hint, format string, args ...any) {
	n.check(fault.Usage(fmt.Errorf(format, args...), hint))
}

func (n node) isNull() bool    { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
func (n node) isMapping() bool { return n.Kind == yaml.MappingNode }
func (n node) isList() bool    { return n.Kind == yaml.SequenceNode }

// raw is a single value as it was typed, which may be empty: 1.10 and 007 stay as they are.
func (n node) raw() string {
	if n.Kind != yaml.ScalarNode {
		n.failf("text that starts with [ or {, or holds `: `, needs quotes", "expected a single value, not a list or a mapping")
	}
	return n.Value
}

// text is a single value that must be there.
func (n node) text() string {
	if n.raw() == "" {
		n.failf("give it one, or remove it", "the value is missing")
	}
	return n.Value
}

// items are the entries of a list. A single value stands for a list of one.
func (n node) items() []node {
	switch {
	case n.isNull():
		n.failf("write [] for an empty list", "the value is missing")
		return nil
	case !n.isList():
		return []node{n}
	}
	items := make([]node, len(n.Content))
	for i, inner := range n.Content {
		items[i] = n.child(inner, n.key)
	}
	return items
}

// entries yields the keys and values of a mapping in order, and then those that it merges in with <<.
func (n node) entries() iter.Seq2[node, node] {
	return func(yield func(node, node) bool) { n.walk(map[string]bool{}, yield) }
}

func (n node) walk(yielded map[string]bool, yield func(node, node) bool) bool {
	if !n.isMapping() {
		if !n.isNull() {
			n.failf("write `key: value`, with a space after the colon", "expected keys with values")
		}
		return true
	}
	var merged []node
	lines := make(map[string]int, len(n.Content)/2)
	for pair := range slices.Chunk(n.Content, 2) {
		key := n.child(pair[0], n.key)
		name := key.text()
		switch first, twice := lines[name]; {
		case key.Tag == "!!merge":
			merged = append(merged, n.child(pair[1], n.key).items()...)
		case twice:
			key.failf("keep one of them", "%q is here twice, first on line %d", name, first)
		case !yielded[name]:
			path := strings.TrimPrefix(n.key+"."+name, ".")
			if n.doc.err != nil || !yield(key, n.child(pair[1], path)) {
				return false
			}
		}
		lines[name], yielded[name] = key.Line, true
	}
	return !slices.ContainsFunc(merged, func(m node) bool { return !m.walk(yielded, yield) })
}

// fields holds a reader for each key that a mapping may have.
type fields map[string]func(node)

// decode hands each value to its reader. Keys that start with x- are free, as a home for anchors.
func (n node) decode(sets ...fields) {
	for key, value := range n.entries() {
		at := slices.IndexFunc(sets, func(set fields) bool { return set[key.Value] != nil })
		if at >= 0 {
			sets[at][key.Value](value)
		} else if !strings.HasPrefix(key.Value, "x-") {
			var known []string
			for _, set := range sets {
				known = slices.AppendSeq(known, maps.Keys(set))
			}
			slices.Sort(known)
			key.failf(suggest(key.Value, slices.Compact(known), "keys here"), "unknown key %q", key.Value)
		}
	}
}

// suggest names the closest of the known words, or else all of them.
func suggest(word string, known []string, what string) string {
	if len(known) == 0 {
		return "there are no " + what
	}
	if guess := fault.DidYouMean(word, known); guess != "" {
		return strings.TrimSpace(guess)
	}
	return "the " + what + " are " + strings.Join(known, ", ")
}

// parsed reads a node through one of the parsers that flags use.
func parsed[T any](parse func(string) (T, error)) func(node) T {
	return func(n node) T {
		value, err := parse(n.text())
		n.check(err)
		return value
	}
}

// one makes the reader of a field.
func one[T any](field *T, read func(node) T) func(node) {
	return func(n node) { *field = read(n) }
}

// each makes the reader of a field that is a list.
func each[T any](field *[]T, read func(node) T) func(node) {
	return func(n node) {
		for _, item := range n.items() {
			*field = append(*field, read(item))
		}
	}
}

// optional makes the reader of a field that is nil unless given.
func optional[T any](field **T, read func(node) T) func(node) {
	return func(n node) { *field = new(read(n)) }
}
