package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"

	"ctestrun/internal/command"
	"ctestrun/internal/command/check"
	"ctestrun/internal/ctest"
	"ctestrun/internal/engine/steps"
	"ctestrun/internal/proc/environ"
	"ctestrun/internal/result/fault"
)

// project changes into a fresh folder that holds the files, given as names and texts, with none of our variables set.
func project(t testing.TB, files ...string) string {
	t.Helper()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "CTEST") {
			t.Setenv(name, "")
			want(t, os.Unsetenv(name), nil)
		}
	}
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		want(t, os.MkdirAll(filepath.Dir(path), 0o755), nil)
		want(t, os.WriteFile(path, []byte(file[1]), 0o644), nil)
	}
	t.Chdir(dir)
	return dir
}

func tryLoad(args ...string) (*Settings, error) {
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	AddRunFlags(flags)
	args, err := Normalize(args)
	if err != nil {
		return nil, err
	}
	if err := flags.Parse(args); err != nil {
		return nil, FlagError(flags, err)
	}
	return Load(flags, flags.Args())
}

func load(t testing.TB, line string) *Settings {
	t.Helper()
	s, err := tryLoad(strings.Fields(line)...)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return s
}

func suite(t testing.TB, line string) *Suite {
	t.Helper()
	return &load(t, line).Suites[0]
}

func want[T any](t testing.TB, got, wanted T) {
	t.Helper()
	if diff := cmp.Diff(wanted, got, cmpopts.EquateEmpty(), cmpopts.EquateErrors()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantUsage(t testing.TB, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || fault.ExitCode(err) != 2 || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want exit 2 with %q", err, text)
		}
	}
}

func refused(t testing.TB, line string, texts ...string) {
	t.Helper()
	_, err := tryLoad(strings.Fields(line)...)
	wantUsage(t, err, texts...)
}

func TestDefaults(t *testing.T) {
	dir := project(t)
	s := load(t, "")
	want(t, s.File, "")
	want(t, s.Root, dir)
	want(t, s.Ctest, "ctest")
	want(t, s.Deadline, time.Duration(0))
	want(t, s.Grace, 10*time.Second)
	want(t, len(s.Suites), 1)
	only := s.Suites[0]
	want(t, only.TestDir, dir)
	want(t, only.JUnit, filepath.Join(dir, "results.xml"))
	want(t, only.Parallel, usableCPUs())
	want(t, only.ParallelChosen, false)
	for line, retries := range map[string]int{
		"-j2": 1, "-j1": 0, "-j1 --retries 2": 2, "-j2 --repeat until-fail:3": 0, "-j2 --repeat until-pass:3": 1, "-j2 --retries 0": 0,
	} {
		want(t, fmt.Sprint(line, suite(t, line).Retries), fmt.Sprint(line, retries))
	}
}

const presets = `{"version": 6, "configurePresets": [{"name": "c", "binaryDir": "out"}], "testPresets": [{
	"name": "ci", "configurePreset": "c", "environment": {"FROM": "preset"}, "execution": {"jobs": 3, "timeout": 7},
	"output": {"outputJUnitFile": "{suite}.xml", "shortProgress": true}, "overwriteConfigurationFile": ["A=1"],
	"filter": {"include": {"name": "^a", "label": "x"}, "exclude": {"label": "y"}}}]}`

func TestPrecedence(t *testing.T) {
	project(t, "CMakePresets.json", presets, "c.yaml", "parallel: 5\nsuites: {s: {parallel: 6}}\ntest-dir: b\noverrides: {parallel: OWN}")
	want(t, suite(t, "--preset ci").Parallel, 3)
	t.Setenv("CTEST_PARALLEL_LEVEL", "nonsense")
	want(t, suite(t, "--preset ci").Parallel, 3)
	t.Setenv("CTEST_PARALLEL_LEVEL", "4")
	want(t, suite(t, "--preset ci").Parallel, 4)
	t.Setenv("CTESTRUN_CONFIG", "c.yaml")
	want(t, suite(t, "").Parallel, 5)
	want(t, suite(t, "s").Parallel, 6)
	t.Setenv("OWN", "7")
	want(t, suite(t, "s").Parallel, 7)
	t.Setenv("CTESTRUN_PARALLEL", "8")
	want(t, suite(t, "s").Parallel, 8)
	want(t, suite(t, "s -j9").Parallel, 9)

	t.Setenv("CTESTRUN_FAIL_ON_FLAKY", "1")
	want(t, load(t, "").Policy.FailOnFlaky, true)
	want(t, load(t, "--fail-on-flaky=false").Policy.FailOnFlaky, false)
	t.Setenv("CTESTRUN_DEADLINE", "soon")
	refused(t, "", `CTESTRUN_DEADLINE: "soon" is not a duration`)
}

func TestCtestVariables(t *testing.T) {
	project(t)
	for value, on := range map[string]bool{"1": true, "anything": true, "OFF": false, "0": false, "": false, "x-NOTFOUND": false} {
		t.Setenv("CTEST_OUTPUT_ON_FAILURE", value)
		want(t, fmt.Sprint(value, load(t, "").OutputOnFailure), fmt.Sprint(value, on))
	}
	t.Setenv("CTEST_NO_TESTS_ACTION", "ignore")
	want(t, load(t, "").Policy.NoTests, "ignore")
	want(t, load(t, "--no-tests=error").Policy.NoTests, "error")
	t.Setenv("CTEST_NO_TESTS_ACTION", "eror")
	refused(t, "", "CTEST_NO_TESTS_ACTION", `did you mean "error"?`)
}

func TestPreset(t *testing.T) {
	dir := project(t, "CMakePresets.json", presets, FileName, "test-dir: b\ntimeout: 1\nsuites: {s: {preset: ci, timeout: 2}}")
	s := suite(t, "--preset ci -R ^b -L z -LE w --overwrite B=2")
	want(t, []string{s.TestDir, s.JUnit}, []string{filepath.Join(dir, "out"), filepath.Join(dir, "out", "{suite}.xml")})
	want(t, fmt.Sprint(s.Filter.Include, s.Filter.Labels, s.Filter.ExcludeLabels, s.Options.Timeout), "^b [x z] [y w] 7s")
	want(t, s.Options.Overwrites, []string{"A=1", "B=2"})
	want(t, environ.List(s.Env).Get("FROM"), "preset")
	want(t, suite(t, "--preset ci --test-dir other").TestDir, filepath.Join(dir, "other"))

	// A suite's preset is found at the root, from wherever we start.
	want(t, os.Mkdir("sub", 0o755), nil)
	t.Chdir(filepath.Join(dir, "sub"))
	s = suite(t, "s")
	want(t, s.TestDir, filepath.Join(dir, "out"))
	want(t, s.Options.Timeout, 2*time.Second)
}

func TestPresetNamedByAVariable(t *testing.T) {
	project(t, "CMakePresets.json", presets, FileName, "timeout: 1\nlabel-regex: own")
	t.Setenv("CTESTRUN_PRESET", "ci")
	t.Setenv("CTESTRUN_LABEL_REGEX", "variable")
	s := suite(t, "-L flag")
	want(t, fmt.Sprint(s.Filter.Within.Labels, s.Filter.Labels, s.Options.Timeout), "[own] [x variable flag] 7s")
	t.Setenv("CTESTRUN_TIMEOUT", "8")
	want(t, suite(t, "").Options.Timeout, 8*time.Second)
	want(t, suite(t, "--preset ci").Options.Timeout, 7*time.Second)
}

func TestVariantsAddUp(t *testing.T) {
	project(t, FileName, "variants: {a: , b: , c: }\nsuites: {s: {variants: a}}")
	t.Setenv("CTESTRUN_VARIANT", "b")
	want(t, suite(t, "s --variant c").Models.VariantNames(), []string{"a", "b", "c"})
}

func TestPaths(t *testing.T) {
	dir := project(t, FileName, "test-dir: b [ü]\nhtml: r.html\nctest: tools/ctest\nresource-spec-file: gpus.json", "sub/x", "")
	t.Chdir(filepath.Join(dir, "sub"))
	relative := func(s *Settings) []string {
		return mapped([]string{s.Suites[0].TestDir, s.Suites[0].JUnit, s.HTML, s.Ctest, s.Suites[0].Options.ResourceSpecFile},
			func(path string) string { return strings.TrimPrefix(filepath.ToSlash(path), filepath.ToSlash(dir)) })
	}
	want(t, relative(load(t, "")), []string{"/b [ü]", "/b [ü]/results.xml", "/r.html", "/tools/ctest", "/gpus.json"})
	want(t, relative(load(t, "--test-dir t --output-junit r.xml --html h --ctest ctest3 --resource-spec-file g")),
		[]string{"/sub/t", "/sub/t/r.xml", "/sub/h", "ctest3", "/sub/t/g"})
}

func TestRootMarkers(t *testing.T) {
	dir := project(t, "p/cpp/deep/x", "", "p/cpp/scripts/x", "", "p/scripts/x", "", "far/c.yaml", `
root: {markers: [scripts, cpp]}
test-dir: cpp/build
steps: {s: {run: x}}
models: {m: {include: M, needs: s}}`)
	config := "--config " + filepath.Join(dir, "far", "c.yaml")
	refused(t, config, "c.yaml:2: root: no folder at or above", "holds scripts, cpp")
	refused(t, config+" --test-dir b --model m", "no folder")
	want(t, suite(t, config+" --test-dir b --model m --skip-steps").TestDir, filepath.Join(dir, "b"))
	t.Chdir(filepath.Join(dir, "p", "cpp", "deep"))
	want(t, suite(t, config).TestDir, filepath.Join(dir, "p", "cpp", "build"))
}

func TestReportNames(t *testing.T) {
	dir := project(t, FileName, `
test-dir: b
models: {gpt: {include: G}, meta/Llama-3.2: {include: L}}
variants: {fp8: {match: FP8}}
suites:
  unit: {test-dir: u}
  single: {output-junit: "results-single-gpu-{models}-{variants}.xml", models: gpt}
  group: {test-dir: b/g, output-junit: "{root}/b/unit-{suite}.xml"}`)
	for line, names := range map[string]string{
		"":                                   "b/results.xml",
		"--model meta/Llama-3.2,gpt":         "b/results-meta_Llama-3.2-gpt.xml",
		"unit --model gpt --variant fp8":     "u/results-unit-gpt-fp8.xml",
		"single --variant fp8":               "b/results-single-gpu-gpt-fp8.xml",
		"single group":                       "b/results-single-gpu-gpt.xml b/unit-group.xml",
		"unit single --output-junit {suite}": "u/{suite} u/{suite}",
	} {
		var got []string
		for _, s := range load(t, line).Suites {
			got = append(got, s.JUnit)
		}
		want(t, got, mapped(strings.Fields(names), func(name string) string { return filepath.Join(dir, name) }))
	}
}

func TestChoiceOfSuites(t *testing.T) {
	const suites = `
suites:
  unit: {test-dir: u, tags: cuda}
  gpu:
    tags: cuda
    commands: {quick: {run: x}, long: {run: x, tags: nightly}}
  both:
    test-dir: b
    commands: {amd: {run: x, tags: [amd, nightly]}}
`
	for _, c := range []struct{ top, line, want string }{
		{"", "", "unit(ctest) gpu(quick long) both(ctest amd)"},
		{"", "--test-dir x", "(ctest)"},
		{"test-dir: b", "", "(ctest)"},
		{"commands: {lint: {run: x}}", "", "(lint)"},
		{"commands: {lint: {run: x}}\ntest-dir: b", "", "(ctest lint)"},
		{"default-suites: [gpu]\ntest-dir: b", "", "gpu(quick long)"},
		{"default-suites: [gpu]", "--test-dir x", "(ctest)"},
		{"default-suites: [unit]", "--test-dir x", "unit(ctest)"},
		{"default-suites: [gpu]\ntest-dir: b", "--test-dir b", "gpu(quick long)"},
		{"default-suites: [unit, gpu, both]", "--test-dir u", "unit(ctest) gpu(quick long)"},
		{"default-suites: [unit, gpu, both]", "--test-dir x", "unit(ctest) gpu(quick long) both(ctest amd)"},
		{"", "--test-dir u", "unit(ctest) gpu(quick long)"},
		{"", "both unit both", "both(ctest amd) unit(ctest)"},
		{"test-dir: b", "--tag cuda", "unit(ctest) gpu(quick long)"},
		{"", "--tag nightly", "gpu(long) both(amd)"},
		{"", "--tag nightly --tag cuda", "gpu(long)"},
		{"", "--skip-tag nightly", "unit(ctest) gpu(quick) both(ctest)"},
		{"", "unit --tag amd", "unit()"},
	} {
		project(t, FileName, c.top+suites)
		var got []string
		for _, s := range load(t, c.line).Suites {
			var holds []string
			if !s.CommandsOnly {
				holds = append(holds, "ctest")
			}
			for _, command := range s.Commands {
				holds = append(holds, command.Name)
			}
			got = append(got, s.Name+"("+strings.Join(holds, " ")+")")
		}
		if got := strings.Join(got, " "); got != c.want {
			t.Errorf("%q with %q runs %s, want %s", c.top, c.line, got, c.want)
		}
	}
	refused(t, "unti", `unknown suite "unti" (ctestrun.yaml)`, `did you mean "unit"?`)
	refused(t, "--skip-tag nihgtly", `did you mean "nightly"?`)

	project(t, FileName, suites, "CTestTestfile.cmake", "")
	want(t, suite(t, "").Name, "")
}

func TestParameters(t *testing.T) {
	dir := project(t, FileName, `
params: {a: top, b: top, c: top, d: top, e: top, cache: "{root}/c", none: "", words: 1 2}
steps: {s: {run: "x {d} {e}"}}
variants: {fp8: {params: {c: variant, d: variant}}}
models:
  m: {include: M, params: {b: "for {model}", c: model}, needs: {step: s, params: {e: "{d}!"}}}
  n: {include: N}
suites:
  u:
    params: {a: suite, b: suite}
    needs: s
    env: {LIB: "{root}/lib:${GIVEN}", TWICE: "${LIB}${UNSET}"}
    commands:
      c: {run: [x, "{a}", "{other}", "${a}"], env: {DUMP: "${CTESTRUN_ARTIFACTS}/${GIVEN}"}, requires: {files: "{a}.so", commands: [sh, ./x]}}
      optional: {run: [x, "--n={none?}", "{words...}"], env: {N: "{none?}"}, needs: {step: s, params: {d: "{none?}"}}}`)
	t.Setenv("GIVEN", "{a}")
	s := suite(t, "u --model m,n --variant fp8 --set d=x,y --set e=set")
	common := func(more ...string) []steps.Request {
		return []steps.Request{{Step: "s", Params: assignments(append([]string{
			"variant=fp8", "suite=u", "root=" + dir, "test-dir=" + dir, "cache=" + dir + "/c", "none=", "words=1 2", "a=suite", "c=variant", "d=x,y",
		}, more...))}}
	}
	want(t, s.Needs, common("model=m,n", "b=suite", "e=set"))
	want(t, s.ModelNeeds, map[string][]steps.Request{"m": common("model=m", "b=for m", "e=x,y!")})
	want(t, environ.List(s.Env).Get("TWICE"), dir+"/lib:{a}")
	c := s.Commands[0]
	want(t, slices.Concat(c.Argv, c.Env, c.Requires.Files, c.Requires.Commands, []string{c.Dir}), []string{
		"x", "suite", "{other}", "${a}", "DUMP=${CTESTRUN_ARTIFACTS}/{a}", filepath.Join(dir, "suite.so"), "sh", filepath.Join(dir, "x"), dir,
	})
	c = s.Commands[1]
	want(t, c.Argv, []string{"x", "1", "2"})
	want(t, len(c.Env), 0)
	want(t, len(c.Needs), 0)
	refused(t, "u --set moddel=x", `unknown parameter "moddel"`, `did you mean "model"?`)
}

func TestGlobsUnderARootWithBrackets(t *testing.T) {
	dir := project(t, "p [1]{a}/lib.so", "", "p [1]{a}/"+FileName, `
requires: {files: [lib.so, "*.so", "{root}/lib.so"]}
checks: {.: {no-files: "{root}/*.so"}}`)
	t.Chdir(filepath.Join(dir, "p [1]{a}"))
	s := suite(t, "")
	want(t, s.Requires.Unmet(command.Have{}), "")
	found, err := check.Find(".", effect(s, "test").Checks.NoFiles[0])
	want(t, found, []string{filepath.Join(dir, "p [1]{a}", "lib.so")})
	want(t, err, nil)
}

func TestMinTimeLimit(t *testing.T) {
	project(t, FileName, `
overrides: {min-time-limit: SLOW}
steps: {short: {run: x, timeout: 10}, long: {run: x, timeout: 1h}, open: {run: x}}
suites:
  short: {deadline: 10, timeout: 10, commands: {c: {run: x, timeout: 10}}}
  open: {commands: {c: {run: x}}}`)
	limits := func(line string) string {
		s := load(t, line)
		all := []time.Duration{s.Deadline, s.Steps["short"].Timeout, s.Steps["long"].Timeout, s.Steps["open"].Timeout}
		for _, suite := range s.Suites {
			all = append(all, suite.Deadline, suite.Options.Timeout, suite.Commands[0].Timeout)
		}
		return fmt.Sprint(all)
	}
	for _, off := range []string{"", "0", "-1"} {
		t.Setenv("SLOW", off)
		want(t, limits(""), "[0s 10s 1h0m0s 0s 10s 10s 10s 0s 0s 0s]")
	}
	t.Setenv("SLOW", "50")
	want(t, limits(""), "[0s 50s 1h0m0s 50s 50s 50s 50s 50s 0s 50s]")
	want(t, limits("--deadline 20"), "[50s 50s 1h0m0s 50s 50s 50s 50s 0s 0s 50s]")
	t.Setenv("SLOW", "very")
	refused(t, "", `SLOW: "very" is not a duration`)
}

func TestRulesByPattern(t *testing.T) {
	project(t, FileName, `
test-dir: b
label-regex: ci
locks: {port: [^Server, Proxy], disk: Proxy}
checks: {Server: {must: ready}}
estimates: {^Server: 1m, Server.Slow: 1h, a.b: 3}
batch: fast
models: {pure: {include: Pure, batch: true}, shy: {include: Shy, batch: no}}
suites:
  s: {label-regex: gpu, checks: {.: {must: done}}, estimates: {Server.*Proxy: 5}, batch: false}`)
	top, s := suite(t, ""), suite(t, "s -L quick")
	want(t, fmt.Sprint(s.Filter.Within.Labels, s.Filter.Labels), "[ci gpu] [quick]")
	want(t, effect(s, "ServerProxy").Locks, []string{"port", "port", "disk"})
	want(t, effect(s, "MyServer").Locks, nil)
	want(t, effect(s, "Server").Checks.Must, []string{"ready", "done"})
	want(t, fmt.Sprint(effect(s, "Server.Slow").Estimate, effect(s, "Server.Slower").Estimate, effect(s, "ServerProxy").Estimate, effect(s, "a.bc").Estimate), "1h0m0s 1m0s 5s <nil>")

	batched := func(s *Suite) (names []string) {
		for _, test := range []ctest.Test{{Name: "Plain"}, {Name: "Fast", Labels: []string{"fast"}}, {Name: "Pure"}, {Name: "PureShy"}} {
			if *s.EffectOn(&test, "").Batch {
				names = append(names, test.Name)
			}
		}
		return names
	}
	want(t, batched(top), []string{"Fast", "Pure"})
	want(t, batched(s), []string{"Pure"})
	want(t, batched(suite(t, "--batch")), []string{"Plain", "Fast", "Pure"})
	want(t, batched(suite(t, "--batch=false")), nil)
}

func TestLocateAndComplete(t *testing.T) {
	dir := project(t, FileName, "test-dir: b\nhistory: h.json\nmodels: {m: {include: M}}\nvariants: {v: }\nsuites: {s: {test-dir: u, tags: [y, x]}}")
	for args, testDir := range map[string]string{"": "b", "--suite=s": "u", "--test-dir=t": "t"} {
		flags := pflag.NewFlagSet("report", pflag.ContinueOnError)
		AddLocateFlags(flags)
		want(t, flags.Parse(strings.Fields(args)), nil)
		at, err := Locate(flags)
		got, history := at.TestDir, at.History
		want(t, got, filepath.Join(dir, testDir))
		want(t, history, filepath.Join(dir, "h.json"))
		want(t, err, nil)
		want(t, Complete(flags), Names{Models: []string{"m"}, Variants: []string{"v"}, Suites: []string{"s"}, Tags: []string{"x", "y"}})
	}
}

func BenchmarkLoadWithoutConfig(b *testing.B) {
	project(b)
	for b.Loop() {
		load(b, "--test-dir build -j8 --deadline 45m --output-on-failure -LE slow")
	}
}

func BenchmarkLoadThousandSteps(b *testing.B) {
	var text strings.Builder
	text.WriteString("steps:\n  s0: {run: x}\n")
	for i := range 1000 {
		fmt.Fprintf(&text, "  s%d: {run: [touch, out%[1]d], needs: s%d, inputs: in%[1]d, outputs: out%[1]d}\n", i+1, i)
	}
	project(b, FileName, text.String())
	for b.Loop() {
		load(b, "")
	}
}
