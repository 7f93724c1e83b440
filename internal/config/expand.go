package config

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"ctestrun/internal/check"
	"ctestrun/internal/command"
	"ctestrun/internal/launch"
	"ctestrun/internal/steps"
)

// params are the values of placeholders, by name.
type params map[string]string

func assignments(pairs []string) params {
	p := make(params, len(pairs))
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		p[key] = value
	}
	return p
}

// expander layers the parameters of a suite, or of one model in it.
func (l *loader) expander(section *section, r *reading, s *Suite, model string) *expander {
	x := &expander{root: l.file.root, spent: &l.expanded, params: params{
		"model":    cmp.Or(model, strings.Join(s.Models.ModelNames(), ",")),
		"variant":  strings.Join(s.Models.VariantNames(), ","),
		"suite":    s.Name,
		"test-dir": s.TestDir,
	}}
	layers := []params{l.file.top.params}
	if section != &l.file.top {
		layers = append(layers, section.params)
	}
	layers = append(layers, l.file.models[model].params)
	for _, variant := range s.Models.Variants {
		layers = append(layers, l.file.variantParams[variant.Name])
	}
	// A value may use those below it, and --set holds throughout.
	set := assignments(r.params)
	maps.Copy(x.params, set)
	for _, more := range layers {
		x.params = x.with(more)
		maps.Copy(x.params, set)
	}
	return x
}

// checkSet refuses a --set that nothing reads, which is most likely misspelled.
func (f *file) checkSet(pairs []string) error {
	if len(pairs) == 0 {
		return nil
	}
	var known []string
	for _, match := range regexp.MustCompile(`\{([\pL\d_-]+)(?:\?|\.\.\.)?\}`).FindAllStringSubmatch(f.text, -1) {
		known = append(known, match[1])
	}
	slices.Sort(known)
	known = slices.Compact(known)
	for _, pair := range pairs {
		if name, _, _ := strings.Cut(pair, "="); !slices.Contains(known, name) {
			return f.unknown("parameter", name, known)
		}
	}
	return nil
}

// expander fills in the placeholders of what a suite holds.
type expander struct {
	root   string
	params params
	// spent counts the bytes written. Past maxExpanded nothing more is, and Load refuses the config.
	spent *int
}

func (x *expander) affords(size int) bool {
	*x.spent += size
	return *x.spent <= maxExpanded
}

// replace gives each {name} and ${name} the value that lookup has for it. Other braces stay.
func (x *expander) replace(text string, lookup func(name string, isVariable bool) (string, bool)) string {
	var out strings.Builder
	for piece := range strings.SplitAfterSeq(text, "}") {
		if open := strings.LastIndexByte(piece, '{'); open >= 0 && strings.HasSuffix(piece, "}") {
			head, isVariable := strings.CutSuffix(piece[:open], "$")
			if value, ok := lookup(piece[open+1:len(piece)-1], isVariable); ok && x.affords(len(value)) {
				piece = head + value
			}
		}
		out.WriteString(piece)
	}
	return out.String()
}

func (x *expander) param(name string, isVariable bool) (string, bool) {
	value, ok := x.params[name]
	if name == "root" {
		value, ok = x.root, true
	}
	return value, ok && !isVariable
}

// assignment also replaces variables, but for the one that is known only when an attempt starts.
func (x *expander) assignment(pair string, env launch.Env) string {
	return x.replace(pair, func(name string, isVariable bool) (string, bool) {
		if isVariable {
			return env.Get(name), name != command.ArtifactsVariable
		}
		return x.param(name, false)
	})
}

// glob keeps brackets in the names of the project's own folders from acting as a pattern.
func (x *expander) glob(text string) string {
	return x.replace(text, func(name string, isVariable bool) (string, bool) {
		value, ok := x.param(name, isVariable)
		if name == "root" || name == "test-dir" {
			value = quoteGlob(value)
		}
		return value, ok
	})
}

func quoteGlob(path string) string {
	if filepath.Separator == '\\' {
		return strings.ReplaceAll(path, "[", "[[]") // a backslash would part folders
	}
	return strings.NewReplacer("[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, "*", `\*`, "?", `\?`).Replace(path)
}

func (x *expander) word(text string) string { return x.replace(text, x.param) }
func (x *expander) path(text string) string { return resolve(x.root, x.word(text)) }

// program leaves a bare name to be found on PATH.
func (x *expander) program(text string) string {
	if name := x.word(text); filepath.Base(name) == name {
		return name
	}
	return x.path(text)
}

func mapped(texts []string, f func(string) string) []string {
	texts = slices.Clone(texts)
	for i := range texts {
		texts[i] = f(texts[i])
	}
	return texts
}

// environment sets the pairs in turn, so that each may use those before it.
func (x *expander) environment(env launch.Env, pairs []string) launch.Env {
	for _, pair := range pairs {
		env = env.With(x.assignment(pair, env))
	}
	return env
}

// with returns the parameters with more on top, filled in.
func (x *expander) with(more params) params {
	if !x.affords(len(x.params)) {
		return params{}
	}
	p := maps.Clone(x.params)
	for name, value := range more {
		p[name] = x.word(value)
	}
	return p
}

func (x *expander) requests(needs []steps.Request) []steps.Request {
	var requests []steps.Request
	for _, need := range needs {
		requests = append(requests, steps.Request{Step: x.word(need.Step), Params: x.with(need.Params)})
	}
	return requests
}

func (x *expander) requirements(r command.Requirements) command.Requirements {
	r.Files = mapped(r.Files, func(file string) string { return resolve(quoteGlob(x.root), x.glob(file)) })
	r.Commands = mapped(r.Commands, x.program)
	return r
}

func (x *expander) rules(r check.Rules) check.Rules {
	r.Files, r.NoFiles, r.Traces = mapped(r.Files, x.glob), mapped(r.NoFiles, x.glob), slices.Clone(r.Traces)
	for i := range r.Traces {
		r.Traces[i].File = x.glob(r.Traces[i].File)
	}
	return r
}

// command leaves a line for the shell as it is, so that no value becomes shell syntax.
func (x *expander) command(c Command, env launch.Env) Command {
	c.Argv, c.LeaderArgs = mapped(c.Argv, x.word), mapped(c.LeaderArgs, x.word)
	// With an empty parameter for the launcher, the default one is used.
	c.Mpirun = slices.DeleteFunc(mapped(c.Mpirun, x.word), func(word string) bool { return word == "" })
	c.Dir = cmp.Or(x.path(c.Dir), x.root)
	c.Env = mapped(c.Env, func(pair string) string {
		pair = x.assignment(pair, env)
		env = env.With(pair)
		return pair
	})
	c.Requires, c.Needs, c.Checks = x.requirements(c.Requires), x.requests(c.Needs), x.rules(c.Checks)
	return c
}
