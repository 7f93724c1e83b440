package batch

import (
	"fmt"
	"sync"

	"ctestrun/internal/ctest"
)

// Batcher finds the tests that can share a process, and makes batches of them.
// It remembers which programs hold Catch2, so that each is read once. The zero
// value is ready, and goroutines may share it.
type Batcher struct {
	mu       sync.Mutex
	programs map[string]catchVersion
}

// definition is a test taken apart into one case and what it shares with others.
type definition struct {
	catch catchVersion // notCatch for GoogleTest
	// selector is the case as the command line spells it, and name as the framework reports it.
	selector, name string
	before, after  []string // the command line around the selector
	properties     []ctest.Property
	// skips says that ctest reports a case that skips itself as skipped.
	skips bool
}

// Key reports whether t is exactly one GoogleTest or Catch2 case that a batch
// can judge as ctest would. Tests with equal keys may share a batch. It runs no program.
func (b *Batcher) Key(t *ctest.Test) (key string, ok bool) {
	d, ok := b.define(t)
	if !ok {
		return "", false
	}
	return d.key(t), true
}

func (d *definition) key(t *ctest.Test) string {
	return fmt.Sprintf("%q%q%q%q%q %d %d %t %t %t %d",
		d.before, d.after, t.Dir, d.properties, t.Locks, d.catch, t.Processors, t.Serial, t.Pinned, d.skips, t.Timeout)
}

func (b *Batcher) define(t *ctest.Test) (d definition, ok bool) {
	tied := len(t.Depends)+len(t.FixturesRequired) > 0 || t.IsFixture()
	if t.Disabled || tied || len(t.Command) < 2 {
		return d, false
	}
	d, ok = gtestCase(t.Command)
	if ok {
		ok = d.takeProperties(t, gtestSkipProperty())
		return d, ok
	}
	d, ok = catchCase(t)
	if !ok || !d.takeProperties(t, catchSkipProperty()) {
		return d, false
	}
	d.catch = b.catchVersionOf(t.Command[0])
	// In Catch2 2 an exit code counts failed assertions, so a skip code would hide four of them.
	return d, d.catch == catch3 || d.catch == catch2 && !d.skips
}

// takeProperties reports whether a batch can honour each of t's properties.
func (d *definition) takeProperties(t *ctest.Test, skip ctest.Property) bool {
	for _, p := range t.Properties {
		switch {
		case p == skip:
			d.skips = true
		case p.Name == "ENVIRONMENT", p.Name == "ENVIRONMENT_MODIFICATION", p.Name == "REQUIRED_FILES":
			d.properties = append(d.properties, p)
		default:
			return false
		}
	}
	return true
}

func (b *Batcher) catchVersionOf(program string) catchVersion {
	b.mu.Lock()
	defer b.mu.Unlock()
	version, known := b.programs[program]
	if !known {
		version = inspect(program)
		if b.programs == nil {
			b.programs = map[string]catchVersion{}
		}
		b.programs[program] = version
	}
	return version
}
