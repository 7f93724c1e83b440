package steps

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
)

type params = map[string]string

func want(names ...string) []Request {
	var requests []Request
	for _, name := range names {
		requests = append(requests, Request{Step: name})
	}
	return requests
}

func resolve(t testing.TB, c Catalog, wanted ...Request) *Graph {
	t.Helper()
	g, err := c.Resolve(wanted)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func expectEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestPlaceholdersInAnArgv(t *testing.T) {
	step := Step{
		Argv:   []string{"{launcher...}", "{script}.py", "--cache={cache?}", "--in={dir?}", "{cache}", "{extra...}", "${dir}", "{other}", "{{model}}"},
		Params: params{"cache": "", "script": "build_{model}", "launcher": "env --chdir={dir} --unset={cache?} 'A=b c'"},
	}
	g := resolve(t, Catalog{"s": step}, Request{"s", params{"model": "{dir}", "dir": "my dir", "extra": `--beams "1, 2" '' C:\x`}})
	expectEqual(t, g.tasks[0].argv, []string{
		"env", "--chdir=my dir", "A=b c", "build_{dir}.py", "--in=my dir", "", "--beams", "1, 2", "", `C:\x`, "${dir}", "{other}", "{{dir}}",
	})
}

func TestOneDefinitionServesManyModels(t *testing.T) {
	c := Catalog{
		"tools":   {Argv: []string{"make"}},
		"engines": {Argv: []string{"build_{script}.py"}, Params: params{"script": "{model}"}, Needs: want("tools")},
		"expected": {
			Argv:   []string{"{launcher...}", "expect_{script}.py"},
			Params: params{"script": "{model}", "launcher": ""},
			Needs:  want("engines"),
		},
		"tokenizer": {Argv: []string{"tokenize", "{folder}"}},
		"prepare": {
			Params: params{"tokenizer": "", "ranks": ""},
			Needs: []Request{
				{Step: "expected"},
				{"expected", params{"launcher": "{ctestrun} exec --ranks {ranks} --", "when": "{ranks?}"}},
				{"tokenizer", params{"folder": "{tokenizer?}"}},
			},
		},
		"test-data": {Argv: []string{"pack"}, Needs: want("prepare")},
	}
	g := resolve(t, c,
		Request{"prepare", params{"model": "gpt", "tokenizer": "gpt2"}},
		Request{"prepare", params{"model": "gpt_tests", "script": "gpt"}},
		Request{"test-data", params{"model": "t5", "ranks": "2"}})
	expectEqual(t, g.Describe(), []string{
		"tools: make",
		"engines[script=gpt] (after tools): build_gpt.py",
		"expected[script=gpt] (after engines[script=gpt]): expect_gpt.py",
		"tokenizer: tokenize gpt2",
		"engines[script=t5] (after tools): build_t5.py",
		"expected[script=t5] (after engines[script=t5]): expect_t5.py",
		"expected[launcher='ctestrun exec --ranks 2 --' script=t5] (after engines[script=t5]): ctestrun exec --ranks 2 -- expect_t5.py",
		"test-data (after expected[script=t5], expected[launcher='ctestrun exec --ranks 2 --' script=t5]): pack",
	})
}

func TestRunsThatDifferOnlyInTheirNeedsAreToldApart(t *testing.T) {
	c := Catalog{"make": {Argv: []string{"make", "{model}"}}, "pack": {Argv: []string{"pack"}, Needs: want("make")}}
	g := resolve(t, c, Request{"pack", params{"model": "a", "x": "1"}}, Request{"pack", params{"model": "b", "x": "2"}})
	expectEqual(t, g.Describe()[3], "pack[model=b] (after make[model=b]): pack")
}

func TestResolveRefuses(t *testing.T) {
	doubling := params{"p0": "xx"}
	for i := range 30 {
		doubling[fmt.Sprint("p", i+1)] = fmt.Sprintf("{p%d}{p%d}", i, i)
	}
	var a, b Step
	for i := range 400 {
		a.Needs = append(a.Needs, Request{"b", params{"x": fmt.Sprint(i)}})
		b.Needs = append(b.Needs, Request{"c", params{"y": fmt.Sprint(i)}})
	}
	multiplying := Catalog{"a": a, "b": b, "c": {}}
	for message, c := range map[string]Catalog{
		`unknown step "a"` + "\n" + `  did you mean "aa"?`: {"aa": {}},
		`step "a" needs the unknown step "gone"`:           {"a": {Needs: want("gone")}},
		"cycle: b -> c -> b":                               {"a": {}, "b": {Needs: want("c")}, "c": {Needs: want("b")}},
		"x -> y -> x":                                      {"a": {Argv: []string{"{x}"}, Params: params{"x": "{y}", "y": "{x}"}}},
		"{cache?} has no value":                            {"a": {Argv: []string{"x", "{cache?}"}}},
		"quote in its value is not closed":                 {"a": {Argv: []string{"{x...}"}, Params: params{"x": "it's"}}},
		"no word of its command":                           {"a": {Argv: []string{"{x...}"}, Params: params{"x": ""}}},
		"more than 1 MiB":                                  {"a": {Argv: []string{"{p30}"}, Params: doubling}},
		"more than 100000 steps":                           multiplying,
	} {
		_, err := c.Resolve(want("a"))
		if err == nil || !strings.Contains(err.Error(), message) || fault.ExitCode(err) != result.ExitUsage {
			t.Errorf("got %v, want a usage error with %q", err, message)
		}
	}
}

func TestValuesInALineForCmd(t *testing.T) {
	given := map[string]value{"v": literal(`a&b \`), "plain": literal("x"), "none": literal(""), "bad": literal("%PATH%")}
	s := newScope(given, nil)
	expectEqual(t, s.cmdShell(`tool {v} "{v}" {plain} {none}{none?} {v...} ^{v}`), `tool "a&b \\" "a&b \" x "" "a&b" \ ^{v}`)
	if s.cmdShell("tool {bad}"); s.err == nil {
		t.Error("a value that cmd.exe would expand was accepted")
	}
}

func FuzzTemplates(f *testing.F) {
	for _, seed := range []string{`a {v} "{v?}" '{v...}'`, "cat <<E <<-'F'\n{v}\nE\n\tF\n", "$(( (1) )) `x` $(y) \\", "{", "<<"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, template string) {
		const secret = "\x01;\x02"
		s := newScope(map[string]value{"v": literal(secret)}, nil)
		line, env := s.posixShell(template)
		if strings.Contains(line, "\x01") && !strings.Contains(template, "\x01") {
			t.Errorf("the value is in the line %q", line)
		}
		if s.err == nil && !strings.Contains(template, "{") && (line != template || env != nil) {
			t.Errorf("a line without placeholders became %q", line)
		}
		s.cmdShell(template)
		s.value(template)
	})
}

func FuzzParseValues(f *testing.F) {
	for _, seed := range []string{"A=1\r\n\nB==\n", "\xff\xfeA\x00=\x001\x00", "A=\x00", "=", "\xef\xbb\xbfA=\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		values, _ := parseValues(strings.NewReader(text))
		for name, value := range values {
			if name == "" || strings.ContainsAny(name, "=\x00\n") || slices.Contains(value, 0) {
				t.Errorf("%q=%q cannot be a variable", name, value)
			}
		}
	})
}

func TestValuesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{"A=0\nA=b=c\n", "\xef\xbb\xbfA=b=c\r\n\r\n", "\xff\xfeA\x00=\x00b\x00=\x00c\x00\r\x00\n\x00"} {
		values, err := parseValues(strings.NewReader(text))
		if err != nil || len(values) != 1 || string(values["A"]) != "b=c" {
			t.Errorf("%q gave %q, %v", text, values, err)
		}
	}
}
