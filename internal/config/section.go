package config

import (
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"ctestrun/internal/command"
	"ctestrun/internal/ctest/pattern"
	"ctestrun/internal/engine/steps"
)

// section is a suite as the file describes it, or the file's top level.
type section struct {
	name     string
	flat     layer
	deadline time.Duration
	tags     []string
	wrap     *wrapper

	env      []string // KEY=VALUE, not yet expanded
	params   params
	needs    []steps.Request
	commands []Command
	requires command.Requirements

	tests, shortForms, batch []Rule
}

func (f *file) decodeSuite(name string, n node) {
	s := &section{name: name}
	own, flat := f.sectionFields(s), f.flatFields(s, perSuite)
	own["deadline"] = one(&s.deadline, duration)
	own["tags"] = each(&s.tags, plainName)
	for key, read := range map[string]func(node) string{
		"models":   f.reference("model", func() []string { return f.catalog.ModelNames() }),
		"variants": f.reference("variant", func() []string { return f.catalog.VariantNames() }),
	} {
		own[key] = func(n node) {
			each(new([]string), read)(n)
			flat[key](n)
		}
	}
	for key := range n.entries() {
		if own[key.Value] == nil && flat[key.Value] == nil && f.flatFields(new(section), 0)[key.Value] != nil {
			key.failf("move it to the top level", "%s holds for a whole call, not for one suite", key.Value)
		}
	}
	n.decode(own, f.ruleFields(s), flat)
	f.suites = append(f.suites, s)
}

// flatFields has a reader for each setting that is also a flag and has the given traits.
func (f *file) flatFields(s *section, wanted traits) fields {
	s.flat = layer{}
	readers := fields{}
	// Each value is tried at once, so that a mistake shows in a suite that is not being run too.
	for _, setting := range new(flatValues).settings() {
		if setting.has(flagOnly|notInFile) || setting.is&wanted != wanted {
			continue
		}
		readers[setting.fileKey()] = func(n node) {
			items := []node{n}
			if setting.has(repeatable) {
				items = n.items()
			} else if setting.name == "gpus" && n.isList() {
				items[0] = joined(n)
			}
			s.flat[setting.name] = make([]rawValue, len(items))
			for i, item := range items {
				raw := rawValue{text: item.text(), place: item.place(), dir: f.root, inFile: true}
				item.check(setting.parse(raw))
				s.flat[setting.name][i] = raw
			}
		}
	}
	return readers
}

// sectionFields has the readers of what a suite and the top level both may hold.
func (f *file) sectionFields(s *section) fields {
	return fields{
		"env":      one(&s.env, decodeEnv),
		"params":   one(&s.params, decodeParams),
		"needs":    each(&s.needs, f.decodeRequest),
		"requires": one(&s.requires, decodeRequirements),
		"wrap":     optional(&s.wrap, f.decodeWrapper),
		"commands": func(n node) {
			for key, value := range n.entries() {
				s.commands = append(s.commands, f.decodeCommand(key.Value, value))
			}
		},
	}
}

// joined turns [0, 1] into 0,1.
func joined(n node) node {
	var texts []string
	each(&texts, node.text)(n)
	return n.child(&yaml.Node{Kind: yaml.ScalarNode, Line: n.Line, Value: strings.Join(texts, ",")}, n.key)
}

func namePattern(n node) *pattern.Pattern { return parsed(pattern.Compile)(n) }
func duration(n node) time.Duration       { return parsed(ParseDuration)(n) }
