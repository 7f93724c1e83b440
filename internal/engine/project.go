package engine

import (
	"maps"
	"path/filepath"
	"slices"

	"ctestrun/internal/cache"
	"ctestrun/internal/config"
	"ctestrun/internal/engine/build"
	"ctestrun/internal/engine/watch"
)

// project is what is known of the files that a run depends on.
type project struct {
	settings *config.Settings
	trees    []build.Inputs
	// uses is what the tests do with each path.
	uses map[string]cache.Use
}

// learn takes in what a round has shown. Only a whole one can show that a path is no longer used.
func (p *project) learn(uses map[string]cache.Use, whole bool) {
	next := map[string]cache.Use{}
	if !whole {
		maps.Copy(next, p.uses)
	}
	// A test that keeps a cache of its own writes it only now and then.
	for path, use := range uses {
		next[path] = max(use, p.uses[path])
	}
	p.uses = next
}

// readTrees fails for a tree that is not configured, and that no step may configure. What was known before then stands.
func (p *project) readTrees() error {
	var trees []build.Inputs
	var dirs []string
	for i := range p.settings.Suites {
		suite := &p.settings.Suites[i]
		if slices.Contains(dirs, suite.TestDir) {
			continue
		}
		if tree, err := build.InputsOf(suite.TestDir); err == nil {
			trees, dirs = append(trees, tree), append(dirs, suite.TestDir)
		} else if !suite.CommandsOnly && len(sharedNeeds(suite)) == 0 {
			return err
		}
	}
	p.trees = trees
	return nil
}

// folders are the top folders of the project.
func (p *project) folders() (folders []string) {
	for _, tree := range p.trees {
		folders = append(folders, tree.Source)
	}
	if len(folders) == 0 || slices.ContainsFunc(p.settings.Suites, func(s config.Suite) bool { return len(s.Commands)+len(s.Needs) > 0 }) {
		folders = append(folders, p.settings.Root)
	}
	return slices.Compact(slices.Sorted(slices.Values(folders)))
}

// mayHoldSettings takes in any file that a preset may include.
func (p *project) mayHoldSettings(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", filepath.Ext(p.settings.File)}, filepath.Ext(path))
}

func (p *project) scope() watch.Scope {
	s := p.settings
	scope := watch.Scope{
		Roots: p.folders(),
		Sources: []string{
			s.File, filepath.Join(s.Root, config.FileName), s.Presets.File,
			filepath.Join(s.Presets.Dir, "CMakePresets.json"), filepath.Join(s.Presets.Dir, "CMakeUserPresets.json"),
		},
		Outputs: []string{s.HTML, s.Trace, s.JSON, s.History, s.CacheDir, s.OutputLog, "/dev/stdout", "/dev/stderr"},
	}
	for _, suite := range s.Suites {
		scope.Outputs = append(scope.Outputs, suite.JUnit, filepath.Dir(stateDir(suite.TestDir)))
	}
	for _, tree := range p.trees {
		scope.Sources, scope.Outputs = append(scope.Sources, tree.Files...), append(scope.Outputs, tree.Root)
		scope.Folders = append(scope.Folders, tree.Folders...)
		for _, file := range tree.Files {
			if filepath.Base(file) == "CMakeLists.txt" {
				scope.Folders = append(scope.Folders, filepath.Dir(file))
			}
		}
	}
	lists := map[cache.Use]*[]string{cache.Seen: &scope.Inputs, cache.Listed: &scope.Listed, cache.Written: &scope.Written}
	for _, path := range slices.Sorted(maps.Keys(p.uses)) {
		list := lists[p.uses[path]]
		*list = append(*list, path)
	}
	scope.StepInputs, scope.StepOutputs = s.Steps.Files(s.Root)
	return scope
}
