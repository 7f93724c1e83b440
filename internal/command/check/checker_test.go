package check_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"ctestrun/internal/command/check"
	"ctestrun/internal/result"
	"ctestrun/internal/testkit"
)

const bandwidth = `bandwidth *: *(\S+)`

func judge(rules check.Rules, dir string, chunks ...string) result.Attempt {
	checker := rules.Start()
	for _, chunk := range chunks {
		_, _ = checker.Write([]byte(chunk))
	}
	a := result.Attempt{Status: result.Passed}
	checker.Finish(&a, dir)
	return a
}

// expect wants a pass if problem is empty, and else a failure that mentions it.
func expect(t *testing.T, a result.Attempt, problem string) {
	t.Helper()
	want := result.Failed
	if problem == "" {
		want = result.Passed
	}
	if a.Status != want || !strings.Contains(a.Message, problem) {
		t.Errorf("got %s %q, want %s %q", a.Status, a.Message, want, problem)
	}
}

func folderWith(t testing.TB, files map[string]string) string {
	dir := filepath.Join(t.TempDir(), "a[1]{x}")
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestOutput(t *testing.T) {
	bounded := check.Rules{Metrics: []check.Metric{{Name: "bw", Match: bandwidth, Min: new(10.0), Max: new(99.0)}}}
	for name, c := range map[string]struct {
		rules           check.Rules
		output, problem string
	}{
		"must":                    {check.Rules{Must: []string{"^ready$"}}, "a\nready\nb\n", ""},
		"must with CRLF":          {check.Rules{Must: []string{"^ready$"}}, "ready\r\n", ""},
		"must without a newline":  {check.Rules{Must: []string{"ready"}}, "ready", ""},
		"must is missing":         {check.Rules{Must: []string{"ready"}}, "rea\ndy\n", "no line of the output matches `ready`"},
		"must not":                {check.Rules{MustNot: []string{"WARN"}}, "ok\n\xffWARN x\n", `holds "\xffWARN x"`},
		"within bounds":           {bounded, "bandwidth : 10\nbandwidth: 9.9e1\n", ""},
		"an early value is low":   {bounded, "bandwidth : 9.5\nbandwidth : 50\n", "is 9.5, below the minimum of 10"},
		"too high":                {bounded, "bandwidth : 100\n", "above the maximum of 99"},
		"missing number":          {bounded, "done\n", "metric bw is missing"},
		"NaN is within no bounds": {bounded, "bandwidth : nan\n", "not a number"},
		"a decimal comma":         {bounded, "bandwidth : 12,5\n", "not a number"},
		"invalid rules":           {check.Rules{MustNot: []string{"("}}, "", "missing closing"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, judge(c.rules, "", c.output), c.problem) })
	}
}

func TestFailureKeepsItsCauseAndGainsMetrics(t *testing.T) {
	checker := check.Rules{Must: []string{"absent"}, Metrics: []check.Metric{{Name: "bw", Match: bandwidth}}}.Start()
	_, _ = checker.Write([]byte("bandwidth: 1\nbandwidth: 2\n"))
	got := result.Attempt{Status: result.Failed, Message: "exit code 3"}
	checker.Finish(&got, "")
	want := result.Attempt{Status: result.Failed, Message: "exit code 3", Metrics: []result.Metric{{Name: "bw", Value: 2}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestChunkingDoesNotMatter(t *testing.T) {
	rules := check.Rules{Must: []string{"^ready$"}, MustNot: []string{"WARN"}, Metrics: []check.Metric{{Name: "bw", Match: bandwidth, Min: new(5.0)}}}
	testkit.Check(t, func(t *rapid.T) {
		words := rapid.SampledFrom([]string{"ready", "\n", "\r\n", "WA", "RN", "bandwidth: ", "3", "12", " "})
		output := strings.Join(rapid.SliceOf(words).Draw(t, "output"), "")
		var chunks []string
		for chunk := range slices.Chunk([]byte(output), rapid.IntRange(1, 9).Draw(t, "size")) {
			chunks = append(chunks, string(chunk))
		}
		if diff := cmp.Diff(judge(rules, "", output), judge(rules, "", chunks...)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestVeryLongLine(t *testing.T) {
	rules := check.Rules{Must: []string{"bandwidth: 12345 "}, Metrics: []check.Metric{{Name: "bw", Match: bandwidth, Min: new(12345.0)}}}
	for _, edge := range []int{1 << 20, 1<<20 - 64<<10} {
		for before := range 18 {
			line := strings.Repeat(".", edge-before) + "bandwidth: 12345 " + strings.Repeat(".", 1<<20)
			expect(t, judge(rules, "", line), "")
		}
	}
}

func TestFiles(t *testing.T) {
	dir := folderWith(t, map[string]string{"dump/step=1/rank0.pt": "", "log.txt": ""})
	expect(t, judge(check.Rules{Files: []string{"log.txt", "./dump/*/rank0.pt", "**/*.pt", "dump"}, NoFiles: []string{"*.pt", "none/x"}}, dir), "")
	expect(t, judge(check.Rules{Files: []string{"dump/*/rank1.pt"}}, dir), "no file matches dump/*/rank1.pt")
	expect(t, judge(check.Rules{NoFiles: []string{"**/rank0.*"}}, dir), "no file may match **/rank0.*")
	expect(t, judge(check.Rules{NoFiles: []string{"../log.txt"}}, filepath.Join(dir, "dump")), "no file may match")
}

func TestTraces(t *testing.T) {
	const two = `{"name":"AllReduce","cat":"COLL","ph":"b","args":{"x":[1]}},{"name":"Send","cat":"P2P,COLL","ph":"X"}`
	events := []check.Events{{Category: "COLL", Min: new(2), Max: new(2)}, {Name: "AllReduce"}, {Name: "Recv", Max: new(0)}}
	for name, c := range map[string]struct{ text, problem string }{
		"array":               {"[" + two + "]\n", ""},
		"closed by {}":        {"[" + two + ",\n{}]", ""},
		"object":              {`{"other":{"traceEvents":1},"traceEvents":[` + two + `]}`, ""},
		"byte order mark":     {"\ufeff[" + two + "]", ""},
		"too many":            {"[" + two + "," + two + "]", `events of category "COLL": 4, but at most 2`},
		"too few":             {"[{}]", "0, but at least 2"},
		"lacks a name":        {`[{"cat":"COLL","ph":"X"},{"cat":"COLL","ph":"X"}]`, `no events named "AllReduce"`},
		"empty file":          {"", "ends too early"},
		"cut short":           {"[" + two + ",", "not a Chrome trace"},
		"not closed":          {"[" + two, "not a Chrome trace"},
		"{} in the middle":    {"[{}," + two + "]", `item 1 has no "ph"`},
		"not events":          {"[1]", "item 1 is not an event"},
		"text after the end":  {"[" + two + "][]", "text follows"},
		"some other document": {`{"a":1}`, "no traceEvents"},
		"events are no array": {`{"traceEvents":{}}`, "not an array"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folderWith(t, map[string]string{"rank0.json": "[" + two + "]", "rank1.json": c.text})
			expect(t, judge(check.Rules{Traces: []check.Trace{{File: "rank*.json", Events: events}}}, dir), c.problem)
		})
	}
	expect(t, judge(check.Rules{Traces: []check.Trace{{File: "*.json"}}}, t.TempDir()), "no file matches")
}

func TestValidate(t *testing.T) {
	for problem, rules := range map[string]check.Rules{
		"empty pattern":           {Must: []string{""}},
		"needs a group":           {Metrics: []check.Metric{{Name: "m", Match: "[0-9]+"}}},
		"metric m: min is above":  {Metrics: []check.Metric{{Name: "m", Match: "(.)", Min: new(2.0), Max: new(1.0)}}},
		"not a pattern for files": {NoFiles: []string{"a["}},
		"starts with a variable":  {NoFiles: []string{"$CTESTRUN_ARTIFACTS/core"}},
		"cannot be negative":      {Traces: []check.Trace{{File: "t", Events: []check.Events{{Min: new(-1)}}}}},
	} {
		if err := rules.Validate(); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("got %v, want %q", err, problem)
		}
	}
}

func TestMergedRulesSurviveJSON(t *testing.T) {
	a := check.Rules{Must: []string{"a"}, Metrics: []check.Metric{{Name: "m", Match: "(.)", Min: new(0.0)}}}
	b := check.Rules{Must: []string{"b"}, Traces: []check.Trace{{File: "t", Events: []check.Events{{Max: new(0)}}}}}
	data, err := json.Marshal(a.Merge(b))
	var got check.Rules
	if err != nil || json.Unmarshal(data, &got) != nil {
		t.Fatal(err, string(data))
	}
	if diff := cmp.Diff(check.Rules{Must: []string{"a", "b"}, Metrics: a.Metrics, Traces: b.Traces}, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzTrace(f *testing.F) {
	f.Add(`[{"name":"a","ph":"X"},{}]`)
	f.Add(`{"traceEvents":[{"ph":"B"}],"x":null}`)
	f.Add(`[{"ph":"X"},]`)
	f.Fuzz(func(t *testing.T, text string) {
		a := judge(check.Rules{Traces: []check.Trace{{File: "t"}}}, folderWith(t, map[string]string{"t": text}))
		if a.Status == result.Passed && text[0] < 0x80 && !json.Valid([]byte(text)) {
			t.Errorf("%q passed for a trace", text)
		}
	})
}

func BenchmarkChecker(b *testing.B) {
	output := []byte(strings.Repeat("      1048576        262144     float     sum      -1    41.2   25.4   38.1      0\n", 10000))
	checker := check.Rules{Must: []string{"Loaded plugin"}, MustNot: []string{"NCCL WARN"}, Metrics: []check.Metric{{Name: "bw", Match: bandwidth}}}.Start()
	b.SetBytes(int64(len(output)))
	for b.Loop() {
		_, _ = checker.Write(output)
	}
}
