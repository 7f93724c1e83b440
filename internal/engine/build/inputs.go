package build

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// Inputs are what a tree is built from, as absolute and sorted paths. Nothing that the build generates is among them.
type Inputs struct {
	// Source and Root are the top folders of the project and of the tree.
	Source, Root string
	// Files are the targets' sources, and what configuring reads besides CMake's own modules.
	Files []string
	// Folders are the include folders outside the tree, and those in which CONFIGURE_DEPENDS globs begin.
	// A header beside a source may be in neither list.
	Folders []string
}

// InputsOf describes the tree that holds dir, and starts no program. Files and Folders are empty before the tree's first --build.
func InputsOf(dir string) (Inputs, error) {
	t, err := Find(dir, "")
	if err != nil {
		return Inputs{}, err
	}
	in := Inputs{Source: t.source, Root: t.Root}
	r, err := t.readReply()
	if errors.Is(err, errNoReply) {
		return in, nil
	} else if err != nil {
		return in, err
	}
	add := func(list *[]string, entries ...pathEntry) {
		for _, entry := range entries {
			if path := absolute(t.source, entry.Path); !entry.IsGenerated && !entry.IsCMake && (!holds(t.Root, path) || holds(t.Root, t.source)) {
				*list = append(*list, path)
			}
		}
	}
	add(&in.Files, r.inputs...)
	for _, glob := range r.globs {
		add(&in.Folders, pathEntry{Path: filepath.Dir(glob.Expression[:strings.IndexAny(glob.Expression+"*", "*?[")])})
	}
	for _, config := range r.configurations {
		for _, link := range config.Targets {
			target, err := decode[targetReply](t, link.JSONFile)
			if err != nil {
				return in, err
			}
			add(&in.Files, target.Sources...)
			for _, group := range target.CompileGroups {
				add(&in.Folders, group.Includes...)
			}
		}
	}
	slices.Sort(in.Files)
	slices.Sort(in.Folders)
	in.Files, in.Folders = slices.Compact(in.Files), slices.Compact(in.Folders)
	return in, nil
}

// holds reports whether inner is the folder outer or lies below it.
func holds(outer, inner string) bool {
	relative, err := filepath.Rel(outer, inner)
	return err == nil && filepath.IsLocal(relative)
}
