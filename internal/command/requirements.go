package command

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"ctestrun/internal/command/check"
	"ctestrun/internal/proc"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result/phrase"
)

// Requirements are what a test needs from the machine. Without them it is skipped.
type Requirements struct {
	Files    []string `json:"files,omitempty"`    // absolute paths, or globs
	Commands []string `json:"commands,omitempty"` // names on PATH, or absolute paths
	Env      []string `json:"env,omitempty"`      // NAME, which must not be empty, or NAME=VALUE
	GPUs     int      `json:"gpus,omitempty"`     // on one node
	Nodes    int      `json:"nodes,omitempty"`
}

// Have is what a run can offer.
type Have struct {
	Env         []string
	GPUs, Nodes int
	// SplitGPUs says that some of the GPUs are MIG instances, of which a process can use one.
	SplitGPUs bool
}

// Unmet returns the reason to skip, or "" if every requirement is met.
func (r Requirements) Unmet(have Have) string {
	var lacks []string
	env := environ.List(have.Env)
	for _, wanted := range r.Env {
		name, value, exact := strings.Cut(wanted, "=")
		if got := env.Get(name); exact && got != value || !exact && got == "" {
			lacks = append(lacks, "the variable "+wanted)
		}
	}
	for _, file := range r.Files {
		if !exists(file) {
			// SplitPattern takes the quoting off the folder's name.
			folder, name := doublestar.SplitPattern(filepath.ToSlash(file))
			lacks = append(lacks, "the file "+filepath.Join(folder, name))
		}
	}
	for _, name := range r.Commands {
		if _, err := proc.LookPath(name, "", have.Env); err != nil {
			lacks = append(lacks, "the command "+name)
		}
	}
	if r.GPUs > have.GPUs {
		lacks = append(lacks, shortfall("GPU", r.GPUs, have.GPUs))
	}
	if nodes := max(have.Nodes, 1); r.Nodes > nodes {
		lacks = append(lacks, shortfall("node", r.Nodes, nodes))
	}
	if len(lacks) == 0 {
		return ""
	}
	return "needs " + strings.Join(lacks, ", ")
}

// exists takes a name as it stands before it takes it for a glob.
func exists(file string) bool {
	if _, err := os.Stat(file); err == nil {
		return true
	}
	matches, _ := check.Find(".", file)
	return slices.ContainsFunc(matches, func(match string) bool {
		_, err := os.Stat(match)
		return err == nil
	})
}

func shortfall(noun string, wanted, found int) string {
	return fmt.Sprintf("%s (found %d)", phrase.Count(wanted, noun), found)
}
