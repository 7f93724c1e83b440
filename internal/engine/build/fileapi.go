package build

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The parts of CMake's file API that we read: cmake-file-api(7).

const client = "client-ctestrun"

var errNoReply = errors.New("CMake has not described the tree")

type link struct{ JSONFile string }

type pathEntry struct {
	Path                 string
	IsGenerated, IsCMake bool
}

// reply is CMake's answer to our query.
type reply struct {
	// index is a file that each generation of the tree replaces.
	index          string
	configurations []configuration
	// inputs are the files that configuring reads, and globs the patterns with CONFIGURE_DEPENDS.
	inputs []pathEntry
	globs  []struct{ Expression string }
}

type configuration struct {
	Name    string
	Targets []link
}

type targetReply struct {
	ID, Name, Type     string
	Paths              struct{ Build string }
	Artifacts, Sources []pathEntry
	Dependencies       []struct{ ID string }
	CompileGroups      []struct{ Includes []pathEntry }
}

func (t *Tree) api(names ...string) string {
	return filepath.Join(t.Root, ".cmake", "api", "v1", filepath.Join(names...))
}

// ask leaves our query, which CMake answers whenever it generates the tree.
func (t *Tree) ask() error {
	dir := t.api("query", client)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(dir, "codemodel-v2"), nil, 0o666), os.WriteFile(filepath.Join(dir, "cmakeFiles-v1"), nil, 0o666))
}

// index is the newest index file. It is empty if there is none, or no query to keep it current.
func (t *Tree) index() string {
	if _, err := os.Stat(t.api("query", client, "codemodel-v2")); err != nil {
		return ""
	}
	entries, _ := os.ReadDir(t.api("reply"))
	for _, entry := range slices.Backward(entries) {
		if strings.HasPrefix(entry.Name(), "index-") {
			return entry.Name()
		}
	}
	return ""
}

func (t *Tree) readReply() (reply, error) {
	r := reply{index: t.index()}
	index, err := decode[struct{ Reply map[string]json.RawMessage }](t, r.index)
	var ours map[string]link
	if err != nil || json.Unmarshal(index.Reply[client], &ours) != nil {
		return r, errNoReply
	}
	code, err := decode[struct{ Configurations []configuration }](t, ours["codemodel-v2"].JSONFile)
	if err != nil {
		return r, err
	}
	files, err := decode[struct {
		Inputs         []pathEntry
		GlobsDependent []struct{ Expression string }
	}](t, ours["cmakeFiles-v1"].JSONFile)
	r.configurations, r.inputs, r.globs = code.Configurations, files.Inputs, files.GlobsDependent
	return r, err
}

func decode[T any](t *Tree, name string) (value T, err error) {
	text, err := os.ReadFile(t.api("reply", name))
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		err = fmt.Errorf("cannot read CMake's description of the tree: %w", err)
	}
	return value, err
}

// outdated reports whether a file that configuring reads has changed since.
func (t *Tree) outdated(r reply) bool {
	generated, err := os.Stat(t.api("reply", r.index))
	return err != nil || slices.ContainsFunc(r.inputs, func(input pathEntry) bool {
		info, err := os.Stat(absolute(t.source, input.Path))
		return err == nil && info.ModTime().After(generated.ModTime())
	})
}
