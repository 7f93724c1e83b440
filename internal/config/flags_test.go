package config

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // for a change of the clocks, on any machine

	"github.com/spf13/pflag"

	"ctestrun/internal/ctest"
	"ctestrun/internal/testkit"
)

func TestNormalize(t *testing.T) {
	for line, normal := range map[string]string{
		"run -LE slow -FA=x -VV":         "run --label-exclude slow --fixture-exclude-any=x --verbose",
		"-j8 -j 4 -j=2 --parallel 3":     "--parallel=8 --parallel=4 --parallel=2 --parallel=3",
		"-j unit -j -V -j":               "--parallel unit --parallel --verbose --parallel",
		"-U ON -U -I 1,2 -U unit":        "--union=true --union --tests-information 1,2 --union unit",
		"-N unit --show-only json-v1":    "--show-only unit --show-only=json-v1",
		"--repeat-until-fail 3":          "--repeat until-fail:3",
		"-R -dash -R=-V -R a=b":          "--tests-regex -dash --tests-regex=-V --tests-regex a=b",
		"--slurm-arg -N --slurm-arg 2":   "--slurm-arg -N --slurm-arg 2",
		"-V -- -E x -- -R --":            "--verbose --exclude-regex x --test-arg=-R --test-arg=--",
		"list --json -R x":               "list --json --tests-regex x",
		"why t --budget 5m -H":           "why t --budget 5m --help",
		"--build-dir b --no-tests=error": "--test-dir b --no-tests=error",
	} {
		got, err := Normalize(strings.Fields(line))
		want(t, err, nil)
		want(t, got, strings.Fields(normal))
	}
}

func TestWrongFlags(t *testing.T) {
	project(t)
	for line, message := range map[string]string{
		"--deadlin 5":                `did you mean "--deadline"?`,
		"-deadline 5":                `did you mean "--deadline"?`,
		"-le slow":                   `did you mean "-LE"?`,
		"-LEslow":                    "unknown flag -LEslow",
		"-- --gtest_shuffle":         "after a second `--`",
		"-- stray":                   "after a second `--`",
		"-T Test":                    "ctest's -T cannot be honoured",
		"-DX=1":                      "ctest's -D cannot be honoured",
		"-- -F":                      "--rerun-failed",
		"-E -j8":                     "-E needs a value",
		"-R":                         "-R needs a value",
		"--json -V":                  "--json needs a value",
		"-R a(":                      "-R: ",
		"-j -1":                      "not a whole number",
		"--timeout 1:30":             "1h30m or 1m30s",
		"--repeat always:2":          "until-fail:N",
		"--shard 0/2":                "--shard: ",
		"--stop-time 600":            "not a time of day",
		"--set x":                    "not KEY=VALUE",
		"--model=":                   "empty name",
		"--gpus 0,x,":                "--gpus: ",
		"--test-dir=":                "--test-dir: ",
		"--show-only=xml":            "human, json-v1",
		"--tests-from-file none.txt": "none.txt",
		"-I none.txt":                "-I: ",
		"--config none.yaml":         "cannot read the config",
		"build":                      `unknown suite "build"`,
	} {
		t.Run(line, func(t *testing.T) { refused(t, line, message) })
	}
}

func TestCtestMeanings(t *testing.T) {
	project(t)
	s := suite(t, "-R a( -R b -E c -E= -L x -L y -j0 -C Debug --timeout 1.5 --repeat-until-fail=4 --test-output-size-failed 0 -- --progress -- -v")
	want(t, fmt.Sprint(s.Filter.Include, s.Filter.Exclude.String() == "", s.Filter.Labels, s.Parallel), "b true [x y] 1024")
	want(t, s.Options, ctest.Options{
		BuildConfig: "Debug", Timeout: 1500 * time.Millisecond, Repeat: "until-fail:4", FailedOutputSize: new(0), TestArgs: []string{"-v"},
	})
	s = suite(t, "-j")
	want(t, s.Parallel, max(2, usableCPUs()))
	want(t, s.ParallelChosen, false)
}

func TestRerun(t *testing.T) {
	project(t, FileName, "models: {m: {include: M}}\nsuites: {s: }")
	s := load(t, "s --test-dir a --test-dir b -j -R x --shard 1/2 --deadline 5 --model m --html h --fail-on-flaky --slurm-arg -N2 -- -- -v")
	want(t, s.Rerun, strings.Fields("s --test-dir b --model m --parallel=auto --fail-on-flaky --test-arg=-v --slurm-arg=-N2"))
	want(t, load(t, strings.Join(s.Rerun, " ")).Rerun, s.Rerun)
}

func TestEveryFlagOfCtestIsHonouredOrRefused(t *testing.T) {
	testkit.EachCtest(t, func(t *testing.T, c testkit.Ctest) {
		help, err := exec.Command(c.Path, "--help").Output()
		want(t, err, nil)
		flags := regexp.MustCompile(`(?m)(?:^  |^  -[^=\n]*, ?)(--?[A-Za-z][\w.-]*)`).FindAllStringSubmatch(string(help), -1)
		if len(flags) < 50 {
			t.Fatalf("found only %d flags in:\n%s", len(flags), help)
		}
		table := allSettings()
		for _, match := range flags {
			flag := match[1]
			prints := regexp.MustCompile(`^--?(h$|H$|help|usage|version|print-config-dir)`).MatchString(flag)
			if table.spelled(flag) == nil && refusal(flag) == "" && !prints {
				t.Errorf("%s is neither honoured nor refused", flag)
			}
		}
	})
}

func TestHelpNamesEveryFlag(t *testing.T) {
	flags := pflag.NewFlagSet("list", pflag.ContinueOnError)
	flags.Bool("json", false, "print JSON")
	AddRunFlags(flags)
	help := strings.Fields(strings.ReplaceAll(FlagHelp(flags), ",", " "))
	for _, s := range allSettings() {
		if !slices.Contains(help, s.spelling()) {
			t.Errorf("help lacks %s", s.spelling())
		}
	}
}

func TestParseDuration(t *testing.T) {
	for text, d := range map[string]time.Duration{
		"600": 10 * time.Minute, " 10m ": 10 * time.Minute, "00:10:00": 10 * time.Minute, "010": 10 * time.Second,
		"0": 0, "1.5": 1500 * time.Millisecond, "1h30m": 90 * time.Minute, "100:00:01": 100*time.Hour + time.Second,
		"1h 30m": 90 * time.Minute, "10 min": 10 * time.Minute, "2 Hours": 2 * time.Hour,
	} {
		got, err := ParseDuration(text)
		if got != d || err != nil {
			t.Errorf("%q: got %v, %v, want %v", text, got, err, d)
		}
	}
	for _, text := range []string{"", "-5", "1,5", "1 5m", "00:60:00", "1e3", "5 months", "99999999999", "NaN"} {
		_, err := ParseDuration(text)
		wantUsage(t, err, "is not a duration")
	}
}

func TestUntilClock(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	want(t, err, nil)
	now := time.Date(2027, 3, 14, 1, 30, 0, 5e8, zone) // the clocks go forward at 2
	for text, left := range map[string]string{
		"03:30": "59m59.5s", "1:30:10 AM": "9.5s", "01:30:00": "1ns", "01:29:59": "22h59m58.5s",
	} {
		got, err := untilClock(text, now)
		if got.String() != left || err != nil {
			t.Errorf("%q: got %v, %v, want %s", text, got, err, left)
		}
	}
}

func FuzzCommandLine(f *testing.F) {
	f.Add("-j8\n-LE\nx\n--\n-U\nON\n--\n-R")
	f.Add("--timeout=00:10:00\n--repeat-until-fail\n2\n-N\n--shard=1/2")
	f.Fuzz(func(t *testing.T, lines string) {
		args, err := Normalize(strings.Split(lines, "\n"))
		if err != nil {
			wantUsage(t, err, "")
			return
		}
		flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
		flags.Usage = func() {}
		AddRunFlags(flags)
		if flags.Parse(args) != nil {
			return
		}
		l := loader{flags: flagLayer(flags, "", "."), call: newSources("."), file: new(file)} // with no flag in call, no preset is read
		if _, err := l.read(&l.file.top); err != nil {
			wantUsage(t, err, "")
		}
	})
}
