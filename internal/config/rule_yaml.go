package config

import (
	"slices"
	"strings"

	"ctestrun/internal/command/check"
	"ctestrun/internal/ctest/pattern"
)

func (f *file) decodeRule(n node) Rule {
	rule := Rule{Line: n.line()}
	patterns := func(field *[]*pattern.Pattern) func(node) {
		return func(n node) {
			if each(field, namePattern)(n); *field == nil {
				n.failf("without match and label a rule reaches every test", "the list is empty")
			}
		}
	}
	e := &rule.effect
	effects := fields{
		"retries":       optional(&e.Retries, parsed(parseCount)),
		"timeout":       optional(&e.Timeout, duration),
		"estimate":      optional(&e.Estimate, duration),
		"allow-failure": optional(&e.AllowFailure, parsed(parseBool)),
		"fail-on-flaky": optional(&e.FailOnFlaky, parsed(parseBool)),
		"batch":         optional(&e.Batch, parsed(parseBool)),
		"split":         optional(&e.Split, parsed(parseBool)),
		"cache":         optional(&e.Cache, parsed(parseBool)),
		"gpu":           optional(&e.GPU, parsed(parseBool)),
		"wrap":          optional(&rule.wrapper, f.decodeWrapper),
		"env":           one(&e.Env, decodeEnv),
		"locks":         each(&e.Locks, node.text),
		"at-once":       one(&rule.atOnce, parsed(parsePositive)),
		"checks":        one(&e.Checks, decodeChecks),
	}
	n.decode(fields{"match": patterns(&rule.names), "label": patterns(&rule.labels)}, effects)
	for key := range n.entries() {
		if effects[key.Value] != nil {
			rule.Keys = append(rule.Keys, key.Value)
		}
	}
	if rule.Keys == nil {
		n.failf("write a list of such: - {match: PATTERN, retries: 2}", "the rule sets nothing")
	}
	return rule
}

func decodeChecks(n node) (checks check.Rules) {
	n.decode(checkFields(&checks))
	return checks
}

// ruleFields has the readers of `tests` and of its short forms.
func (f *file) ruleFields(s *section) fields {
	short := func(key string, at node, e Effect) Rule {
		return Rule{Line: at.line(), Keys: []string{key}, effect: e, selector: selector{names: []*pattern.Pattern{namePattern(at)}}}
	}
	return fields{
		"tests": func(n node) {
			if !n.isNull() {
				each(&s.tests, f.decodeRule)(n)
			}
		},
		"checks": func(n node) {
			for key, value := range n.entries() {
				s.shortForms = append(s.shortForms, short("checks", key, Effect{Checks: decodeChecks(value)}))
			}
		},
		"locks": func(n node) {
			for key, value := range n.entries() {
				for _, item := range value.items() {
					s.shortForms = append(s.shortForms, short("locks", item, Effect{Locks: []string{key.Value}}))
				}
			}
		},
		"estimates": func(n node) {
			var patterns, names []Rule
			for key, value := range n.entries() {
				e := Effect{Estimate: new(duration(value))}
				names = append(names, Rule{Line: key.line(), Keys: []string{"estimate"}, effect: e, selector: selector{name: key.Value}})
				// A dot alone does not make a pattern: most GoogleTest names hold one.
				if strings.ContainsAny(key.Value, `^$[]()|*+?\`) {
					patterns = append(patterns, short("estimate", key, e))
				}
			}
			slices.Reverse(patterns) // here the first wins
			s.shortForms = slices.Concat(s.shortForms, patterns, names)
		},
		"batch": func(n node) {
			all := rawValue{text: "false", place: n.place(), inFile: true}
			if !n.isList() && isBool(n.text()) {
				all.text = n.Value
			} else {
				each(&s.batch, func(label node) Rule {
					rule := batchRule(label, true)
					rule.labels = []*pattern.Pattern{namePattern(label)}
					return rule
				})(n)
			}
			s.flat["batch"] = []rawValue{all}
		},
	}
}

func batchRule(at node, on bool) Rule {
	return Rule{Line: at.line(), Keys: []string{"batch"}, effect: Effect{Batch: &on}}
}
