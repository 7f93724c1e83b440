package config

import (
	"maps"
	"slices"
	"strings"

	"ctestrun/internal/command"
	"ctestrun/internal/command/check"
	"ctestrun/internal/engine/steps"
)

func (f *file) decodeSteps(n node) {
	for key, value := range n.entries() {
		f.steps[key.Value] = f.decodeStep(value)
	}
}

func (f *file) decodeStep(n node) steps.Step {
	var step steps.Step
	n.decode(fields{
		"run":     func(n node) { step.Argv, step.Shell = decodeRun(n) },
		"needs":   each(&step.Needs, f.decodeRequest),
		"params":  func(n node) { step.Params = decodeParams(n) },
		"dir":     one(&step.Dir, node.text),
		"env":     func(n node) { step.Env = assignments(decodeEnv(n)) },
		"timeout": one(&step.Timeout, duration),
		"inputs":  each(&step.Inputs, node.text),
		"outputs": each(&step.Outputs, node.text),
		"clean":   each(&step.Clean, node.text),
		"log":     one(&step.Log, node.text),
	})
	if len(step.Argv)+len(step.Shell)+len(step.Needs)+len(step.Clean) == 0 {
		n.failf("give it run, needs or clean", "the step does nothing")
	}
	return step
}

// decodeRun reads a list as an argv, and text as a line for the shell.
func decodeRun(n node) (argv []string, shell string) {
	if !n.isList() {
		return nil, n.text()
	}
	each(&argv, node.raw)(n)
	if len(argv) == 0 || argv[0] == "" {
		n.failf("", "there is no command to run")
	}
	return argv, ""
}

// decodeRequest reads an entry of needs: a step's name, or {step: NAME, params: {...}}.
func (f *file) decodeRequest(n node) steps.Request {
	var request steps.Request
	name := n
	if n.isMapping() {
		n.decode(fields{
			"step":   func(n node) { name = n },
			"params": func(n node) { request.Params = decodeParams(n) },
		})
		if name.isMapping() {
			n.failf("write {step: NAME, params: {KEY: VALUE}}", "the step's name is missing")
		}
	}
	request.Step = name.text()
	f.references = append(f.references, func() {
		if _, ok := f.steps[request.Step]; !ok && !strings.Contains(request.Step, "{") {
			name.failf(suggest(request.Step, slices.Sorted(maps.Keys(f.steps)), "steps"), "unknown step %q", request.Step)
		}
	})
	return request
}

func decodeParams(n node) params {
	p := params{}
	for key, value := range n.entries() {
		p[key.Value] = value.raw()
	}
	return p
}

// decodeEnv reads a mapping, or a list of KEY=VALUE.
func decodeEnv(n node) []string {
	var env []string
	if n.isMapping() || n.isNull() {
		for key, value := range n.entries() {
			env = append(env, variableName(key)+"="+value.raw())
		}
	} else {
		each(&env, parsed(parseAssignment))(n)
	}
	if len(env) > maxNames {
		n.failf("", "there are more than %d variables", maxNames)
	}
	return env
}

func (f *file) decodeCommand(name string, n node) Command {
	c := Command{Spec: command.Spec{Name: name}}
	n.decode(fields{
		"run":         func(n node) { c.Argv, c.Shell = decodeRun(n) },
		"dir":         one(&c.Dir, node.text),
		"env":         one(&c.Env, decodeEnv),
		"timeout":     one(&c.Timeout, duration),
		"labels":      each(&c.Labels, node.text),
		"tags":        each(&c.tags, plainName),
		"needs":       each(&c.Needs, f.decodeRequest),
		"estimate":    one(&c.Estimate, duration),
		"requires":    one(&c.Requires, decodeRequirements),
		"expect":      func(n node) { c.ExpectFailure = choice(n, "success", "failure") == "failure" },
		"ranks":       one(&c.Ranks, parsed(parsePositive)),
		"launcher":    func(n node) { c.Launcher = choice(n, command.LauncherMPI, command.LauncherEnv) },
		"leader-args": each(&c.LeaderArgs, node.raw),
		"mpirun":      each(&c.Mpirun, node.text),
		"nodes":       one(&c.Nodes, parsed(parsePositive)),
		"interfaces":  each(&c.Interfaces, node.text),
	}, checkFields(&c.Checks))
	n.check(c.Validate())
	return c
}

func choice(n node, choices ...string) string {
	n.check(checkChoice(n.text(), choices))
	return n.Value
}

func decodeRequirements(n node) command.Requirements {
	var r command.Requirements
	n.decode(fields{
		"files":    each(&r.Files, node.text),
		"commands": each(&r.Commands, node.text),
		"env":      each(&r.Env, node.text),
		"gpus":     one(&r.GPUs, parsed(parseCount)),
		"nodes":    one(&r.Nodes, parsed(parseCount)),
	})
	return r
}

// checkFields has the readers of the checks on a test. Each rule is validated on its own, so that a mistake gets its line.
func checkFields(rules *check.Rules) fields {
	texts := func(field *[]string, alone func([]string) check.Rules) func(node) {
		return each(field, func(n node) string {
			n.check(alone([]string{n.text()}).Validate())
			return n.Value
		})
	}
	return fields{
		"must":     texts(&rules.Must, func(t []string) check.Rules { return check.Rules{Must: t} }),
		"must-not": texts(&rules.MustNot, func(t []string) check.Rules { return check.Rules{MustNot: t} }),
		"files":    texts(&rules.Files, func(t []string) check.Rules { return check.Rules{Files: t} }),
		"no-files": texts(&rules.NoFiles, func(t []string) check.Rules { return check.Rules{NoFiles: t} }),
		"traces":   each(&rules.Traces, decodeTrace),
		"metrics": func(n node) {
			for key, value := range n.entries() {
				rules.Metrics = append(rules.Metrics, decodeMetric(key.Value, value))
			}
		},
	}
}

func decodeMetric(name string, n node) check.Metric {
	metric := check.Metric{Name: name}
	n.decode(fields{
		"match": one(&metric.Match, node.text),
		"min":   optional(&metric.Min, parsed(parseNumber)),
		"max":   optional(&metric.Max, parsed(parseNumber)),
	})
	n.check(check.Rules{Metrics: []check.Metric{metric}}.Validate())
	return metric
}

func decodeTrace(n node) check.Trace {
	var trace check.Trace
	n.decode(fields{"file": one(&trace.File, node.text), "events": each(&trace.Events, decodeEvents)})
	n.check(check.Rules{Traces: []check.Trace{trace}}.Validate())
	return trace
}

func decodeEvents(n node) check.Events {
	var events check.Events
	n.decode(fields{
		"name":     one(&events.Name, node.text),
		"category": one(&events.Category, node.text),
		"min":      optional(&events.Min, parsed(parseCount)),
		"max":      optional(&events.Max, parsed(parseCount)),
	})
	return events
}
