package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"ctestrun/internal/result/fault"
)

// flagValue only collects text. Load parses it, as it does variables and the file.
type flagValue struct {
	kind, spelling string
	texts          []string
}

func (f *flagValue) Type() string   { return f.kind }
func (f *flagValue) String() string { return strings.Join(f.texts, ",") }

func (f *flagValue) Set(text string) error {
	f.texts = append(f.texts, text)
	return nil
}

// AddRunFlags defines the flags of run. A flag that the set already has stays the command's own.
func AddRunFlags(flags *pflag.FlagSet) {
	for _, s := range allSettings() {
		addFlag(flags, &s)
	}
}

// AddFlags defines those flags of run that have the names.
func AddFlags(flags *pflag.FlagSet, names ...string) {
	for _, s := range allSettings() {
		if slices.Contains(names, s.name) {
			addFlag(flags, &s)
		}
	}
}

// AddLocateFlags defines the flags that Locate reads.
func AddLocateFlags(flags *pflag.FlagSet) {
	for _, s := range allSettings() {
		if s.has(locates) {
			addFlag(flags, &s)
		}
	}
	flags.String("suite", "", "look in the test directory of the suite `NAME`")
}

func addFlag(flags *pflag.FlagSet, s *setting) {
	if flags.Lookup(s.name) != nil {
		return
	}
	value := &flagValue{kind: strings.Trim(s.arg, "[=]"), spelling: s.spelling()}
	flag := &pflag.Flag{Name: s.name, Value: value, Usage: s.usage(), NoOptDefVal: s.bare, Hidden: s.has(rare)}
	if len(s.short) == 2 {
		flag.Shorthand = s.short[1:]
	}
	if s.isSwitch() {
		value.kind, flag.NoOptDefVal = "bool", "true"
	} else if s.has(repeatable) {
		value.kind = "stringArray" // completion offers such a flag again
	}
	flags.AddFlag(flag)
}

// flagLayer holds the values that the flags were given.
func flagLayer(flags *pflag.FlagSet, origin, dir string) layer {
	l := layer{}
	flags.Visit(func(flag *pflag.Flag) {
		if value, ours := flag.Value.(*flagValue); ours {
			for _, text := range value.texts {
				l[flag.Name] = append(l[flag.Name], rawValue{text: text, place: origin + value.spelling, dir: dir})
			}
		}
	})
	return l
}

// rerunArgs spells out the given flags that find and run the same tests again.
func rerunArgs(flags layer) (args []string) {
	for _, s := range allSettings() {
		for _, value := range s.counted(flags) {
			switch text := value.text; {
			case s.name == "watch" && text == "true" && !flags.has("build"):
				args = append(args, "--build") // or it would test the old programs
			case !s.has(inRerun):
			case s.isSwitch() && text == "true":
				args = append(args, s.spelling())
			case s.isSwitch(), text == s.bare, strings.HasPrefix(text, "-"):
				args = append(args, "--"+s.name+"="+text)
			default:
				args = append(args, s.spelling(), text)
			}
		}
	}
	return args
}

const helpHint = "--help lists the flags"

// FlagError turns a complaint of pflag about any command's flags into one for the user.
func FlagError(flags *pflag.FlagSet, err error) error {
	missing, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || missing.GetSpecifiedShortnames() != "" {
		return fault.Usage(err, helpHint)
	}
	var known []string
	flags.VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
	return unknownFlag("--"+missing.GetSpecifiedName(), known, helpHint)
}

func unknownFlag(spelling string, known []string, hint string) error {
	// Any two short flags are a letter or two apart, so only their case is worth a guess.
	known = slices.DeleteFunc(known, func(k string) bool { return len(k) <= 3 && !strings.EqualFold(k, spelling) })
	return fault.Usage(fmt.Errorf("unknown flag %s", spelling), fault.DidYouMean(spelling, known)+hint)
}

// FlagHelp describes a set of flags that AddRunFlags filled: the command's own, then the others by topic.
func FlagHelp(flags *pflag.FlagSet) string {
	var help strings.Builder
	line := func(short, long, arg, text string) {
		if short != "" {
			short += ","
		}
		fmt.Fprintf(&help, "%5s %-26s %s\n", short, "--"+long+" "+arg, text)
	}
	heading, others := "", "ctest's other flags for running tests work too:"
	for _, s := range allSettings() {
		switch _, ours := flags.Lookup(s.name).Value.(*flagValue); {
		case !ours:
		case s.has(rare):
			if len(others)-strings.LastIndex(others, "\n")+len(s.spelling()) > 100 || strings.HasSuffix(others, ":") {
				others += "\n "
			}
			others += " " + s.spelling()
		default:
			if s.heading != heading {
				heading = s.heading
				help.WriteString("\n" + heading + ":\n")
			}
			line(s.short, s.name, s.arg, s.usage())
		}
	}
	help.WriteString("\nThis command:\n")
	flags.VisitAll(func(f *pflag.Flag) {
		if _, ours := f.Value.(*flagValue); !ours && !f.Hidden {
			arg, text := pflag.UnquoteUsage(f)
			line(strings.TrimSuffix("-"+f.Shorthand, "-"), f.Name, arg, text)
		}
	})
	return help.String() + "\n" + others + "\n"
}
