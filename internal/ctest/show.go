package ctest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ShowJSON returns ctest's own json-v1 listing of some of the tree's tests.
func (t *Tree) ShowJSON(ctx context.Context, tests []Test) ([]byte, error) {
	// The listing leaves out the tests of other configurations.
	tests = slices.DeleteFunc(slices.Clone(tests), func(test Test) bool { return test.Number == 0 || test.Command[0] == "NOT_AVAILABLE" })
	var code strings.Builder
	code.WriteString(t.restoreEnv(t.Program.Env))
	for i, alias := range aliases(tests) {
		properties := slices.Concat([]Property{{"WORKING_DIRECTORY", filepath.ToSlash(tests[i].Folder)}}, tests[i].notes, tests[i].Properties)
		code.WriteString(definition(alias, tests[i].Command, properties))
	}
	dir, err := t.Program.privateDir()
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, testFile), []byte(code.String()), 0o600)
	}
	if err != nil {
		return nil, err
	}
	said, err := t.Program.ctest(ctx, dir, privateEnv(t.Program.Env, dir), append([]string{"--show-only=json-v1"}, t.Options.commonArgs()...)...)
	var listing struct {
		BacktraceGraph json.RawMessage              `json:"backtraceGraph"`
		Kind           string                       `json:"kind"`
		Tests          []map[string]json.RawMessage `json:"tests"`
		Version        json.RawMessage              `json:"version"`
	}
	if err = cmp.Or(err, json.Unmarshal(said.stdout, &listing)); err != nil {
		return nil, fmt.Errorf("cannot read ctest's listing of %s: %w", t.Dir, err)
	}
	for i := range min(len(tests), len(listing.Tests)) {
		listing.Tests[i]["name"], _ = json.Marshal(tests[i].Name) // a string always encodes
	}
	return json.MarshalIndent(listing, "", "  ")
}
