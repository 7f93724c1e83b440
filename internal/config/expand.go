package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"ctestrun/internal/command"
	"ctestrun/internal/command/check"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/proc/environ"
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
	x := &expander{root: l.file.root, expansion: &l.expansion, params: params{
		"root":     l.file.root,
		"model":    cmp.Or(model, strings.Join(s.Models.ModelNames(), ",")),
		"variant":  strings.Join(s.Models.VariantNames(), ","),
		"suite":    s.Name,
		"test-dir": s.TestDir,
	}}
	var layers []params
	for _, s := range l.file.sectionsOf(section) {
		layers = append(layers, s.params)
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

// expander fills in the placeholders of what a suite holds, as a step would.
type expander struct {
	root   string
	params params
	*expansion
}

// expansion is shared by the expanders of a call. It keeps the first error, so that Load checks once.
type expansion struct {
	size int
	err  error
}

func (e *expansion) add(size int, err error) {
	e.size += size
	if e.size > maxExpanded {
		err = fmt.Errorf("with its placeholders filled in, the config passes %d MiB", maxExpanded>>20)
	}
	e.err = cmp.Or(e.err, err)
}

// fill gives no word for a {name?} that is empty, and any number for a {name...}.
func (x *expander) fill(p params, templates ...string) []string {
	var words []string
	for _, template := range templates {
		filled := []string{template}
		if strings.Contains(template, "{") && x.err == nil {
			var err error
			filled, err = steps.Fill(filled, p)
			x.add(len(p)+len(strings.Join(filled, "")), err)
		}
		words = append(words, filled...)
	}
	return words
}

func (x *expander) words(templates ...string) []string { return x.fill(x.params, templates...) }
func (x *expander) text(template string) string        { return strings.Join(x.words(template), " ") }

// globs keeps brackets in the names of the project's own folders from acting as a pattern.
func (x *expander) globs(templates ...string) []string {
	if len(templates) == 0 {
		return nil
	}
	p := x.with(nil)
	p["root"], p["test-dir"] = quoteGlob(p["root"]), quoteGlob(p["test-dir"])
	return x.fill(p, templates...)
}

func quoteGlob(path string) string {
	if filepath.Separator == '\\' {
		return strings.ReplaceAll(path, "[", "[[]") // a backslash would part folders
	}
	return strings.NewReplacer("[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, "*", `\*`, "?", `\?`).Replace(path)
}

func mapped(texts []string, f func(string) string) []string {
	texts = slices.Clone(texts)
	for i := range texts {
		texts[i] = f(texts[i])
	}
	return texts
}

var variableUse = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{\w+\}`) })

// variables fills in KEY=VALUE pairs in turn, so that each may use env and the pairs before it.
func (x *expander) variables(env environ.List, pairs []string) (filled []string) {
	for _, pair := range pairs {
		// Each variable becomes a parameter, so that no value is searched for placeholders again.
		p := x.with(nil)
		pair = variableUse().ReplaceAllStringFunc(pair, func(use string) string {
			name := use[2 : len(use)-1]
			if name == command.ArtifactsVariable {
				return use // known only when an attempt starts
			}
			value, set := slices.Concat(env, filled).Lookup(name)
			if !set {
				value = os.Getenv(name) // one of our own, which env lacks
			}
			p["variable-"+name] = value
			return "{variable-" + name + "}"
		})
		filled = append(filled, x.fill(p, pair)...)
	}
	return filled
}

// with returns the parameters with more on top, filled in.
func (x *expander) with(more params) params {
	x.add(len(x.params), nil)
	if x.err != nil {
		return params{}
	}
	p := maps.Clone(x.params)
	for name, value := range more {
		p[name] = x.text(value)
	}
	return p
}

func (x *expander) requests(needs []steps.Request) []steps.Request {
	var requests []steps.Request
	for _, need := range needs {
		templates := slices.AppendSeq([]string{need.Step}, maps.Values(need.Params))
		if !slices.ContainsFunc(templates, func(t string) bool { return strings.Contains(t, "?}") && len(x.words(t)) == 0 }) {
			requests = append(requests, steps.Request{Step: x.text(need.Step), Params: x.with(need.Params)})
		}
	}
	return requests
}

func (x *expander) requirements(r command.Requirements) command.Requirements {
	r.Files = mapped(x.globs(r.Files...), func(file string) string { return resolve(quoteGlob(x.root), file) })
	r.Commands = mapped(x.words(r.Commands...), func(name string) string {
		if filepath.Base(name) == name {
			return name // to be found on PATH
		}
		return resolve(x.root, name)
	})
	return r
}

func (x *expander) rules(r check.Rules) check.Rules {
	traces := r.Traces
	r.Files, r.NoFiles, r.Traces = x.globs(r.Files...), x.globs(r.NoFiles...), nil
	for _, trace := range traces {
		for _, file := range x.globs(trace.File) {
			r.Traces = append(r.Traces, check.Trace{File: file, Events: trace.Events})
		}
	}
	return r
}

func (x *expander) command(c Command, env environ.List) Command {
	c.Argv, c.LeaderArgs = x.words(c.Argv...), x.words(c.LeaderArgs...)
	// With an empty parameter for the launcher, the default one is used.
	c.Mpirun = slices.DeleteFunc(x.words(c.Mpirun...), func(word string) bool { return word == "" })
	c.Dir = cmp.Or(resolve(x.root, x.text(c.Dir)), x.root)
	c.Env = x.variables(env, c.Env)
	if strings.Contains(c.Shell, "{") && x.err == nil {
		line, values, err := steps.FillShell(c.Shell, x.params)
		c.Shell = line
		c.Env = append(c.Env, values...)
		x.add(len(strings.Join(values, "")), err)
	}
	c.Requires, c.Needs, c.Checks = x.requirements(c.Requires), x.requests(c.Needs), x.rules(c.Checks)
	if err := c.Validate(); err != nil {
		x.add(0, fmt.Errorf("command %s: %w", c.Name, err))
	}
	return c
}
