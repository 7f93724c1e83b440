package build

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"ctestrun/internal/result/fault"
)

// key names a target across generations of the tree.
type key struct{ config, name string }

func (k key) compare(other key) int {
	return cmp.Or(strings.Compare(k.config, other.config), strings.Compare(k.name, other.name))
}

func (k key) in(config string) key { return key{config, k.name} }

type target struct {
	key
	kind   string // the file API's type
	folder string
	// artifacts are its programs and libraries.
	artifacts []string
	needs     []*target
	// inAll says that the default build makes it.
	inAll bool
	// rule is what makes it in CMakeFiles/Makefile2.
	rule string
}

// runs reports whether the target is code that a process starts or loads.
func (t *target) runs() bool {
	return t.kind == "EXECUTABLE" || t.kind == "SHARED_LIBRARY" || t.kind == "MODULE_LIBRARY"
}

// product is a file that a target makes.
type product struct {
	path string
	// inTree is the path from the top of the tree, with a slash before each part. It is the same through any link to the tree.
	inTree string
	*target
}

// model is one generation of the tree.
type model struct {
	reply
	root, config string
	// targets are those of the tree's configuration, and byKey has those of all.
	targets []*target
	byKey   map[key]*target
	// products are listed by the file's name, those of the tree's configuration first.
	products map[string][]product
	// inFolder lists the programs and libraries of the default build by their folder, which a test may search.
	inFolder map[string][]*target
	// knowsAll says that the generator's files have told which targets the default build makes.
	knowsAll bool
	// declared holds the BUILD_DEPENDS of tests. A nil target stands for a file of unknown origin.
	declared map[string][]*target
	mentions map[string]mentions
}

func (t *Tree) readModel(r reply) (*model, error) {
	m := &model{reply: r, root: t.Root, config: t.Config, byKey: map[key]*target{}, products: map[string][]product{}, mentions: map[string]mentions{}}
	if t.Config == "" && len(r.configurations) > 0 {
		r.configurations[0].Name = "" // it is the build type
	}
	var names []string
	for _, config := range r.configurations {
		names = append(names, config.Name)
	}
	own := slices.Index(names, t.Config)
	if own < 0 {
		return nil, fault.Usage(fmt.Errorf("the tree has no configuration %q, only %s", t.Config, strings.Join(names, ", ")), "")
	}
	for _, config := range slices.Concat(r.configurations[own:], r.configurations[:own]) {
		if err := m.add(t, config); err != nil {
			return nil, err
		}
	}
	switch {
	case t.generator == "Unix Makefiles":
		m.readMakefile()
	case strings.HasPrefix(t.generator, "Ninja"):
		m.readNinja()
	}
	m.inFolder = map[string][]*target{}
	for _, target := range m.targets {
		if target.inAll && target.runs() {
			dir := filepath.Dir(target.artifacts[0])
			m.inFolder[dir] = append(m.inFolder[dir], target)
		}
	}
	return m, nil
}

func (m *model) add(t *Tree, config configuration) error {
	byID, replies := map[string]*target{}, make([]targetReply, len(config.Targets))
	for i, link := range config.Targets {
		r, err := decode[targetReply](t, link.JSONFile)
		if err != nil {
			return err
		}
		made := &target{key: key{config.Name, r.Name}, kind: r.Type, folder: absolute(t.Root, r.Paths.Build)}
		for _, artifact := range r.Artifacts {
			made.artifacts = append(made.artifacts, absolute(t.Root, artifact.Path))
		}
		files := slices.Clone(made.artifacts)
		for _, source := range r.Sources {
			// The output of a custom command is listed by the rule that makes it.
			if path := strings.TrimSuffix(absolute(t.source, source.Path), ".rule"); source.IsGenerated && !strings.Contains(path, "CMakeFiles") {
				files = append(files, path)
			}
		}
		for _, path := range files {
			name := filepath.Base(path)
			m.products[name] = append(m.products[name], product{path, filepath.ToSlash(strings.TrimPrefix(path, t.Root)), made})
		}
		if config.Name == m.config {
			m.targets = append(m.targets, made)
		}
		byID[r.ID], m.byKey[made.key], replies[i] = made, made, targetReply{ID: r.ID, Dependencies: r.Dependencies}
	}
	for _, r := range replies {
		for _, dependency := range r.Dependencies {
			if needed := byID[dependency.ID]; needed != nil {
				byID[r.ID].needs = append(byID[r.ID].needs, needed)
			}
		}
	}
	return nil
}

// closure is the targets with all that they depend on.
func closure(targets ...*target) (all []*target) {
	seen := map[*target]bool{}
	for queue := slices.Clone(targets); len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !seen[next] {
			seen[next], all, queue = true, append(all, next), append(queue, next.needs...)
		}
	}
	return all
}
