package cases

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ctestrun/internal/ctest"
)

func withArguments(args ...string) func(*ctest.Test) {
	return func(t *ctest.Test) { t.Command = append(t.Command[:1], args...) }
}

func withProperty(name, value string) func(*ctest.Test) {
	return func(t *ctest.Test) { t.Properties = append(t.Properties, ctest.Property{Name: name, Value: value}) }
}

func TestKeyOfGoogleTestCases(t *testing.T) {
	var b Programs
	base, _ := b.Key(gtestNamed("A.a"))
	for want, changes := range map[string][]func(*ctest.Test){
		"the same key": {
			withArguments("--gtest_filter=N/B.c/0", "--gtest_color=yes"),
			func(t *ctest.Test) { t.Name, t.Labels, t.Cost = "pretty", []string{"gpu"}, 3 },
		},
		"another key": {
			withArguments("--gtest_filter=A.a", "--gtest_also_run_disabled_tests"),
			withArguments("emulated", "--gtest_filter=A.a"),
			withProperty("ENVIRONMENT", "A=1"),
			func(t *ctest.Test) { t.Dir = "/other" },
			func(t *ctest.Test) { t.Properties = nil },
			func(t *ctest.Test) { t.Timeout = time.Second },
			func(t *ctest.Test) { t.Locks = []string{"port"} },
			func(t *ctest.Test) { t.Processors = 2 },
			func(t *ctest.Test) { t.Serial = true },
		},
		"no key": {
			withArguments(), withArguments("--gtest_filter="), withArguments("--gtest_filter=*/A.a/*"),
			withArguments("--gtest_filter=A.a:A.b"), withArguments("--gtest_filter=-A.a"), withArguments("--gtest_filter=A.a\nb"),
			withArguments("--gtest_filter=A.a", "--gtest_filter=A.b"), withArguments("--gtest_filter=A.a", "-gtest_repeat=2"),
			withArguments("--gtest_filter=A.a", "--gtest_output=xml:a.xml"),
			withProperty("WILL_FAIL", "true"), withProperty("PASS_REGULAR_EXPRESSION", "x"), withProperty("FAIL_REGULAR_EXPRESSION", "x"),
			withProperty("SKIP_REGULAR_EXPRESSION", "x"), withProperty("SKIP_RETURN_CODE", "4"),
			func(t *ctest.Test) { t.Disabled = true },
			func(t *ctest.Test) { t.Depends = []string{"x"} },
			func(t *ctest.Test) { t.FixturesRequired = []string{"x"} },
			func(t *ctest.Test) { t.FixturesSetup = []string{"x"} },
			withProperty("RESOURCE_GROUPS", "gpus:1"),
		},
	} {
		for _, change := range changes {
			test := gtestNamed("A.a")
			change(test)
			got := "another key"
			if key, ok := b.Key(test); !ok {
				got = "no key"
			} else if key == base {
				got = "the same key"
			}
			if got != want {
				t.Errorf("%+v has %s, want %s", test, got, want)
			}
			if _, err := b.New([]*ctest.Test{gtestNamed("A.a"), test}, t.TempDir(), ctest.Limits{}); (err == nil) != (want == "the same key") {
				t.Errorf("New with %+v, which has %s: %v", test, want, err)
			}
		}
	}
}

func program(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOnlyAProgramThatHoldsAFrameworkIsTakenForOne(t *testing.T) {
	for content, want := range map[string]framework{
		"":                          nil,
		"\x7fELF a test driver":     nil,
		"#!/bin/sh\nls libCatch2.a": nil,
		strings.Repeat("x", 64<<10-4) + "libCatch2.so": catch{version: 3},
	} {
		if got := inspect(program(t, content)); got != want {
			t.Errorf("%.30q holds %#v, want %#v", content, got, want)
		}
	}
	driver := &ctest.Test{Name: "adds", Command: []string{program(t, "a test driver"), "adds"}}
	if _, ok := new(Programs).Key(driver); ok {
		t.Error("a test driver got a key")
	}
}

func TestKeyOfCatch2Commands(t *testing.T) {
	var b Programs
	path := program(t, "libCatch2.so")
	for want, commands := range map[bool][][]string{
		true: {{"a b"}, {"a*b"}, {"a", "-s", "--rng-seed", "1", "--order=rand"}},
		false: {
			{""}, {"a*"}, {"*a"}, {"~a"}, {"[tag]"}, {"a,b"}, {`"a"`}, {`a\`}, {"-s"}, {" a"}, {"exclude:a"},
			{"a", "b"}, {"a", "--reporter junit"}, {"a", "--section", "x"}, {"a", "--rng-seed"},
		},
	} {
		for _, args := range commands {
			if _, ok := b.Key(&ctest.Test{Name: "unit:" + args[0], Command: slices.Concat([]string{path}, args)}); ok != want {
				t.Errorf("%q: batchable is %v", args, ok)
			}
		}
	}
}

func BenchmarkKeysOfHundredThousandCases(b *testing.B) {
	tests := make([]*ctest.Test, 100_000)
	for i := range tests {
		tests[i] = gtestNamed(fmt.Sprint("Suite.Case", i))
	}
	for b.Loop() {
		var batcher Programs
		for _, test := range tests {
			batcher.Key(test)
		}
	}
}
