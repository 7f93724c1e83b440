package models

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"ctestrun/internal/ctest/pattern"
	"ctestrun/internal/result/fault"
	"ctestrun/internal/testkit"
)

func patterns(t *testing.T, exprs ...string) []*pattern.Pattern {
	t.Helper()
	var all []*pattern.Pattern
	for _, expr := range exprs {
		p, err := pattern.Compile(expr)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, p)
	}
	return all
}

func catalog(t *testing.T) Catalog {
	return Catalog{
		File: "ctestrun.yaml",
		Models: []Model{
			{Name: "gpt", Include: patterns(t, "Gpt[^j]"), Exclude: patterns(t, "GptSession")},
			{Name: "session", Include: patterns(t, "GptSession")},
			{Name: "llama", Include: patterns(t, "Llama")},
			{Name: "others", Exclude: patterns(t, "Gpt", "Llama")},
		},
		Variants: []Variant{{Name: "fp8", Match: patterns(t, "FP8")}},
	}
}

func TestChoose(t *testing.T) {
	tests := strings.Fields("GptA GptjA GptSession GptFP8 LlamaA LlamaFP8 Util")
	for _, c := range []struct{ models, variants, want string }{
		{"", "", "GptA GptjA GptSession LlamaA Util"},
		{"", "fp8", "GptA GptjA GptSession GptFP8 LlamaA LlamaFP8 Util"},
		{"gpt", "", "GptA"},
		{"gpt", "fp8", "GptA GptFP8"},
		{"gpt session", "", "GptA GptSession"},
		{"others llama llama", "", "LlamaA Util"},
	} {
		s, err := catalog(t).Choose(strings.Fields(c.models), strings.Fields(c.variants))
		if err != nil {
			t.Fatal(err)
		}
		kept := slices.DeleteFunc(slices.Clone(tests), func(test string) bool { return !s.Keeps(test) })
		if got := strings.Join(kept, " "); got != c.want {
			t.Errorf("models %q, variants %q keep %q, want %q", c.models, c.variants, got, c.want)
		}
		if narrows := len(kept) < len(tests); s.Narrows() != narrows {
			t.Errorf("models %q, variants %q: Narrows() = %t", c.models, c.variants, !narrows)
		}
		if got, want := s.ModelNames(), slices.Compact(strings.Fields(c.models)); !slices.Equal(got, want) {
			t.Errorf("ModelNames() = %q, want %q", got, want)
		}
	}
}

func TestUnknownNames(t *testing.T) {
	_, model := catalog(t).Choose([]string{"lama"}, nil)
	_, variant := catalog(t).Choose(nil, []string{"int4-awq"})
	_, noFile := Catalog{}.Choose([]string{"gpt"}, nil)
	for want, err := range map[string]error{
		"unknown model \"lama\" (ctestrun.yaml)\n  did you mean \"llama\"? `ctestrun models` lists all 4": model,
		"the variants are fp8":      variant,
		"there is no ctestrun.yaml": noFile,
	} {
		if err == nil || !strings.Contains(err.Error(), want) || fault.ExitCode(err) != 2 {
			t.Errorf("got %v, want exit 2 and %q", err, want)
		}
	}
}

func TestSuggest(t *testing.T) {
	names := strings.Fields(`
		trt_GptTest.Small trt_GptTest.Large trt_GptjTest.Small trt_GptjTest.FP8 trt_LlamaTest.Small trt_LlamaTest.FP8
		trt_test_read_zip trt_test_read_tar trt_test_thread trt_HTTPServer.Get trt_HTTPClient.Get`)
	want := []Suggestion{
		{"fp8", "FP8", 2},
		{"gpt", "Gpt([^a-z]|$)", 2},
		{"gptj", "Gptj", 2},
		{"http", "HTTP", 2},
		{"llama", "Llama", 2},
		{"read", "(^|[^A-Za-z])read", 2},
	}
	if diff := cmp.Diff(want, Suggest(names, []string{"fp8", "slow"})); diff != "" {
		t.Error(diff)
	}
}

func TestSuggestionsSelectWhatTheySay(t *testing.T) {
	piece := rapid.SampledFrom([]string{"Gpt", "j", "read", "th", "FP", "8", "_", ".", "Test", "é", "A"})
	name := rapid.Map(rapid.SliceOfN(piece, 1, 5), func(pieces []string) string { return strings.Join(pieces, "") })
	testkit.Check(t, func(r *rapid.T) {
		names := rapid.SliceOfN(name, 0, 40).Draw(r, "names")
		for _, s := range Suggest(names, nil) {
			include := patterns(t, s.Include)[0]
			selected := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !include.Match(name) })
			if len(selected) != s.Tests || s.Tests < 2 {
				r.Fatalf("%+v selects %q", s, selected)
			}
		}
	})
}
