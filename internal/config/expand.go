package config

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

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

// params layers the parameters of a suite, or of one model in it.
func (l *loader) params(section *section, r *reading, s *Suite, model string) params {
	p := params{
		"model":    model,
		"variant":  strings.Join(s.Models.VariantNames(), ","),
		"suite":    s.Name,
		"test-dir": s.TestDir,
	}
	if model == "" {
		p["model"] = strings.Join(s.Models.ModelNames(), ",")
	}
	layers := []params{l.file.top.params, section.params, l.file.models[model].params}
	for _, variant := range s.Models.Variants {
		layers = append(layers, l.file.variantParams[variant.Name])
	}
	// A value may use those below it, and --set holds throughout.
	set := assignments(r.params)
	maps.Copy(p, set)
	for _, more := range layers {
		p = (&expander{root: l.file.root, params: p}).with(more)
		maps.Copy(p, set)
	}
	return p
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
}

func (l *loader) expander(section *section, r *reading, s *Suite) *expander {
	return &expander{root: l.file.root, params: l.params(section, r, s, "")}
}

// text replaces {name} for each known parameter, and ${NAME} if there is an environment. Other braces stay.
func (x *expander) text(text string, env launch.Env) string {
	var out strings.Builder
	for {
		before, rest, closed := strings.Cut(text, "}")
		if !closed {
			return out.String() + text
		}
		text = rest
		open := strings.LastIndexByte(before, '{')
		head, name := before[:max(open, 0)], before[open+1:]
		value, known := x.params[name]
		if head, isVariable := strings.CutSuffix(head, "$"); isVariable {
			if env != nil && name != command.ArtifactsVariable {
				out.WriteString(head + env.Get(name))
				continue
			}
			known = false
		} else if name == "root" {
			value, known = x.root, true
		}
		if open >= 0 && known {
			out.WriteString(head + value)
		} else {
			out.WriteString(before + "}")
		}
	}
}

func (x *expander) word(text string) string { return x.text(text, nil) }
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
		env = env.With(x.text(pair, env))
	}
	return env
}

// with returns the parameters with more on top, filled in.
func (x *expander) with(more params) params {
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
	r.Files, r.Commands = mapped(r.Files, x.path), mapped(r.Commands, x.program)
	return r
}

// command leaves a line for the shell as it is, so that no value becomes shell syntax.
func (x *expander) command(c Command, env launch.Env) Command {
	c.Argv, c.LeaderArgs, c.Mpirun = mapped(c.Argv, x.word), mapped(c.LeaderArgs, x.word), mapped(c.Mpirun, x.word)
	c.Dir = x.path(c.Dir)
	if c.Dir == "" {
		c.Dir = x.root
	}
	c.Env = mapped(c.Env, func(pair string) string {
		pair = x.text(pair, env)
		env = env.With(pair)
		return pair
	})
	c.Requires, c.Needs = x.requirements(c.Requires), x.requests(c.Needs)
	return c
}
