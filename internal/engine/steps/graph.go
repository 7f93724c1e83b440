package steps

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"ctestrun/internal/proc"
	"ctestrun/internal/result/fault"
)

// maxVisits stops parameters that multiply the steps at every level of needs.
const maxVisits = 100_000

// Graph is the steps to run, each once for every set of values that it uses.
type Graph struct {
	tasks []*task // each after those that it needs
	// visited maps a step with all the parameters that it was given to its task.
	visited map[string]*task
	byID    map[string]*task
}

// task is a step with its placeholders filled in.
type task struct {
	action
	index int
	// id is equal for requests that come to the same work, in any run.
	id    string
	step  string
	label string
	// used and given are the parameters that its own fields hold, and all that reached it.
	used, given map[string]string
	needs       []*task
}

// action is what a task does.
type action struct {
	argv                   []string // nil if the step has no command
	shown                  string   // the command, for people
	env                    []string
	dir, log               string
	inputs, outputs, clean []string
	timeout                time.Duration
}

func (a action) onlyGathers() bool { return a.argv == nil && len(a.clean) == 0 }

// Resolve checks the whole catalog, and returns the graph of the wanted steps and all that they need.
func (c Catalog) Resolve(wanted []Request) (*Graph, error) {
	sound := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if err := c.check(name, nil, sound); err != nil {
			return nil, err
		}
	}
	g := &Graph{visited: map[string]*task{}, byID: map[string]*task{}}
	for _, request := range wanted {
		if err := c.check(request.Step, nil, sound); err != nil {
			return nil, err
		}
		if _, err := g.visit(c, request.Step, literals(request.Params)); err != nil {
			return nil, fault.Usage(err, "")
		}
	}
	g.label()
	return g, nil
}

// check finds unknown names and cycles. In sound, a step that is false is on the present path.
func (c Catalog) check(name string, path []string, sound map[string]bool) error {
	step, known := c[name]
	if !known {
		err := fmt.Errorf("unknown step %q", name)
		if len(path) > 0 {
			err = fmt.Errorf("step %q needs the %w", path[len(path)-1], err)
		}
		return fault.Usage(err, fault.DidYouMean(name, slices.Sorted(maps.Keys(c)))+"steps are defined under `steps` in the config")
	}
	if done, seen := sound[name]; done {
		return nil
	} else if seen {
		cycle := slices.Concat(path[slices.Index(path, name):], []string{name})
		return fault.Usage(fmt.Errorf("steps need each other in a cycle: %s", strings.Join(cycle, " -> ")), "take one of them out of `needs`")
	}
	sound[name] = false
	path = append(path, name)
	for _, need := range step.Needs {
		if err := c.check(need.Step, path, sound); err != nil {
			return err
		}
	}
	sound[name] = true
	return nil
}

func (g *Graph) visit(c Catalog, name string, given map[string]value) (*task, error) {
	texts := map[string]string{}
	for param, v := range given {
		texts[param] = v.text
	}
	key := keyOf(name, texts)
	if t, ok := g.visited[key]; ok {
		return t, nil
	}
	if len(g.visited) >= maxVisits {
		return nil, fmt.Errorf("step %q: the parameters make more than %d steps", name, maxVisits)
	}

	step := c[name]
	s := newScope(given, step.Params)
	t := &task{action: s.action(step), step: name, given: texts, used: maps.Clone(s.used)}
	identity := []string{keyOf(name, t.used)}
	for _, need := range step.Needs {
		params, wanted := s.handOn(need)
		if !wanted || s.err != nil {
			continue
		}
		needed, err := g.visit(c, need.Step, params)
		if err != nil {
			return nil, err
		}
		t.needs = append(t.needs, needed)
		identity = append(identity, needed.id)
	}
	if s.err != nil {
		return nil, fmt.Errorf("step %q: %w", name, s.err)
	}

	t.id = digest(identity...)
	if g.byID[t.id] == nil {
		t.index = len(g.tasks)
		g.tasks = append(g.tasks, t)
		g.byID[t.id] = t
	}
	g.visited[key] = g.byID[t.id]
	return g.byID[t.id], nil
}

func keyOf(step string, params map[string]string) string {
	parts := []string{step}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		parts = append(parts, name, params[name])
	}
	return digest(parts...)
}

// handOn returns the parameters for a needed step, which is not wanted if one of them is an empty {name?}.
func (s *scope) handOn(need Request) (params map[string]value, wanted bool) {
	params = maps.Clone(s.given)
	for name, template := range need.Params {
		if p, ok := s.whole(template); ok && p.dropped() {
			return nil, false
		}
		params[name] = s.value(template)
	}
	return params, true
}

func (s *scope) action(step Step) action {
	a := action{inputs: s.texts(step.Inputs), outputs: s.texts(step.Outputs), clean: s.texts(step.Clean), timeout: step.Timeout}
	a.dir = strings.Join(s.texts([]string{step.Dir}), "")
	a.log = strings.Join(s.texts([]string{step.Log}), "")
	switch {
	case step.Shell == "" && len(step.Argv) == 0:
		a.shown = "empty " + showWords(a.clean)
	case step.Shell == "":
		a.argv = s.words(step.Argv)
		a.shown = showWords(a.argv)
		if len(a.argv) == 0 {
			s.fail("no word of its command is left")
		}
	default:
		var line string
		line, a.env = s.shell(step.Shell)
		a.argv, a.shown = proc.Shell(line), step.Shell
		if values := showParams(s.used, slices.Sorted(maps.Keys(s.used))); values != "" {
			a.shown += "  # " + values
		}
	}
	for _, name := range slices.Sorted(maps.Keys(step.Env)) {
		if text, keep := s.text(strings.ReplaceAll(step.Env[name], "${", variableMark)); keep {
			a.env = append(a.env, name+"="+text)
		}
	}
	return a
}
