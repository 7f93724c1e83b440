package config

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"iter"
	"slices"
	"strings"
	"time"
	"unicode"

	"ctestrun/internal/command/check"
	"ctestrun/internal/ctest"
	"ctestrun/internal/ctest/pattern"
	"ctestrun/internal/models"
	"ctestrun/internal/plan"
	"ctestrun/internal/result/phrase"
)

// Rule is an entry of `tests`, or of one of its short forms.
type Rule struct {
	// Line is where it stands, as FILE:LINE, and Keys are what it sets.
	Line string
	Keys []string

	selector
	effect Effect
	// These join the effect once the suite is known.
	wrapper *wrapper
	atOnce  int
}

// selector picks the tests that fit all of its parts.
type selector struct {
	name          string // a whole one, which is looked up so that a long table stays cheap
	names, labels []*pattern.Pattern
	model         *models.Model
}

// Effect is what rules say of a test. Of a field that is nil they say nothing.
type Effect struct {
	// Of these the last rule decides.
	Retries                                             *int
	Timeout, Estimate                                   *time.Duration
	AllowFailure, FailOnFlaky, Batch, Split, GPU, Cache *bool
	Wrap                                                *[]string

	// These add up.
	Env    []string
	Locks  []string
	Quotas []plan.Quota
	Checks check.Rules
}

func (e *Effect) add(later *Effect) {
	e.Retries, e.Timeout, e.Estimate = cmp.Or(later.Retries, e.Retries), cmp.Or(later.Timeout, e.Timeout), cmp.Or(later.Estimate, e.Estimate)
	e.AllowFailure, e.FailOnFlaky = cmp.Or(later.AllowFailure, e.AllowFailure), cmp.Or(later.FailOnFlaky, e.FailOnFlaky)
	e.Cache, e.Split = cmp.Or(later.Cache, e.Cache), cmp.Or(later.Split, e.Split)
	e.Batch, e.GPU, e.Wrap = cmp.Or(later.Batch, e.Batch), cmp.Or(later.GPU, e.GPU), cmp.Or(later.Wrap, e.Wrap)
	e.Env, e.Locks, e.Quotas = append(e.Env, later.Env...), append(e.Locks, later.Locks...), append(e.Quotas, later.Quotas...)
	e.Checks = e.Checks.Merge(later.Checks)
}

func (s *selector) picks(test *ctest.Test) bool {
	anyMatch := func(patterns []*pattern.Pattern, texts ...string) bool {
		return patterns == nil || slices.ContainsFunc(patterns, func(p *pattern.Pattern) bool { return slices.ContainsFunc(texts, p.Match) })
	}
	return anyMatch(s.labels, test.Labels...) && anyMatch(s.names, test.Entry()) && (s.model == nil || s.model.Selects(test.Entry()))
}

func (s *selector) String() string {
	var parts []string
	if s.name != "" {
		parts = append(parts, "`"+s.name+"`")
	}
	for _, p := range s.names {
		parts = append(parts, "`"+p.String()+"`")
	}
	for _, p := range s.labels {
		parts = append(parts, "label `"+p.String()+"`")
	}
	return strings.Join(parts, ", ")
}

// ruleBook holds a suite's rules, the weakest first.
type ruleBook struct {
	rules []Rule
	// Each rule has its index in one of these.
	byName map[string][]int
	others []int
	splits bool // some rule speaks of that
}

func (b *ruleBook) add(rule Rule) {
	if rule.name == "" {
		b.others = append(b.others, len(b.rules))
	} else {
		b.byName[rule.name] = append(b.byName[rule.name], len(b.rules))
	}
	b.rules = append(b.rules, rule)
}

// RulesFor returns the rules that reach a test, the weakest first.
func (s *Suite) RulesFor(test *ctest.Test) (rules []*Rule) {
	reaching := slices.Clone(s.book.byName[test.Entry()])
	for _, i := range s.book.others {
		if s.book.rules[i].picks(test) {
			reaching = append(reaching, i)
		}
	}
	slices.Sort(reaching)
	for _, i := range reaching {
		rules = append(rules, &s.book.rules[i])
	}
	return rules
}

// EffectOn adds up the suite's settings and its rules for a test. Retries, Batch and Wrap are always set.
// class tells the test from its namesakes.
func (s *Suite) EffectOn(test *ctest.Test, class string) Effect {
	e := Effect{Retries: &s.Retries, Batch: &s.batchAll, Wrap: &s.Wrap}
	for _, rule := range s.RulesFor(test) {
		e.add(&rule.effect)
	}
	for i, variable := range e.Env {
		if strings.Contains(variable, testMark) {
			e.Env[i] = strings.ReplaceAll(variable, testMark, fileWord(test.Entry(), class))
		}
	}
	return e
}

// Splits reports whether the test is to be split into its cases, if it can be.
func (s *Suite) Splits(test *ctest.Test) bool {
	if !s.book.splits {
		return s.splitAll
	}
	return *cmp.Or(s.EffectOn(test, "").Split, &s.splitAll)
}

// Matches yields a line on each rule that names tests, and whether any of these is among them.
func (s *Suite) Matches(tests []ctest.Test) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		named := map[string]bool{}
		for i := range tests {
			if s.book.byName[tests[i].Name] != nil {
				named[tests[i].Name] = true
			}
		}
		for _, rule := range s.book.rules {
			subject, matched := rule.String(), s.partial || named[rule.name]
			for i := 0; i < len(tests) && !matched && rule.name == "" && subject != ""; i++ {
				matched = rule.picks(&tests[i])
			}
			if subject != "" && !yield(rule.Line+": the rule for "+subject, matched) {
				return
			}
		}
	}
}

// testMark keeps the place of {test} until the test is known. No variable can hold it.
const testMark = "\x00test"

// fileWord is a test's name as part of a file's. If it had to change, a digest keeps it apart from the others.
func fileWord(name, class string) string {
	const longest = 120
	word := strings.TrimLeft(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, phrase.Head(name, longest)), ".-")
	if word == name && class == "" {
		return word
	}
	digest := fnv.New32a()
	digest.Write([]byte(name + "\x00" + class))
	return fmt.Sprintf("%s_%08x", word, digest.Sum32())
}

// addRules gives a suite the rules of the file, less what flags and variables have decided.
func (l *loader) addRules(s *Suite, section *section, x *expander) {
	s.book.byName = map[string][]int{}
	perTest := *x
	perTest.params = x.with(nil)
	perTest.params["test"] = testMark
	add := func(rules ...Rule) {
		for _, rule := range rules {
			e := &rule.effect
			e.Env, e.Checks = perTest.variables(s.Env, e.Env), x.rules(e.Checks)
			if rule.wrapper != nil && !l.overridden("wrap") {
				e.Wrap = new(l.findWrapper(*rule.wrapper, x, s.Env))
			}
			if e.Timeout != nil && l.overridden("timeout") && s.Options.Timeout > 0 {
				e.Timeout = new(s.Options.Timeout)
			}
			if e.Retries != nil && l.overridden("retries") {
				e.Retries = nil
			}
			if e.FailOnFlaky != nil && l.overridden("fail-on-flaky") {
				e.FailOnFlaky = nil
			}
			if e.Batch != nil && l.overridden("batch") {
				e.Batch = nil
			}
			if e.Split != nil && *e.Split && l.overridden("split") {
				e.Split = nil
			}
			s.book.splits = s.book.splits || e.Split != nil
			if rule.atOnce > 0 {
				e.Quotas = []plan.Quota{{ID: len(s.book.rules), AtOnce: rule.atOnce}}
			}
			s.book.add(rule)
		}
	}
	var forbidding []Rule
	for i, model := range l.file.catalog.Models {
		if rule := l.file.models[model.Name].batch; rule != nil {
			own := *rule
			if own.model = &l.file.catalog.Models[i]; *own.effect.Batch {
				add(own)
			} else {
				forbidding = append(forbidding, own)
			}
		}
	}
	if section.flat.has("batch") {
		add(section.batch...)
	} else {
		add(l.file.top.batch...)
	}
	for _, section := range l.file.sectionsOf(section) {
		add(slices.Concat(section.shortForms, section.tests)...)
	}
	for _, rule := range forbidding {
		s.book.add(rule) // not even --batch beats a model's no
	}
}
