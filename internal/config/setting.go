package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// setting is one flag, with its variable and its key in the file.
type setting struct {
	name     string // the long flag
	short    string // as ctest spells it, such as -LE
	also     string // further spellings, parted by spaces
	key      string // in the file, if not the name
	arg      string // what help calls the value; empty for a switch
	bare     string // the value of a flag that is given without one
	fallback string // the value if no source has one
	choices  []string
	// takesNext says whether the next argument belongs to a flag whose value is optional.
	takesNext     func(arg string) bool
	is            traits
	heading, help string
	set           func(text string) error
}

type traits uint

const (
	flagOnly      traits = 1 << iota // it has no variable and no key
	notInFile                        // it has no key
	perSuite                         // a suite may have its own
	repeatable                       // repeated flags add up, where otherwise the last wins
	cumulative                       // a higher layer adds to a lower one, which it otherwise replaces
	selects                          // a flag or variable does not replace the file's value, but applies after it
	verbatim                         // its value may look like a flag
	isPath                           // starts at the current directory, or in the file at the root
	isProgram                        // a path if it names a folder, else a name on PATH
	isTestDirPath                    // starts at the test directory as in ctest, or in the file at the root
	locates                          // it helps to find the state of earlier runs
	inRerun                          // it belongs in the command that reruns tests
	rare                             // help only names it
)

func (s *setting) has(t traits) bool { return s.is&t != 0 }
func (s *setting) isSwitch() bool    { return s.arg == "" }
func (s *setting) fileKey() string   { return cmp.Or(s.key, s.name) }

// spelling is the shortest way to write the flag.
func (s *setting) spelling() string { return cmp.Or(s.short, "--"+s.name) }

func (s *setting) spellings() []string {
	return strings.Fields(s.short + " --" + s.name + " " + s.also)
}

const variablePrefix = "CTESTRUN_"

func variableFor(name string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// counted returns the setting's values, or only the last unless it is repeatable.
func (s *setting) counted(l layer) []rawValue {
	if values := l[s.name]; s.has(repeatable) || len(values) < 2 {
		return values
	}
	return []rawValue{l.last(s.name)}
}

// usage is the help with the default.
func (s *setting) usage() string {
	if s.fallback == "" {
		return s.help
	}
	return s.help + " (default " + s.fallback + ")"
}

// parse stores a value in the setting's field.
func (s *setting) parse(raw rawValue) error {
	if s.choices != nil {
		if err := checkChoice(raw.text, s.choices); err != nil {
			return err
		}
	}
	if s.has(isPath) || s.has(isProgram) && filepath.Base(raw.text) != raw.text || s.has(isTestDirPath) && raw.inFile {
		return s.set(resolve(raw.dir, raw.text))
	}
	return s.set(raw.text)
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
	for i := range t {
		if slices.Contains(t[i].spellings(), spelling) {
			return &t[i]
		}
	}
	return nil
}

func assign[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*field, err = parse(text)
		return err
	}
}

func assignText(field *string) func(string) error { return assign(field, parseText) }

func appendTo[T any](field *[]T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		item, err := parse(text)
		*field = append(*field, item)
		return err
	}
}

func appendNames(field *[]string) func(string) error {
	return func(text string) error {
		names, err := parseNames(text)
		*field = append(*field, names...)
		return err
	}
}
