package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ctestrun/internal/ctest"
	"ctestrun/internal/ctest/pattern"
	"ctestrun/internal/testkit"
)

func compiled(t testing.TB, expr string) *pattern.Pattern {
	t.Helper()
	p, err := pattern.Compile(expr)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSelect(t *testing.T) {
	tests := sketchTests("up setup=F", "use requires=F", "down cleanup=F", "off requires=F disabled", "plain")
	everything := func(*ctest.Test) bool { return true }
	for name, c := range map[string]struct {
		filter       Filter
		keep         func(*ctest.Test) bool
		want, pulled string
	}{
		"empty patterns":             {Filter{Include: compiled(t, ""), Exclude: compiled(t, "")}, nil, "up use down off plain", ""},
		"fixtures come along":        {Filter{Include: compiled(t, "use")}, nil, "up use down", "up down"},
		"not for a disabled test":    {Filter{Include: compiled(t, "off")}, nil, "off", ""},
		"-E alone removes a setup":   {Filter{Exclude: compiled(t, "up")}, nil, "use down off plain", ""},
		"beside -R it is added back": {Filter{Include: compiled(t, "."), Exclude: compiled(t, "up")}, nil, "up use down off plain", "up"},
		"and beside a model":         {Filter{Exclude: compiled(t, "up")}, everything, "up use down off plain", "up"},
		"-R narrows a model":         {Filter{Include: compiled(t, "p")}, func(t *ctest.Test) bool { return t.Name != "up" }, "plain", ""},
		"an empty list of names":     {Filter{Names: map[string]bool{}}, nil, "", ""},
	} {
		sel := Select(tests, c.filter, c.keep)
		if got, pulled := joinNames(tests, sel.Tests), joinNames(tests, slices.Sorted(maps.Keys(sel.Pulled))); got != c.want || pulled != c.pulled {
			t.Errorf("%s: got %q with %q pulled, want %q with %q", name, got, pulled, c.want, c.pulled)
		}
	}
}

// randomFilter returns a filter and the flags that mean the same to ctest.
func randomFilter(t *testing.T, random *rand.Rand, tests []ctest.Test, nameFiles bool) (f Filter, args []string) {
	pick := func(percent int, flag, values string) string {
		if random.IntN(100) >= percent {
			return ""
		}
		choices := strings.Fields(values)
		value := choices[random.IntN(len(choices))]
		args = append(args, flag, value)
		return value
	}
	f.Include = compiled(t, pick(50, "-R", ". ^a [bc] 1 [0-4]$"))
	f.Exclude = compiled(t, pick(40, "-E", "^b 2 [5-9]$"))
	for range 2 {
		f.Labels = append(f.Labels, compiled(t, pick(15, "-L", "gpu slow .")))
		f.ExcludeLabels = append(f.ExcludeLabels, compiled(t, pick(20, "-LE", "gpu slow .")))
	}
	f.ExcludeFixtures = compiled(t, pick(20, "-FA", "F0 .* F1|F2"))
	f.ExcludeSetups = compiled(t, pick(20, "-FS", "F0 F[23]"))
	f.ExcludeCleanups = compiled(t, pick(20, "-FC", "F1 F[03]"))
	f.Union = pick(15, "-U", "ON") != ""
	var err error
	f.Positions, err = ParsePositions(pick(45, "-I", "3 2,5 ,4 ,,2 2,,3 0,0,0 0,0,0,0 0,0,0,2,7,99 1,9,2.5 1,4,0.3 0,6,2 5,2 5,2,1, 99 4,6,,1, 0,0"))
	if err != nil {
		t.Fatal(err)
	}
	names := func(flag string) map[string]bool {
		path := filepath.Join(t.TempDir(), "names")
		if !nameFiles || random.IntN(100) >= 15 {
			return nil
		}
		set := map[string]bool{}
		for range random.IntN(len(tests)) {
			set[tests[random.IntN(len(tests))].Name] = true
		}
		if err := os.WriteFile(path, []byte(strings.Join(slices.Sorted(maps.Keys(set)), "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
		args = append(args, flag, path)
		return set
	}
	f.Names, f.ExcludeNames = names("--tests-from-file"), names("--exclude-from-file")
	return f, args
}

func TestRandomFiltersSelectWhatCtestDoes(t *testing.T) {
	listed := regexp.MustCompile(`(?m)^  Test +#(\d+): (\w+)`)
	testkit.EachCtest(t, func(t *testing.T, tool testkit.Ctest) {
		pulled := 0
		for seed := range uint64(200) {
			random := rand.New(rand.NewPCG(seed, 0))
			cmake, tests := randomTree(random, 20)
			f, args := randomFilter(t, random, tests, tool.AtLeast(3, 29))
			out, err := exec.Command(tool.Path, append([]string{"--test-dir", testkit.Tree(t, cmake), "-N"}, args...)...).Output()
			if err != nil {
				t.Fatalf("seed %d: ctest %v: %v", seed, args, err)
			}
			// -E alone renumbers the tests.
			numbered := slices.DeleteFunc(everyIndex(tests), func(i int) bool { return !given(f.Include) && matches(f.Exclude, tests[i].Name) })
			var want []int
			for _, match := range listed.FindAllStringSubmatch(string(out), -1) {
				number, _ := strconv.Atoi(match[1])
				want = append(want, numbered[number-1])
			}
			slices.Sort(want)
			sel := Select(tests, f, nil)
			if !slices.Equal(sel.Tests, want) {
				t.Fatalf("seed %d, %v:\n got %v\nwant %v\n%s", seed, args, sel.Tests, want, cmake)
			}
			pulled += len(sel.Pulled)
		}
		if pulled == 0 {
			t.Error("no sample pulled in a fixture")
		}
	})
}

func TestPositionsThatAreNoNumbersAreRefused(t *testing.T) {
	for _, text := range []string{"missing-file.txt", "1-5", "1,2,NaN", "1,1e99", "1;2"} {
		if _, err := ParsePositions(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzPositions(f *testing.F) {
	for _, text := range []string{"1,5,2,9", ",,", "-2000000000,2000000000,1e-300", "0,0,0,0\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := ParsePositions(text); err == nil && len(p.among(10)) != 10 {
			t.Errorf("%q does not decide on each test", text)
		}
	})
}

func TestWithFixtures(t *testing.T) {
	tests := sketchTests("base setup=B", "up setup=F requires=B", "up setup=F", "use requires=F depends=gen", "gen", "down cleanup=F", "other setup=G")
	if got := WithFixtures(tests, everyIndex(tests), []int{3}); !slices.Equal(got, []int{0, 1, 2, 3, 5}) {
		t.Errorf("among all: got %v", got)
	}
	if got := WithFixtures(tests, []int{2, 3, 4}, []int{3}); !slices.Equal(got, []int{2, 3}) {
		t.Errorf("among some: got %v", got)
	}
}

func TestCycleIsShownAsAPath(t *testing.T) {
	for want, tests := range map[string][]ctest.Test{
		"":          sketchTests("a depends=b,gone", "b requires=F", "up setup=F", "down cleanup=F"),
		"a a":       sketchTests("a depends=a"),
		"b c b":     sketchTests("a depends=b", "b depends=c", "c depends=b"),
		"a up a":    sketchTests("a requires=F", "up setup=F depends=a"),
		"a down a":  sketchTests("a requires=F depends=down", "down cleanup=F"),
		"both both": sketchTests("both setup=F cleanup=F"),
	} {
		if got := strings.Join(Cycle(tests, everyIndex(tests)), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRandomTreesHaveACycleWhenCtestSaysSo(t *testing.T) {
	testkit.EachCtest(t, func(t *testing.T, tool testkit.Ctest) {
		seen := map[bool]int{}
		for seed := range uint64(60) {
			cmake, tests := randomTree(rand.New(rand.NewPCG(seed, 1)), 7)
			out, _ := exec.Command(tool.Path, "--test-dir", testkit.Tree(t, cmake)).CombinedOutput() // a cycle may fail it
			want := strings.Contains(string(out), "a cycle exists")
			if got := Cycle(tests, everyIndex(tests)); (got != nil) != want {
				t.Fatalf("seed %d: found %v in\n%s\n%s", seed, got, cmake, out)
			}
			seen[want]++
		}
		if len(seen) != 2 {
			t.Errorf("the sample is one-sided: %v", seen)
		}
	})
}

// largeTree has a fixture for all and one for each hundred tests, and some chains.
func largeTree(size int) []ctest.Test {
	tests := make([]ctest.Test, size)
	for i := range tests {
		test, fixture := &tests[i], fmt.Sprint("F", i/100)
		test.Name = fmt.Sprintf("Suite%d.Case%d", i*7919%1000, i)
		switch {
		case i == 0:
			test.FixturesSetup = []string{"all"}
		case i%100 == 1:
			test.FixturesSetup = []string{fixture}
		case i%10 == 5:
			test.Depends = []string{tests[i-1].Name}
		default:
			test.FixturesRequired = []string{fixture, "all"}
		}
	}
	return tests
}

func BenchmarkSelect(b *testing.B) {
	tests, f := largeTree(100_000), Filter{Include: compiled(b, "Case.*[2-9]$")}
	for b.Loop() {
		Cycle(tests, Select(tests, f, nil).Tests)
	}
}
