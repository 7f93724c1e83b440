package preset

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"ctestrun/internal/result"
	"ctestrun/internal/result/fault"
	"ctestrun/internal/testkit"
)

// project writes the files of an archive, and returns them as a source.
func project(t *testing.T, archive string) Source {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = txtar.Write(txtar.Parse([]byte(archive)), dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	return Source{Dir: dir, Env: []string{"PATH=" + os.Getenv("PATH"), "P_OUTER=outer", "P_NULLED=kept", "SUB=sub"}}
}

// sample unpacks a file of testdata, with the same tests in every folder that a preset could name.
func sample(t *testing.T, name string) Source {
	t.Helper()
	archive, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	tree := testkit.Expand(`
		test up FIXTURES_SETUP=F
		test alpha LABELS=fast FIXTURES_REQUIRED=F: env | grep ^P_ | sort
		test beta LABELS=fast;gpu: echo "$@"
		test gamma LABELS=gpu
		test down FIXTURES_CLEANUP=F
		add_test(config echo ${CTEST_CONFIGURATION_TYPE})
	`)
	for _, dir := range strings.Fields(". build out/base out/child sub/build sub/own own") {
		archive = fmt.Appendf(archive, "-- %s/CTestTestfile.cmake --\n%s\n", dir, tree)
	}
	return project(t, string(archive))
}

func runCtest(ctest testkit.Ctest, dir string, env []string, args ...string) (string, error) {
	cmd := exec.Command(ctest.Path, args...)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// TestPresetsMeanWhatTheyDoToCtest runs each preset in ctest, and again as the directory, environment and flags that we make of it.
func TestPresetsMeanWhatTheyDoToCtest(t *testing.T) {
	named := regexp.MustCompile(`(?m)^  "([^"]+)"(?: +- (.*))?$`)
	telling := regexp.MustCompile(`(?m)^(Test project .*|\d+: .*| +Start +\d+: \S+|  Test +#\d+: .*|Label Time Summary.*)$`)
	testkit.EachCtest(t, func(t *testing.T, ctest testkit.Ctest) {
		for name, since := range map[string][2]int{"version-3.txtar": {3, 21}, "version-6.txtar": {3, 25}, "version-9.txtar": {3, 30}, "version-12.txtar": {4, 4}} {
			if !ctest.AtLeast(since[0], since[1]) {
				continue
			}
			source := sample(t, name)
			listing, err := runCtest(ctest, source.Dir, source.Env, "--list-presets")
			var want []Entry
			for _, match := range named.FindAllStringSubmatch(listing, -1) {
				want = append(want, Entry{Name: match[1], DisplayName: match[2]})
			}
			got, listErr := List(source)
			alike := func(a, b Entry) bool { return a.Name == b.Name && a.DisplayName == b.DisplayName }
			if err != nil || listErr != nil || len(want) == 0 || !slices.EqualFunc(got, want, alike) {
				t.Fatalf("%s: listed %v, %v; ctest: %v\n%s", name, got, listErr, err, listing)
			}
			for _, entry := range got {
				p, err := Load(source, entry.Name)
				if err != nil {
					t.Fatal(err)
				}
				theirs, theirErr := runCtest(ctest, source.Dir, source.Env, "--preset", entry.Name, "-V", "-j1")
				ours, ourErr := runCtest(ctest, source.Dir, slices.Concat(source.Env, p.Env), spelledForCtest(p)...)
				if theirErr != nil || ourErr != nil {
					t.Fatalf("%s %s: %v\n%s\n%v\n%s", name, entry.Name, theirErr, theirs, ourErr, ours)
				}
				if diff := cmp.Diff(telling.FindAllString(theirs, -1), telling.FindAllString(ours, -1)); diff != "" {
					t.Errorf("%s %s, as %+v (-ctest +ours):\n%s", name, entry.Name, p, diff)
				}
			}
		}
	})
}

// spelledForCtest splits --flag=value, which older ctests know for only two flags.
func spelledForCtest(p Preset) []string {
	args := []string{"--test-dir", p.TestDir}
	for _, arg := range p.Args {
		if strings.HasPrefix(arg, "--no-tests=") || strings.HasPrefix(arg, "--show-only=") {
			args = append(args, arg)
		} else {
			args = append(args, strings.SplitN(arg, "=", 2)...)
		}
	}
	args = append(args, "-V", "-j1")
	if len(p.TestArgs) > 0 {
		args = append(append(args, "--"), p.TestArgs...)
	}
	return args
}

func presets(tests string) string {
	return "-- CMakePresets.json --\n" + `{"version": 12, "configurePresets": [{"name": "c", "binaryDir": "build"}, {"name": "hidden", "hidden": true}], "testPresets": [` + tests + "]}\n"
}

func TestEveryOptionIsInheritedAndBecomesAFlag(t *testing.T) {
	source := project(t, presets(`{"name": "t", "inherits": "all", "output": {}, "execution": {}}, {"name": "all", "configurePreset": "c",
		"output": {"shortProgress": true, "verbosity": "extra", "debug": true, "outputOnFailure": true, "quiet": true,
			"outputLogFile": "${presetName}.log", "outputJUnitFile": "${presetName}.xml", "labelSummary": false, "subprojectSummary": false,
			"maxPassedTestOutputSize": 0, "maxFailedTestOutputSize": 2, "testOutputTruncation": "head", "maxTestNameWidth": 3},
		"execution": {"stopOnFailure": true, "enableFailover": true, "jobs": 4, "resourceSpecFile": "${presetName}.json", "testLoad": 5,
			"showOnly": "json-v1", "repeat": {"mode": "until-pass", "count": 6}, "interactiveDebugging": false, "scheduleRandom": true,
			"timeout": 7, "noTestsAction": "error"}}`))
	want := strings.Fields(`--progress --extra-verbose --debug --output-on-failure --quiet --output-log=t.log --output-junit=t.xml
		--no-label-summary --no-subproject-summary --test-output-size-passed=0 --test-output-size-failed=2 --test-output-truncation=head
		--max-width=3 --stop-on-failure -F --parallel=4 --resource-spec-file=t.json --test-load=5 --show-only=json-v1 --repeat=until-pass:6
		--interactive-debug-mode=0 --schedule-random --timeout=7 --no-tests=error`)
	p, err := Load(source, "t")
	if diff := cmp.Diff(want, p.Args); err != nil || diff != "" {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestANamedFileReplacesTheUsualOnes(t *testing.T) {
	source := project(t, "-- CMakePresets.json --\nbroken\n"+
		strings.Replace(presets(`{"name": "t", "configurePreset": "c"}`), "CMakePresets.json --\n", "ci/other.json --\n\uFEFF", 1))
	source.File = "ci/other.json"
	if p, err := Load(source, "t"); err != nil || p.TestDir != filepath.Join(source.Dir, "build") {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestWhatCtestRefusesIsAUsageError(t *testing.T) {
	with := func(fields string) string { return presets(`{"name": "t", "configurePreset": "c", ` + fields + "}") }
	cases := map[string]string{
		"no CMakePresets.json":               "",
		"line 2":                             "-- CMakePresets.json --\n{\n,}",
		`"version" is missing`:               "-- CMakePresets.json --\n{}",
		"version 99 is newer":                `-- CMakePresets.json --` + "\n" + `{"version": 99}`,
		"includes itself":                    `-- CMakePresets.json --` + "\n" + `{"version": 4, "include": ["CMakePresets.json"]}`,
		"gone.json":                          `-- CMakePresets.json --` + "\n" + `{"version": 4, "include": ["gone.json"]}`,
		`did you mean "tt"`:                  presets(`{"name": "tt", "configurePreset": "c"}`),
		"already defined":                    presets(`{"name": "t", "hidden": true}, {"name": "t", "hidden": true}`),
		`configurePreset "x" does not exist`: presets(`{"name": "t", "configurePreset": "x"}`),
		`"hidden": it is hidden`:             presets(`{"name": "t", "configurePreset": "hidden"}`),
		"): it is hidden":                    with(`"hidden": true`),
		"condition is false":                 with(`"condition": false`),
		`unknown type of condition "like"`:   with(`"condition": {"type": "like"}`),
		"unmatched (":                        with(`"condition": {"type": "matches", "string": "", "regex": "("}`),
		"circle: t -> t":                     with(`"inherits": "t"`),
		`inherits "x"`:                       with(`"inherits": ["x"]`),
		`did you mean "filter"`:              with(`"filtre": {}`),
		"cannot be a JSON string":            with(`"execution": {"timeout": "long"}`),
		"jobs must be":                       with(`"execution": {"jobs": -1}`),
		"unknown macro ${nothing}":           with(`"environment": {"A": "${nothing}"}`),
		"no closing }":                       with(`"environment": {"A": "$env{B"}`),
		"$env{A} refers to itself":           with(`"environment": {"A": "$env{B}", "B": "$env{A}"}`),
		"$vendor{}":                          with(`"environment": {"A": "$vendor{ide.dir}"}`),
	}
	ctest := testkit.Ctests(t)[0]
	for want, archive := range cases {
		source := project(t, archive)
		if _, err := Load(source, "t"); err == nil || !strings.Contains(err.Error(), want) || fault.ExitCode(err) != result.ExitUsage {
			t.Errorf("got %v, want a usage error with %q", err, want)
		}
		if out, err := runCtest(ctest, source.Dir, source.Env, "--preset", "t", "--test-dir", source.Dir); err == nil {
			t.Errorf("ctest accepts the case %q:\n%s", want, out)
		}
	}
}

func TestMacrosCannotFillTheMemory(t *testing.T) {
	variables := `"V0": "text"`
	for i := range 60 {
		variables += fmt.Sprintf(`, "V%d": "$env{V%d}$env{V%[2]d}"`, i+1, i)
	}
	_, err := Load(project(t, presets(`{"name": "t", "configurePreset": "c", "environment": {`+variables+"}}")), "t")
	if err == nil || !strings.Contains(err.Error(), "more than 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzPresets(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files {
			f.Add(file.Data)
		}
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		c := newCatalog(Source{Dir: dir})
		if _, err := c.add(filepath.Join(dir, "CMakePresets.json"), data); err != nil {
			return
		}
		for _, test := range c.tests {
			if p, err := c.resolve(test); err == nil && !filepath.IsAbs(p.TestDir) {
				t.Errorf("the test directory is %q", p.TestDir)
			}
		}
	})
}
