package junit

import (
	"strconv"
	"strings"
	"testing"

	"ctestrun/internal/result"
)

// job makes a run of words: tree=T, config=C, host=H, shard=K (of 2), --rerun-failed,
// --fail-on-skip, and tests that pass (a), fail (a!), skip (a~) or never start (a?).
func job(words string) *result.Run {
	run, build := &result.Run{}, result.Build{}
	for word := range strings.FieldsSeq(words) {
		key, value, _ := strings.Cut(word, "=")
		name := strings.TrimRight(word, "!~?")
		switch key {
		case "tree":
			build.Tree = value
		case "config":
			build.Config = value
		case "host":
			run.Host = value
		case "shard":
			index, _ := strconv.Atoi(value)
			run.Shards = shardOf(index, 2).Shards
		case "--rerun-failed":
			run.Origin.RerunFailed = true
		case "--fail-on-skip":
			run.Policy.FailOnSkip = true
		case "broken":
			troubled(run)
		default:
			statuses := map[string][]result.Status{"": {pass}, "!": {fail}, "~": {result.Skipped}}
			run.Tests = append(run.Tests, testOf(name, statuses[word[len(name):]]...))
		}
	}
	run.Origin.Builds = []result.Build{build}
	return run
}

func TestOnlyARetryClearsAFailure(t *testing.T) {
	for _, c := range []struct {
		jobs   string
		exit   int
		remark string
	}{
		{"a! b c | a", 0, ""},
		{"a! b c | a b", 0, ""},
		{"a! b | a b", 1, "1.xml is no retry of 0.xml: it repeats"},
		{"a b | a! b", 1, "1.xml is no retry of 0.xml: it repeats"},
		{"a! b c d e f | a b c d e", 1, "repeats"},
		{"a! b | a b --rerun-failed", 0, ""},
		{"a! b | a | a b", 0, ""},
		{"a! b | a b | a", 0, ""},
		{"a! up b c | a! up | a up", 0, ""},
		{"a! b | a! b | a", 1, "2.xml is no retry of 0.xml: it is a retry of 1.xml"},
		{"a! b | a | a! b | a", 0, ""},
		{"a? b | a b", 1, "repeats"},
		{"a b | a? b", 1, "repeats"},
		{"a~ b | a b", 0, ""},
		{"a~ b --fail-on-skip | a b", 1, "repeats"},
		{"a b | a~ b --fail-on-skip", 1, "repeats"},

		{"tree=x a! | tree=x a", 0, ""},
		{"tree=x a! | tree=y a", 1, "another build (y, not x)"},
		{"tree=x a! | tree=y a --rerun-failed", 1, "another build"},
		{"tree=x a! | tree=y a! | tree=x a | tree=y a", 0, ""},
		{"tree=x a! | tree=y a! | tree=y a", 1, "another build"},
		{"config=Debug a! | config=Release a", 1, "another build (Release, not Debug)"},
		{"config=Debug a! | config=debug a", 0, ""},

		{"shard=1 tree=x a! b | shard=2 tree=y c | shard=1 tree=z host=h a b", 0, ""},
		{"shard=1 a! b | shard=2 c | shard=1 a b | shard=2 c", 0, ""},
		{"shard=1 a! b | shard=2 c! | shard=1 host=h a b | shard=2 host=i c", 0, ""},
		{"shard=1 a! b | shard=2 c | shard=1 a! b | a --rerun-failed", 0, ""},
		{"shard=1 a! b | shard=2 c | a! --rerun-failed | shard=1 a b", 0, ""},
		{"shard=1 a! b | shard=2 c | shard=1 host=h a b | shard=2 host=i c", 1, "every shard ran twice"},
		{"shard=1 tree=x a! | shard=2 tree=x c! | shard=1 tree=y a | shard=2 tree=y c", 1, "another build"},
		{"shard=1 tree=x broken | shard=2 tree=x c | shard=1 tree=y | shard=2 tree=y c", 3, ""},
		{"shard=1 config=Debug a! | shard=2 c | shard=1 config=Release a", 1, "another build"},
		{"shard=1 a! b | shard=2 c | a b c", 1, "repeats"},
		{"a! b c | shard=1 a b | shard=2 c", 1, "shard of another run"},
	} {
		merge := func(o MergeOptions) (int, string) {
			var reports []Report
			var runs []*result.Run
			for words := range strings.SplitSeq(c.jobs, "|") {
				runs = append(runs, job(words))
			}
			stamp(runs...)
			for i, run := range runs {
				reports = append(reports, Report{strconv.Itoa(i) + ".xml", parsed(t, written(t, run, Options{}))})
			}
			merged, remarks, err := Merge(reports, o)
			if err != nil {
				t.Fatalf("%s: %v", c.jobs, err)
			}
			return merged.Verdict().Exit, strings.Join(remarks, "\n")
		}
		if exit, remarks := merge(MergeOptions{}); exit != c.exit || !strings.Contains(remarks, c.remark) || c.remark == "" && remarks != "" {
			t.Errorf("%s: got exit %d and %q, want %d and %q", c.jobs, exit, remarks, c.exit, c.remark)
		}
		if exit, remarks := merge(MergeOptions{Attempts: true}); remarks != "" || exit != 0 && !strings.HasPrefix(c.jobs, "a b | a!") {
			t.Errorf("%s, as attempts: got exit %d and %q", c.jobs, exit, remarks)
		}
	}
}

func TestMergeOfTwoBuildsIsNotRetried(t *testing.T) {
	debug, release, retry := job("a! b"), job("a! b"), job("a")
	stamp(debug, release, retry)
	if got := mustMerge(t, mustMerge(t, debug, release), retry); got.Counts().Failed != 1 {
		t.Errorf("one retry cleared the failures of two builds: %s", outline(got))
	}
}
