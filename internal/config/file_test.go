package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"ctestrun/internal/models"
	"ctestrun/internal/testkit"
)

func TestMistakesHaveALineAndACause(t *testing.T) {
	for text, messages := range map[string][]string{
		"\nparallle: 2":                                                 {`c.yaml:2: unknown key "parallle"`, `did you mean "parallel"?`},
		"models:\n  gpt:\n    exlude: x":                                {`c.yaml:3: models.gpt: unknown key "exlude"`, `"exclude"?`},
		"models:\n  gpt: {include: [a,\n    'b(']}":                     {"c.yaml:3: models.gpt.include: ", "b("},
		"models: {gpt: Gpt}":                                            {"a model needs include", "gpt: {include:"},
		"suites: {a: {label-regex: }}":                                  {"the value is missing"},
		"parallel:\u00a02\nretries: 1":                                  {"no-break spaces"},
		"models: {gpt: {include: []}}":                                  {"a model needs include"},
		"models: {gpt: {include: ''}}":                                  {"the value is missing"},
		"models: {'a,b': {include: a}}":                                 {"holds a comma"},
		"suites:\n  a: {deadline: 10:00}":                               {"c.yaml:2: suites.a.deadline: ", "10h00m or 10m00s"},
		"suites:\n  a: {grace: 1}":                                      {"c.yaml:2: ", "move it to the top level"},
		"suites:\n  a: {models: [lama]}\nmodels: {llama: {include: L}}": {"c.yaml:2: suites.a.models: ", `"llama"?`},
		"default-suites: a":                                             {`unknown suite "a"`},
		"needs: engine\nsteps: {engines: {run: x}}":                     {"c.yaml:1: needs: ", `"engines"?`},
		"needs: [{engines: {ranks: 2}}]":                                {`unknown key "engines"`, "params, step"},
		"steps: {a: {timeout: 1}}":                                      {"does nothing"},
		"steps: {a: {run: [x, {model}]}}":                               {"steps.a.run: ", "needs quotes"},
		"commands: {a: {run: x, launcher: mpi}}":                        {"commands.a: ", "ranks"},
		"commands: {a: {run: x, expect: fail}}":                         {"success, failure"},
		"checks: {a: {metrics: {m: {match: '(.)', min: '1,5'}}}}":       {"checks.a.metrics.m.min: ", "no comma"},
		"checks:\n  a:\n    must: [x,\n      '(']":                      {"c.yaml:4: checks.a.must: "},
		"deadline:":                     {"the value is missing"},
		"deadline:1h":                   {"a space after the colon"},
		"parallel: 2\nparallel: 3":      {"c.yaml:2: ", "first on line 1"},
		"parallel: 2\n---\nparallel: 3": {"c.yaml:3: ", "second YAML document"},
		"models:\n\tgpt: {}":            {"c.yaml:2: ", "not tabs"},
		"\ntest-dir: \"C:\\Users\\x\"":  {"c.yaml:2: ", "single quotes"},
		"\n\ntests-regex: *Slow":        {"c.yaml:3: ", "quotes"},
		"exclude-regex: !Slow x":        {"as a tag"},
		"\n# caf\xe9":                   {"c.yaml:2: ", "UTF-8"},
		"version: 2\nnovelty: 1":        {"update ctestrun"},
		"x-a: &a [*a]":                  {"nested more than 32"},
		"x-a: " + strings.Repeat("[", 40) + strings.Repeat("]", 40):                                 {"nested more than 32"},
		"env: [A=x" + strings.Repeat(`, "A=${A}${A}"`, 60) + "]":                                    {"more than 1 MiB"},
		"env: [A=x" + strings.Repeat(`, "A=${A}${A}"`, 19) + strings.Repeat(`, "B=${A}"`, 40) + "]": {"placeholders filled in"},
		`commands: {a: {run: [x, "{extra...}"]}}`:                                                   {"c.yaml: {extra...} has no value"},
		"env: [" + strings.Repeat("A=1,", maxNames+1) + "]":                                         {"more than 1000 variables"},
		aliasBomb():                          {"passes 16 MiB"},
		strings.Repeat("#", maxConfigSize+1): {"limit of 2 MiB"},
	} {
		project(t, "c.yaml", text)
		refused(t, "--config c.yaml", messages...)
	}
}

func aliasBomb() string {
	text := "x-0: &a0 x\n"
	for i := range 20 {
		text += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return text
}

func saved(t *testing.T, text string) map[string]string {
	encode := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		want(t, err, nil)
		return encoded
	}
	return map[string]string{
		"BOM":             "\ufeff" + text,
		"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(text, "\n", "\r"),
		"UTF-16LE":        encode(unicode.LittleEndian),
		"UTF-16BE":        encode(unicode.BigEndian),
		"trailing spaces": strings.ReplaceAll(text, "\n", "  \n"),
		"no last newline": strings.TrimSuffix(text, "\n"),
	}
}

func TestConfigAsPeopleSaveIt(t *testing.T) {
	const clean = `parallel: 4
deadline: 10m
fail-on-flaky: true
gpus: 0,1
models:
  Llama-3.10: {include: [Lämä], exclude: [Slow]}
env: {Mixed_Case: "1.10"}
`
	project(t, FileName, clean)
	reference := load(t, "--model Llama-3.10")
	want(t, reference.Deadline, 10*time.Minute)
	want(t, reference.Suites[0].Models.Keeps("Lämä1"), true)
	want(t, reference.Env[len(reference.Env)-1], "Mixed_Case=1.10")

	forms := saved(t, clean)
	forms["markers"] = "---\n" + clean + "---\n"
	forms["other spellings"] = strings.NewReplacer(
		": 4", `: "4"`, "10m", "00:10:00", "true", "Yes", "0,1", "[0, 1]", "[Lämä]", "Lämä", `{Mixed_Case: "1.10"}`, "[Mixed_Case=1.10]",
	).Replace(clean)
	forms["anchors"] = "x-base: &base {include: Other, exclude: Slow}\nx-time: &time 600\n" +
		strings.NewReplacer("10m", "*time", "{include: [Lämä], exclude: [Slow]}", "{<<: *base, include: Lämä}", `"1.10"`, "1.10").Replace(clean)
	for form, text := range forms {
		want(t, os.WriteFile(FileName, []byte(text), 0o644), nil)
		if got := load(t, "--model Llama-3.10"); !reflect.DeepEqual(got, reference) {
			t.Errorf("%s gives\n%+v\nwant\n%+v", form, got, reference)
		}
	}
	for _, empty := range []string{"", "# nothing yet\n", "---\n", "models:\nsuites:\n"} {
		want(t, os.WriteFile(FileName, []byte(empty), 0o644), nil)
		want(t, len(load(t, "").Suites), 1)
	}
}

func TestListsAsPeopleSaveThem(t *testing.T) {
	for form, text := range saved(t, "first\n\nwith spacé\n") {
		project(t, "b/list", text)
		f := suite(t, "--test-dir b --tests-from-file list --exclude-from-file list").Filter
		if !f.Names["first"] || !f.Names["with spacé"] || f.Names["with"] || !f.ExcludeNames["first"] {
			t.Errorf("%s gives %v", form, f.Names)
		}
	}
	for form, text := range saved(t, "0,0,0,2,12\n") {
		project(t, "list", text)
		if got := suite(t, "-I list").Filter.Positions; !reflect.DeepEqual(got, suite(t, "-I 0,0,0,2,12").Filter.Positions) {
			t.Errorf("%s gives %v", form, got)
		}
	}
	project(t, "empty", "", "lines", "1\n2\n", "binary", "a\x00b")
	want(t, suite(t, "--tests-from-file empty").Filter.Names != nil, true)
	refused(t, "-I empty", "one line of numbers")
	refused(t, "-I lines", "one line of numbers")
	refused(t, "--exclude-from-file binary", "not a text file")
}

func TestStarter(t *testing.T) {
	labels := []string{"gpu", "c++", "it's: #1", "true", "<<", "-x", "a,b", "bell\a", "\xff"}
	text := Starter("b [ü]", "Debug", []models.Suggestion{{Name: "null", Include: "Null([^a-z]|$)", Tests: 2}}, labels)
	dir := project(t, FileName, text)
	s := suite(t, "")
	want(t, s.Name, "")
	want(t, s.TestDir, filepath.Join(dir, "b [ü]"))
	want(t, s.Options.BuildConfig, "Debug")
	want(t, s.Models.Narrows(), false)
	want(t, suite(t, "--model null").Models.Keeps("NullTest"), true)
	for _, label := range labels[:5] {
		s, err := tryLoad(label)
		if err != nil || !s.Suites[0].Filter.Within.Labels[0].Match(label) || s.Suites[0].Filter.Within.Labels[0].Match(label+"2") {
			t.Errorf("no suite for the label %q (%v) in:\n%s", label, err, text)
		}
	}
	project(t, FileName, Starter(".", "", nil, nil))
	want(t, len(load(t, "").Models.Models), 0)
}

func FuzzConfig(f *testing.F) {
	example, err := os.ReadFile(filepath.Join(testkit.Root(f), "configs", "example.yaml"))
	want(f, err, nil)
	f.Add(string(example))
	f.Add("x-a: &a {deadline: 1:00:00}\nsuites: {s: {<<: [*a], gpus: [0]}}\nneeds: {step: {}}\nroot: {markers: []}")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := decodeFile(filepath.Join(dir, "c.yaml"), dir, text); err != nil {
			wantUsage(t, err, "c.yaml:")
		}
	})
}
