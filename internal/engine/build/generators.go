package build

import (
	"os"
	"path/filepath"
	"strings"
)

// The file API does not say which targets the default build makes, so that is read from what the generator wrote.
// If those files say something unforeseen, knowsAll stays false and everything is built.

// rules maps the name of a rule to what it depends on.
type rules map[string][]string

// markAll follows a folder's rule down to its targets, and reports whether all were known.
func (r rules) markAll(folder string, targets map[string]*target) bool {
	inputs, known := r[folder]
	for _, input := range inputs {
		if target := targets[input]; target != nil {
			for _, made := range closure(target) {
				made.inAll = true
			}
		} else if !r.markAll(input, targets) {
			return false
		}
	}
	return known
}

func (m *model) readMakefile() {
	text, _ := os.ReadFile(filepath.Join(m.root, "CMakeFiles", "Makefile2"))
	folders, byRule := rules{}, map[string]*target{}
	for line := range strings.Lines(string(text)) {
		name, input, _ := strings.Cut(line, ":")
		name, input = strings.TrimSpace(name), strings.TrimSpace(input)
		if dir, isTarget := strings.CutSuffix(input, "/rule"); isTarget && m.byKey[key{"", name}] != nil {
			target := m.byKey[key{"", name}]
			target.rule = dir + "/all"
			byRule[target.rule] = target
		} else if name == "all" || strings.HasSuffix(name, "/all") {
			if folders[name] = append(folders[name], input); input == "" {
				folders[name] = nil
			}
		}
	}
	m.knowsAll = folders.markAll("all", byRule)
}

func (m *model) readNinja() {
	files, suffix := []string{"build.ninja"}, ""
	if m.config != "" {
		files, suffix = []string{"build-" + m.config + ".ninja", "CMakeFiles/impl-" + m.config + ".ninja"}, ":"+m.config
	}
	phony := rules{}
	for _, file := range files {
		text, _ := os.ReadFile(filepath.Join(m.root, file))
		for line := range strings.Lines(string(text)) {
			if !strings.HasPrefix(line, "build ") {
				continue
			}
			output, inputs, isPhony := strings.Cut(line[len("build "):], ": phony")
			if isPhony && (strings.Contains(output, "all") || strings.HasPrefix(output, "test_prep")) {
				phony[ninjaPaths(m.root, output)[0]] = ninjaPaths(m.root, inputs)
			}
		}
	}
	byPath := map[string]*target{}
	for _, target := range m.targets {
		byPath[filepath.Join(target.folder, target.name+suffix)] = target
		for _, path := range target.artifacts {
			byPath[path] = target
		}
	}
	m.knowsAll, m.declared = phony.markAll(filepath.Join(m.root, "all"+suffix), byPath), map[string][]*target{}
	for rule, inputs := range phony {
		if test, prepares := strings.CutPrefix(rule, filepath.Join(m.root, "test_prep")+string(filepath.Separator)); prepares {
			for _, input := range inputs {
				m.declared[test] = append(m.declared[test], byPath[input])
			}
		}
	}
}

// ninjaPaths splits a list of paths, and undoes its escapes.
func ninjaPaths(root, list string) (paths []string) {
	for word := range strings.FieldsSeq(strings.NewReplacer("$ ", "\x00", "$:", ":", "$$", "$").Replace(list)) {
		paths = append(paths, absolute(root, strings.ReplaceAll(word, "\x00", " ")))
	}
	return paths
}
