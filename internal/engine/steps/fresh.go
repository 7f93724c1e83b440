package steps

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ctestrun/internal/disk/fingerprint"
)

// conditions holds digests of what a step's work depends on, besides files.
type conditions struct {
	Command string `json:"command"`
	Env     string `json:"env"`
	Needs   string `json:"needs"`
}

func (r *graphRun) conditions(t *task, needs outcome) conditions {
	return conditions{
		Command: digest(digest(t.argv...), r.path(t.dir), digest(t.clean...)),
		Env:     digest(digest(t.env...), digest(r.ownEnv...), digest(r.mentionedEnv(t)...)),
		Needs:   needs.token,
	}
}

// mentionedEnv returns the inherited variables that the step names, as $X,
// ${X} or %X%. The rest do not count: some differ in every shell and CI job.
func (r *graphRun) mentionedEnv(t *task) []string {
	names := map[string]bool{}
	for _, word := range slices.Concat(t.argv, t.env) {
		for i, c := range word {
			if c == '$' || c == '%' {
				rest := strings.TrimPrefix(word[i+1:], "{")
				if end := strings.IndexFunc(rest, notInName); end >= 0 {
					rest = rest[:end]
				}
				names[rest] = true
			}
		}
	}
	delete(names, "PWD") // these two are ours to set
	delete(names, "CTESTRUN_OUTPUT")
	var env []string
	for _, entry := range r.Env {
		if name, _, _ := strings.Cut(entry, "="); names[name] {
			env = append(env, entry)
		}
	}
	slices.Sort(env)
	return env
}

func (a action) skippable() bool { return len(a.inputs)+len(a.outputs) > 0 }

// reasonToRun compares a step with its last run. The reason is empty if it is up to date.
func (r *graphRun) reasonToRun(ctx context.Context, t *task, needs outcome, last record) string {
	now := r.conditions(t, needs)
	switch {
	case !t.skippable():
		return "it has no inputs or outputs"
	case last.Token == "":
		return "it has not been done yet"
	case now.Command != last.Command:
		return "its command changed"
	case now.Env != last.Env:
		return "its environment changed"
	case now.Needs != last.Needs:
		return "a step that it needs has run"
	case last.Doubt != "":
		return last.Doubt
	}
	outputs, err := r.outputs(ctx, t)
	if err != nil {
		return err.Error()
	}
	// Tests and later steps may add to an output folder.
	maps.DeleteFunc(outputs, func(name string, _ fingerprint.Print) bool { return last.Left[name] == "" })
	if name := firstDifference(last.Left, outputs.marks(asLeft)); name != "" {
		return "its output " + name + " changed"
	}
	inputs, err := r.inputs(ctx, t)
	if err != nil {
		return err.Error()
	}
	if name := firstDifference(last.Read, inputs.without(outputs).marks(byContent)); name != "" {
		return "its input " + name + " changed"
	}
	return ""
}

// filesOfRun returns what to remember of a step that has just run, given its inputs from before.
func (r *graphRun) filesOfRun(ctx context.Context, t *task, before inputs) (read, left map[string]string, err error) {
	outputs, err := r.outputs(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	after, err := r.inputs(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	// The step may have read either version, even if the first is back by now.
	if name := firstDifference(before.without(outputs).marks(byVersion), after.without(outputs).marks(byVersion)); name != "" {
		return nil, nil, fmt.Errorf("its input %s changed while it last ran", name)
	}
	return after.without(outputs).marks(byContent), outputs.marks(asLeft), nil
}
