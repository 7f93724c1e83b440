package pattern

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ctestrun/internal/testkit"
)

func mustCompile(t testing.TB, expr string) *Pattern {
	t.Helper()
	p, err := Compile(expr)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestMatchFollowsCtestAndNotPerl(t *testing.T) {
	for _, c := range []struct{ expr, yes, no string }{
		{`a\d`, "ad", "a1"},
		{`\bw`, "bw", "w"},
		{`a{2}`, "a{2}", "aa"},
		{`^[[:alpha:]]$`, "p]", "p"},
		{`^..$`, "é", "e"},
		{`^[^a]$`, "\xff", "é"},
		{`^é+$`, "é\xa9", "éé"},
		{`^[\d]$`, `\`, "1"},
		{`^[]a]$`, "]", "b"},
		{`^[a-c-e]$`, "d", "-"},
		{`^a.b$`, "a\nb", "a\nb\n"},
		{`^?b`, "ab", "a"},
		{`a\.b`, "a.b", "axb"},
	} {
		p := mustCompile(t, c.expr)
		if !p.Match(c.yes) || p.Match(c.no) {
			t.Errorf("%#q: want a match of %q and none of %q, got %v and %v", c.expr, c.yes, c.no, p.Match(c.yes), p.Match(c.no))
		}
	}
}

func TestErrorsSayWhereAndWhy(t *testing.T) {
	for expr, want := range map[string]string{
		`é(`:     "unmatched ( at character 2",
		`a)`:     "unmatched ) at character 2",
		`a[b`:    "unmatched [ at character 2",
		`[]`:     "unmatched [ at character 1",
		`[z-a]`:  "range runs backwards at character 2",
		`a\`:     "trailing backslash at character 2",
		`*Test`:  "not a wildcard",
		`(?i)a`:  "[Aa] for either case",
		`a.*?b`:  "no lazy",
		`(a*)*`:  "* repeats something that can be empty at character 5",
		`(a|)+b`: "+ repeats something that can be empty",

		strings.Repeat("(", 1e6): "nest too deeply",
	} {
		_, err := Compile(expr)
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %.200v, want %q", expr, err, want)
		}
	}
}

func TestPatternsMayExceedCtestsLimits(t *testing.T) {
	groups := make([]string, 3000)
	for i := range groups {
		groups[i] = fmt.Sprintf("(^a_test_with_a_rather_long_name_%d$)", i)
	}
	p := mustCompile(t, strings.Join(groups, "|"))
	if !p.Match("a_test_with_a_rather_long_name_2999") || p.Match("a_test_with_a_rather_long_name_3000") {
		t.Error("the alternation does not match exactly its names")
	}
}

func TestRandomPatternsSelectWhatCtestDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(parts []string, most int) string {
		var s strings.Builder
		for range 1 + random.IntN(most) {
			s.WriteString(parts[random.IntN(len(parts))])
		}
		return s.String()
	}
	var names []string
	var cmake strings.Builder
	for range 150 {
		name := join(strings.Fields("a a a b b c d 1 2 - ] [ ^ $ . { } \\ é \xff *"), 4)
		names = append(names, name)
		fmt.Fprintf(&cmake, "add_test([===[%s]===] true)\n", name)
	}
	dir := testkit.Tree(t, cmake.String())
	tokens := strings.Fields(`a a b b c 1 . . ^ $ * + ? | ( ) [ ] [^ - \ \d \. {2} é (a|b) (a*) (b|) [a-c] [^a] []-b] [a-] [[:alpha:]]`)
	listed := regexp.MustCompile(`(?m)^  Test +#(\d+):`)

	testkit.EachCtest(t, func(t *testing.T, ctest testkit.Ctest) {
		var rejected, selective int
		for range 200 {
			expr := strings.TrimLeft(join(tokens, 5), "-") // ctest would take it for a flag
			if expr == "" {
				continue
			}
			out, err := exec.Command(ctest.Path, "--test-dir", dir, "-N", "-R", expr).Output()
			if err != nil {
				t.Fatalf("ctest -R %#q: %v", expr, err)
			}
			p, err := Compile(expr)
			if invalid := strings.Contains(string(out), "RegularExpression::compile"); invalid != (err != nil) {
				t.Fatalf("%#q: ctest rejects it: %v; we say: %v", expr, invalid, err)
			}
			if err != nil {
				rejected++
				continue
			}
			var got, want []string
			for _, match := range listed.FindAllSubmatch(out, -1) {
				want = append(want, string(match[1]))
			}
			for i, name := range names {
				if p.Match(name) {
					got = append(got, strconv.Itoa(i+1))
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("%#q selects %v, and in ctest %v", expr, got, want)
			}
			if 0 < len(want) && len(want) < len(names) {
				selective++
			}
		}
		if rejected < 20 || selective < 20 {
			t.Errorf("the sample is one-sided: %d rejected, %d selective", rejected, selective)
		}
	})
}

func FuzzCompile(f *testing.F) {
	for _, expr := range []string{"", `^(a|b)+\.[^]x-z]?$`, "(a*)*", "[\xff-", `é\`, "^?$?"} {
		f.Add(expr, "ab.c")
	}
	f.Fuzz(func(t *testing.T, expr, name string) {
		if len(expr) > 1000 {
			t.Skip()
		}
		p, err := Compile(expr)
		if err == nil {
			p.Match(name)
		} else if invalid, ok := errors.AsType[*Error](err); !ok || invalid.Offset >= len(expr) {
			t.Errorf("%q: the error has no place in the pattern: %v", expr, err)
		}
		if literal := mustCompile(t, "^"+Quote(expr)+"$"); literal.Match(name) != (name == expr) || !literal.Match(expr) {
			t.Errorf("quoted %q does not match just itself", expr)
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	for _, expr := range []string{"Llama", "Gpt[^j]", "Llama|Mamba|Medusa|Eagle"} {
		b.Run(expr, func(b *testing.B) {
			p := mustCompile(b, expr)
			for b.Loop() {
				p.Match("GeneratorTests/ParamTest.TokenComparison/Bloom_Batch8_Beam2")
			}
		})
	}
}
