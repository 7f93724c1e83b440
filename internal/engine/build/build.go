package build

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"ctestrun/internal/ctest"
)

// Request asks for what some tests of a folder need.
type Request struct {
	Dir string
	// Env is that of the commands.
	Env      []string
	Parallel int
	// Read returns the selected tests. It is called again only if building may have changed them.
	Read func() (Tests, error)
	// Run runs a command in the tree.
	Run func(argv []string) error
	// Tell gets a line before each build, which says what it makes and why.
	Tell func(string)
	// DryRun lets CMake describe the tree, and only tells of the builds.
	DryRun bool
}

// Tests is a selection.
type Tests struct {
	Selected []ctest.Test
	// Env holds the variables that were set for all of them.
	Env []string
	// Unknown, if set, says why they may need more than their definitions show.
	Unknown string
}

// Build returns once the tests, as last read, have all that they need.
func (t *Tree) Build(ctx context.Context, r Request) error {
	var tests *Tests
	var stamp string
	for {
		if err := t.refresh(r); err != nil {
			return err
		}
		n := t.model.needToList(r.Dir)
		if tests != nil && stamp != t.Stamp(r.Dir) {
			tests = nil
		}
		if tests == nil {
			t.addExpected(n)
		}
		if tests == nil && t.lacks(n).isEmpty() {
			read, err := r.Read()
			switch {
			case err == nil:
				tests, stamp = &read, t.Stamp(r.Dir)
			case t.builtAll || ctx.Err() != nil:
				return err
			default:
				n.everything("the tests cannot be read as they are")
			}
		}
		if tests != nil {
			t.model.addTests(n, tests)
			t.addMentioned(n)
			t.remember(n)
		}
		if missing := t.lacks(n); !missing.isEmpty() {
			if err := t.make(r, missing); err != nil {
				return err
			}
		} else if _, noGlobs := os.Stat(filepath.Join(t.Root, "CMakeFiles", "VerifyGlobs.cmake")); t.current || noGlobs != nil {
			return nil
		} else if err := t.configure(r, "to look for new files"); err != nil { // as any build would have
			return err
		}
	}
}

// refresh has the model follow the tree, and the tree follow the project.
func (t *Tree) refresh(r Request) error {
	if t.model != nil && t.model.index == t.index() {
		return nil
	}
	reply, err := t.readReply()
	if err == nil && (t.current || !t.outdated(reply)) {
		if t.model, err = t.readModel(reply); err == nil {
			return nil
		}
	}
	why := "as its CMake code has changed"
	if err != nil && t.current {
		return err
	} else if err != nil {
		why = "to learn its targets"
	}
	if err := t.configure(r, why); err != nil {
		return err
	}
	t.model = nil
	return t.refresh(r)
}

func (t *Tree) configure(r Request, why string) error {
	r.Tell("configuring the tree, " + why)
	if err := t.ask(); err != nil {
		return err
	}
	err := r.Run([]string{t.cmake, "-S", t.source, "-B", t.Root})
	t.current = err == nil
	return err
}

// addMentioned adds what the needed programs name within themselves, as far as they are built, and what the tests' small files name.
func (t *Tree) addMentioned(n *need) {
	if !slices.ContainsFunc(t.model.targets, func(other *target) bool { return other.runs() && !t.has(other, n) }) {
		return
	}
	for _, needed := range closure(slices.Collect(maps.Keys(n.why))...) {
		if needed.runs() {
			n.add("which their programs name", t.model.mentioned(needed.artifacts[0])...)
		}
	}
	const largestSettings = 64 << 10
	for _, path := range slices.Compact(slices.Sorted(slices.Values(n.given))) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= largestSettings {
			n.add("which their files name", t.model.mentioned(path)...)
		}
	}
}

// has reports whether the target is built or about to be.
func (t *Tree) has(target *target, n *need) bool {
	return t.built[target.key] || n.why[target] != "" || n.unknown != "" && target.inAll
}

// lacks is the part of a need that is not built yet.
func (t *Tree) lacks(n *need) *need {
	missing := &need{why: maps.Clone(n.why)}
	if !t.builtAll {
		missing.unknown = n.unknown
	}
	maps.DeleteFunc(missing.why, func(target *target, _ string) bool {
		return t.built[target.key] || missing.unknown != "" && target.inAll
	})
	return missing
}

func (n *need) isEmpty() bool { return n.unknown == "" && len(n.why) == 0 }

// make builds the need, with one command for each configuration.
func (t *Tree) make(r Request, n *need) error {
	targets := slices.SortedFunc(maps.Keys(n.why), func(a, b *target) int { return a.compare(b.key) })
	r.Tell(t.describe(n, targets))
	commands, err := t.commands(r, n.unknown != "", targets)
	if err != nil {
		return err
	}
	for _, argv := range commands {
		if r.DryRun {
			break
		}
		before := t.model.index
		failure := r.Run(argv)
		t.current = true
		if err := t.refresh(r); err != nil {
			return cmp.Or(failure, err)
		}
		// The build has regenerated the tree, and found that a target is no more.
		if failure != nil && t.model.index != before && slices.ContainsFunc(targets, func(old *target) bool { return old.kind != "" && t.model.byKey[old.key] == nil }) {
			return nil
		} else if failure != nil {
			return failure
		}
	}
	t.builtAll = t.builtAll || n.unknown != ""
	for _, target := range targets {
		t.built[target.key] = true
	}
	var made []*target // the model may be a new one
	for key, target := range t.model.byKey {
		if t.built[key] || t.builtAll && target.inAll {
			made = append(made, target)
		}
	}
	for _, target := range closure(made...) {
		t.built[target.key] = true
	}
	return nil
}
