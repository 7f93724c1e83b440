package main

import (
	_ "embed"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// definition gives the command and the further properties of the test named test_i.
type definition func(i int) (command, properties string)

// buildTree writes tests as CMake does, 50 to a folder.
func buildTree(count int, define definition) func(dir string) error {
	const perFolder = 50
	return func(dir string) error {
		files := map[string]string{}
		for i := range count {
			folder := fmt.Sprint("module", i/perFolder)
			if i%perFolder == 0 {
				files["CTestTestfile.cmake"] += fmt.Sprintf("subdirs(%q)\n", folder)
			}
			command, properties := define(i)
			files[folder+"/CTestTestfile.cmake"] += fmt.Sprintf(`add_test([=[test_%[1]d]=] %[2]s)
set_tests_properties([=[test_%[1]d]=] PROPERTIES  %[3]s LABELS "unit;%[4]s" TIMEOUT "1500" _BACKTRACE_TRIPLES "%[5]s/cmake/Tests.cmake;12;add_test;%[6]s;%[7]d;add_unit_test;%[6]s;0;")
`, i, command, properties, folder, dir, filepath.Join(dir, folder, "CMakeLists.txt"), i%perFolder+1)
		}
		return writeFiles(dir, files)
	}
}

func trivial(i int) (command, properties string) {
	return fmt.Sprintf(`"/bin/true" "--case" "%d" "--data" "inputs/case_%[1]d.json"`, i), ""
}

// sharedFixture has every test need one fixture, and every twentieth hold one of four locks.
func sharedFixture(i int) (command, properties string) {
	command, _ = trivial(i)
	switch {
	case i == 0:
		return command, `FIXTURES_SETUP "database"`
	case i == 1:
		return command, `FIXTURES_CLEANUP "database"`
	case i%20 == 0:
		return command, fmt.Sprintf(`FIXTURES_REQUIRED "database" RESOURCE_LOCK "port%d"`, i/20%4)
	}
	return command, `FIXTURES_REQUIRED "database"`
}

// failing makes every nth test fail.
func failing(n int) definition {
	return func(i int) (string, string) {
		if i%n == n-1 {
			return `"/bin/false"`, ""
		}
		return trivial(i)
	}
}

func sleep(seconds float64) string { return fmt.Sprintf(`"/bin/sleep" "%f"`, seconds) }

// mixed starts with the setups and cleanups of five fixtures. Each later test may need one, hold a lock, and follow an earlier test.
func mixed(i int) (command, properties string) {
	const fixtures = 5
	switch i / fixtures {
	case 0:
		return sleep(0.1), fmt.Sprintf(`FIXTURES_SETUP "fixture%d"`, i%fixtures)
	case 1:
		return sleep(0.1), fmt.Sprintf(`FIXTURES_CLEANUP "fixture%d"`, i%fixtures)
	}
	random := rand.New(rand.NewPCG(1, uint64(i)))
	if earlier := random.IntN(i); earlier >= 2*fixtures && random.IntN(5) == 0 {
		properties += fmt.Sprintf(`DEPENDS "test_%d" `, earlier)
	}
	if random.IntN(3) == 0 {
		properties += fmt.Sprintf(`FIXTURES_REQUIRED "fixture%d" `, random.IntN(fixtures))
	}
	if random.IntN(4) == 0 {
		properties += fmt.Sprintf(`RESOURCE_LOCK "lock%d"`, random.IntN(4))
	}
	return sleep(0.1), properties
}

// typicalDurations follows a power law that is close to the suites of libarchive and aws-c-common:
// half of the tests take under 10 ms, one in a hundred 0.8 s or more, and the longest 7 s.
func typicalDurations(count int) (seconds []float64) {
	for _, rank := range rand.New(rand.NewPCG(1, 1)).Perm(count) {
		seconds = append(seconds, min(7, 0.004*math.Pow(float64(count)/float64(rank+1), 1.15)))
	}
	return seconds
}

func readDurations(path string) (seconds []float64, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(text)) {
		_, field, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if value, err := strconv.ParseFloat(field, 64); err == nil {
			seconds = append(seconds, value)
		}
	}
	if len(seconds) == 0 {
		return nil, errors.New(path + " holds no durations")
	}
	return seconds, nil
}

//go:embed testdata/whole.cc
var wholeSource string

// wholeProgram is the program of wholeTree.
const wholeProgram = "./whole"

// wholeTree has one test, which runs all of a GoogleTest program's cases. Each of them sleeps for so long.
func wholeTree(count int, each time.Duration) func(dir string) error {
	return func(dir string) error {
		if err := writeFiles(dir, map[string]string{"whole.cc": wholeSource, "CTestTestfile.cmake": "add_test(whole " + wholeProgram + ")\n"}); err != nil {
			return err
		}
		return contender{argv: []string{
			"c++", "-O1", fmt.Sprint("-DCASES=", count), fmt.Sprint("-DMILLISECONDS=", each.Milliseconds()), "whole.cc", "-o", wholeProgram, "-lgtest", "-pthread",
		}}.run(dir)
	}
}

//go:embed testdata/cases.cc
var googleTestSource string

const casesPerProgram = 250

func googleTestProgram(i int) string { return fmt.Sprintf("Suite%d/Suite%[1]d", i) }

// googleTestTree gives each program a folder, and defines its cases as gtest_discover_tests does.
func googleTestTree(programs int) func(dir string) error {
	return func(dir string) error {
		files := map[string]string{"cases.cc": googleTestSource}
		for i := range programs {
			program := googleTestProgram(i)
			suite, path := filepath.Base(program), filepath.Join(dir, program)
			files["CTestTestfile.cmake"] += fmt.Sprintf("subdirs(%q)\n", suite)
			files[suite+"/CTestTestfile.cmake"] = fmt.Sprintf("include(%q)\n", path+"_include.cmake")
			files[program+"_include.cmake"] = fmt.Sprintf("if(EXISTS %q)\n  include(%[1]q)\nelse()\n  add_test(%s_NOT_BUILT %[2]s_NOT_BUILT)\nendif()\n", path+"_tests.cmake", suite)
			names := make([]string, casesPerProgram)
			for c := range names {
				names[c] = fmt.Sprintf("%s.Case%d", suite, c)
				files[program+"_tests.cmake"] += fmt.Sprintf(`add_test([=[%[1]s]=]  %[2]s [==[--gtest_filter=%[1]s]==] --gtest_also_run_disabled_tests)
set_tests_properties([=[%[1]s]=] PROPERTIES DEF_SOURCE_LINE [==[%[2]s.cc:%[3]d]==] WORKING_DIRECTORY [==[%[4]s]==] SKIP_REGULAR_EXPRESSION [==[\[  SKIPPED \]]==])
`, names[c], path, c+1, filepath.Dir(path))
			}
			files[program+"_tests.cmake"] += fmt.Sprintf("set(%s_TESTS [==[%s]==])\n", suite, strings.Join(names, ";"))
		}
		err := writeFiles(dir, files)
		if err == nil {
			err = contender{argv: []string{"c++", "-O1", "cases.cc", "-o", "cases", "-lgtest", "-pthread"}}.run(dir)
		}
		for i := 0; i < programs && err == nil; i++ {
			err = os.Link(filepath.Join(dir, "cases"), filepath.Join(dir, googleTestProgram(i)))
		}
		return err
	}
}
