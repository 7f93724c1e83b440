package cases

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"ctestrun/internal/ctest"
)

// Programs finds the tests that can be joined or split. It remembers which framework
// each program holds, so that each is read once. The zero value is ready, and goroutines may share it.
type Programs struct {
	mu    sync.Mutex
	known map[string]framework
}

// definition is a test taken apart into one case and what it shares with others.
type definition struct {
	framework framework
	// selector is the case as the command line spells it, and name as the framework reports it.
	selector, name string
	before, after  []string // the command line around the selector
	properties     []ctest.Property
	// skips says that ctest reports a case that skips itself as skipped.
	skips bool
}

// Key reports whether t is exactly one case that a batch
// can judge as ctest would. Tests with equal keys may share a batch. It runs no program.
func (p *Programs) Key(t *ctest.Test) (key string, ok bool) {
	d, ok := p.define(t)
	if !ok {
		return "", false
	}
	return d.key(t), true
}

func (d *definition) key(t *ctest.Test) string {
	shared := []string{t.Dir, fmt.Sprint(len(d.before), len(d.after), len(t.Locks), t.Processors, t.Serial, t.Pinned, d.skips, int64(t.Timeout)), ""}
	if t.Case != nil {
		shared[2] = t.Case.Entry
	}
	shared = slices.Concat(shared, d.before, d.after, t.Locks)
	for _, p := range d.properties {
		shared = append(shared, p.Name, p.Value)
	}
	return strings.Join(shared, "\x00")
}

func (p *Programs) define(t *ctest.Test) (d definition, ok bool) {
	tied := len(t.Depends)+len(t.FixturesRequired) > 0 || t.IsFixture()
	if t.Case != nil {
		tied = t.Case.Alone // the cases of an entry all wait for the same
	}
	if t.Disabled || tied || len(t.Command) < 2 {
		return d, false
	}
	// GoogleTest's flag speaks for itself, so its program may be behind an emulator.
	var f framework = gtest{}
	if d, ok = f.oneCase(t); !ok {
		if f = p.frameworkOf(t.Command[0]); f == nil {
			return d, false
		}
		d, ok = f.oneCase(t)
	}
	d.framework, d.skips = f, t.Case != nil && f.skipProperty().Name != ""
	for _, property := range t.Properties {
		switch {
		case property == f.skipProperty():
			d.skips = true
		case isShared(property):
			d.properties = append(d.properties, property)
		default:
			return d, false
		}
	}
	return d, ok
}

// isShared reports whether a property means the same for one case as for many.
func isShared(p ctest.Property) bool {
	return p.Name == "ENVIRONMENT" || p.Name == "ENVIRONMENT_MODIFICATION" || p.Name == "REQUIRED_FILES"
}

func (p *Programs) frameworkOf(program string) framework {
	p.mu.Lock()
	defer p.mu.Unlock()
	f, known := p.known[program]
	if !known {
		f = inspect(program)
		if p.known == nil {
			p.known = map[string]framework{}
		}
		p.known[program] = f
	}
	return f
}
