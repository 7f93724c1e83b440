package config

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"ctestrun/internal/testkit"
)

func schema(t *testing.T) *jsonschema.Schema {
	s, err := jsonschema.NewCompiler().Compile(filepath.Join(testkit.Root(t), "configs", "ctestrun.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	want(t, err, nil)
	return string(text)
}

func pages(t *testing.T, names ...string) string {
	return strings.Join(mapped(names, func(name string) string { return read(t, filepath.Join(testkit.Root(t), "docs", name)) }), "")
}

func decodeText(text string) error {
	_, err := decodeFile("c.yaml", ".", text)
	return err
}

// TestSchemaHasTheDecodersKeys puts a foreign key into each mapping that the schema
// describes. The decoder then lists the keys that it knows there.
func TestSchemaHasTheDecodersKeys(t *testing.T) {
	manual := pages(t, "config.md", "rules.md", "flags.md")
	type place func(value any) any
	mappings := 0
	var walk func(s *jsonschema.Schema, at place)
	walk = func(s *jsonschema.Schema, at place) {
		if s == nil {
			return
		}
		decodeAt := func(value any) (string, error) {
			text, err := json.Marshal(at(value))
			want(t, err, nil)
			return string(text), decodeText(string(text))
		}
		under := func(key string) place { return func(value any) any { return at(map[string]any{key: value}) } }
		for _, other := range slices.Concat(s.AllOf, s.AnyOf, []*jsonschema.Schema{s.Ref}) {
			walk(other, at)
		}
		if items, ok := s.Items.(*jsonschema.Schema); ok {
			walk(items, func(value any) any { return at([]any{value}) })
		}
		if entries, ok := s.AdditionalProperties.(*jsonschema.Schema); ok {
			walk(entries, under("name"))
		}
		if s.Enum != nil {
			for _, choice := range s.Enum.Values {
				// The mapping around it may lack other keys, which is no complaint about the choice.
				if text, err := decodeAt(choice); err != nil && !regexp.MustCompile("no command|needs include").MatchString(err.Error()) {
					t.Errorf("%s: %v", text, err)
				}
			}
		}
		if len(s.Properties) == 0 {
			return
		}
		mappings++
		keys := slices.Sorted(maps.Keys(s.Properties))
		text, err := decodeAt(map[string]any{"0123456789": 1})
		if err == nil || !strings.HasSuffix(err.Error(), "the keys here are "+strings.Join(keys, ", ")) {
			t.Errorf("%s: the schema has %q, and the decoder says: %v", text, keys, err)
		}
		for _, key := range keys {
			if !regexp.MustCompile("(--|[`{ \n])" + key + "[`: ]").MatchString(manual) {
				t.Errorf("the manual lacks the key %s", key)
			}
			walk(s.Properties[key], under(key))
		}
	}
	walk(schema(t), func(value any) any { return value })
	if mappings < 15 {
		t.Errorf("walked only %d mappings", mappings)
	}
}

func TestShippedConfigsAndExamplesAreValid(t *testing.T) {
	root, s := testkit.Root(t), schema(t)
	paths, err := filepath.Glob(filepath.Join(root, "configs", "*.yaml"))
	want(t, err, nil)
	texts := mapped(paths, func(path string) string { return read(t, path) })
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(pages(t, "config.md", "rules.md"), -1) {
		texts = append(texts, block[1])
	}
	if len(paths) == 0 || len(texts) == len(paths) {
		t.Fatal("found no configs, or no examples")
	}
	for _, text := range append(texts, Starter("build", "", nil, []string{"unit"})) {
		var value any
		want(t, yaml.Unmarshal([]byte(text), &value), nil)
		if schemaErr, err := s.Validate(value), decodeText(text); schemaErr != nil || err != nil {
			t.Errorf("schema: %v\ndecoder: %v\nin:\n%s", schemaErr, err, text)
		}
	}
}

func TestSchemaAndDecoderRefuseAlike(t *testing.T) {
	s := schema(t)
	for _, text := range []string{
		"parallle: 2", "parallel: -1", "deadline: soon", "deadline: '10:00'", "test-dir: [a]", "verbose: loud", "repeat: always",
		"models: [a]", "commands: {a: {}}", "commands: {a: {run: []}}", "suites: {a: {grace: 1}}", "env: [A]", "version: 2",
		"tests: [{match: a, at-once: 0}]", "tests: [{retry: 1}]", "tests: [a]",
	} {
		var value any
		want(t, yaml.Unmarshal([]byte(text), &value), nil)
		if schemaErr, err := s.Validate(value), decodeText(text); schemaErr == nil || err == nil {
			t.Errorf("%s\nschema: %v\ndecoder: %v", text, schemaErr, err)
		}
	}
}
