package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// setting is one flag, with its variable and its key in the file.
type setting struct {
	name    string // the long flag
	short   string // as ctest spells it, such as -LE
	also    string // further spellings, parted by spaces
	key     string // in the file, if not the name
	arg     string // what help calls the value; empty for a switch
	bare    string // the value of a flag that is given without one
	choices []string
	// takesNext says whether the next argument belongs to a flag whose value is optional.
	takesNext     func(arg string) bool
	is            traits
	heading, help string
	set           func(text string) error
}

type traits uint

const (
	flagOnly    traits = 1 << iota // it has no variable and no key
	notInFile                      // it has no key
	perSuite                       // a suite may have its own
	list                           // repeated flags add up, where otherwise the last wins
	cumulative                     // a higher layer adds to a lower one, which it otherwise replaces
	narrows                        // a flag or variable chooses among the tests that the file's value selects
	verbatim                       // its value may look like a flag
	path                           // starts at the current directory, or in the file at the root
	program                        // a path if it names a folder, else a name on PATH
	testDirPath                    // starts at the test directory as in ctest, or in the file at the root
	locates                        // it helps to find the state of earlier runs
	again                          // it belongs in the command that reruns tests
	rare                           // help only names it
)

func (s *setting) has(t traits) bool { return s.is&t != 0 }
func (s *setting) isSwitch() bool    { return s.arg == "" }
func (s *setting) fileKey() string   { return cmp.Or(s.key, s.name) }

// spelling is the shortest way to write the flag.
func (s *setting) spelling() string { return cmp.Or(s.short, "--"+s.name) }

func (s *setting) variable() string {
	return "CTESTRUN_" + strings.ToUpper(strings.ReplaceAll(s.name, "-", "_"))
}

// parse stores a value in the setting's field.
func (s *setting) parse(g given) error {
	if s.choices != nil {
		if err := checkChoice(g.text, s.choices); err != nil {
			return err
		}
	}
	if s.has(path) || s.has(program) && filepath.Base(g.text) != g.text || s.has(testDirPath) && g.inFile {
		return s.set(resolve(g.dir, g.text))
	}
	return s.set(g.text)
}

// given is a value as someone wrote it.
type given struct {
	text   string
	place  string // for messages: a flag, a variable, or a line of the file
	dir    string // where a relative path starts
	inFile bool
}

type table []setting

func under(heading string, t table) table {
	for i := range t {
		t[i].heading = heading
	}
	return t
}

// spelled finds the setting that a flag stands for, or nil.
func (t table) spelled(spelling string) *setting {
	long, isLong := strings.CutPrefix(spelling, "--")
	for i := range t {
		s := &t[i]
		switch {
		case isLong && long == s.name,
			s.short != "" && spelling == s.short,
			s.also != "" && slices.Contains(strings.Fields(s.also), spelling):
			return s
		}
	}
	return nil
}

func (t table) spellings() []string {
	var all []string
	for _, s := range t {
		all = append(append(all, "--"+s.name, s.spelling()), strings.Fields(s.also)...)
	}
	return all
}

func to[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
}

func text(field *string) func(string) error { return to(field, parseText) }

func add[T any](field *[]T, parse func(string) ([]T, error)) func(string) error {
	return func(text string) error {
		more, err := parse(text)
		*field = append(*field, more...)
		return err
	}
}

// forward checks a value that ctest itself will read.
func forward[T any](args *[]string, flag string, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		_, err := parse(text)
		*args = append(*args, flag, text)
		return err
	}
}
