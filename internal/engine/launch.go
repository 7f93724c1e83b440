package engine

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"ctestrun/internal/node"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result"
)

// Launch says how a test of the plan is started. borrowed names the inherited variables that the config uses.
func (sel *Selection) Launch(index int, borrowed []string) *result.Launch {
	p := sel.Plan
	test, rules := &p.Tests[index], &p.Rules[index]
	launch, own := &result.Launch{Dir: test.Dir}, test.OwnEnv(sel.env)
	wrap := node.WithValgrindDefaults(rules.Wrap)
	var argv []string
	if rules.Command != nil {
		var env []string
		argv, env = rules.Command.ByHand(wrap)
		own = append(own, env...)
	} else {
		program, found := test.Executable(p.Job.Options.BuildConfig, sel.env)
		if !found {
			program = test.Command[0]
		}
		argv = slices.Concat(wrap, []string{program}, test.Command[1:], p.Job.Options.TestArgs)
	}
	if rules.Reports != "" { // that folder is one run's own
		for _, words := range [][]string{argv, own} {
			for i := range words {
				words[i] = strings.ReplaceAll(words[i], rules.Reports, filepath.Dir(rules.Reports))
			}
		}
	}
	inherited := environ.List(os.Environ())
	// Arguments are full of paths and common words, which a variable holds by chance.
	telling := slices.DeleteFunc(slices.Clone(inherited), func(pair string) bool {
		_, text, _ := strings.Cut(pair, "=")
		return len(text) < shortestInArgument || filepath.IsAbs(text)
	})
	launch.Argv = []result.Word{{{Text: argv[0]}}}
	for _, arg := range argv[1:] {
		launch.Argv = append(launch.Argv, spell(arg, concealed(telling, borrowed, "", arg)))
	}
	// What ctest and ctestrun set and unset for their own sake is no part of the test.
	shared := slices.DeleteFunc(inherited.ChangesTo(sel.env), func(change string) bool { return strings.HasPrefix(change, "CTEST") })
	final := sel.env.With(own...)
	seen := map[string]bool{}
	for _, change := range append(shared, own...) {
		name, _, _ := strings.Cut(change, "=")
		value, set := final.Lookup(name)
		switch {
		case seen[name] || name == "":
		case set:
			launch.Env = append(launch.Env, result.Variable{Name: name, Value: spell(value, concealed(inherited, borrowed, name, value))})
		default:
			launch.Unset = append(launch.Unset, name)
		}
		seen[name] = true
	}
	return launch
}

// A shorter value turns up in others by chance, and a longer one that is no path may well be a secret.
const shortestTelling, shortestInArgument, shortestSecret = 4, 8, 16

var (
	shellName  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_]\w+$|^[A-Za-z]$`) })
	secretName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)token|secret|pass|key|cred|auth`) })
)

// concealed picks the inherited variables that are to be named, and not shown, where a test's variable or argument holds them. The longest come first.
func concealed(inherited environ.List, borrowed []string, name, value string) environ.List {
	kept := slices.DeleteFunc(slices.Clone(inherited), func(pair string) bool {
		from, text, _ := strings.Cut(pair, "=")
		lent := slices.Contains(borrowed, from)
		switch {
		case text == "" || !strings.Contains(value, text) || !shellName().MatchString(from):
			return true
		case from == "PWD" || from == "OLDPWD": // cd changes them
			return true
		case len(text) < shortestTelling:
			return !lent || text != value
		}
		extended := from == name && text != value
		return !lent && !extended && !secretName().MatchString(from) && (len(text) < shortestSecret || filepath.IsAbs(text))
	})
	size := func(pair string) int { return len(pair) - strings.Index(pair, "=") }
	slices.SortStableFunc(kept, func(a, b string) int { return cmp.Compare(size(b), size(a)) })
	return kept
}

// spell cuts a value where it holds that of one of the variables.
func spell(value string, variables environ.List) (pieces result.Word) {
	switch {
	case value == "":
		return nil
	case len(variables) == 0:
		return result.Word{{Text: value}}
	}
	name, text, _ := strings.Cut(variables[0], "=")
	for i, part := range strings.Split(value, text) {
		if i > 0 {
			pieces = append(pieces, result.Piece{Text: name, Inherited: true})
		}
		pieces = append(pieces, spell(part, variables[1:])...)
	}
	return pieces
}
