package ctest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"ctestrun/internal/testkit"

	"pgregory.net/rapid"
)

func TestStopTime(t *testing.T) {
	kolkata := time.FixedZone("", 5*3600+1800)
	at := func(clock string) time.Time {
		parsed, _ := time.Parse(time.DateTime, "2027-01-04 "+clock)
		return parsed
	}
	for _, c := range []struct {
		now  string
		left time.Duration
		zone *time.Location
		want string
	}{
		{"10:00:00", time.Hour, time.UTC, "11:00:03"},
		{"23:30:00", time.Hour, time.UTC, "00:30:03"},
		{"10:00:00", time.Hour, time.FixedZone("", -8*3600), "03:00:03"},
		// ctest takes this zone to be 5 hours ahead in the first half of an hour, and 6 in the second.
		{"10:10:00", time.Hour, kolkata, "16:10:03"},
		{"10:40:00", time.Hour, kolkata, "17:40:03"},
		{"10:29:55", time.Hour, kolkata, ""},
		{"10:00:00", time.Second, time.UTC, ""},
		{"10:00:00", 25 * time.Hour, time.UTC, ""},
		{"10:00:00", time.Hour, zone([]string{"TZ=XYZ-9"}), ""},
	} {
		if got, sound := stopTime(at(c.now), at(c.now).Add(c.left), c.zone); got != c.want || sound != (c.want != "") {
			t.Errorf("%v from %s: got %q, want %q", c.left, c.now, got, c.want)
		}
	}
}

func TestSplitCommand(t *testing.T) {
	for command, want := range map[string][]string{
		`sh -c "echo a > b"`:    {"sh", "-c", "echo a > b"},
		"a\\ b\t'c \"d' \"\"":   {"a b", `c "d`, ""},
		`C:\tools\x.exe a\b "c`: {`C:\tools\x.exe`, `a\b`, "c"},
		" ":                     nil,
	} {
		if got := splitCommand(command); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestSplitList(t *testing.T) {
	for list, want := range map[string][]string{
		"": nil, ";;a;": {"a"}, `a\;b;c\d`: {"a;b", `c\d`}, "a[;]b;c": {"a[;]b", "c"}, "a];b": {"a];b"},
	} {
		if got := splitList(list); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", list, got, want)
		}
	}
}

func TestParseGroups(t *testing.T) {
	for groups, want := range map[string]string{
		"": "[]", "3": "[]", "2,gpus:1;;gpus:4,,mem:2,": "[{gpus 1} {gpus 1} {gpus 4} {mem 2}]", "0,gpus:1": "[]",
		"gpus": "error", "2gpus:1": "error", "GPUs:1": "error", ",gpus:1": "error", "gpus:1,2": "error", "999999999,gpus:1": "error",
	} {
		demands, err := parseGroups(groups)
		got := fmt.Sprint(demands)
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", groups, got, want)
		}
	}
}

func TestParseResources(t *testing.T) {
	const version = `{"version": {"major": 1, "minor": 0}, `
	got, err := parseResources(version + `"local": [{"Note": "x", "gpus": [{"id": "0", "slots": 0}, {"id": "1"},]}]} // by hand`)
	if want := "map[gpus:map[0:0 1:1]]"; fmt.Sprint(got) != want || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	for _, text := range []string{"", `{"local": []}`, version + `"local": [{}, {}]}`, version + `"local": [{"gpus": 2}]}`} {
		if _, err := parseResources(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestCaptureKeepsBothEndsAndCountsTheRest(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		limits := Limits{
			Passed: rapid.IntRange(1, 60).Draw(t, "passed"), Failed: rapid.IntRange(1, 60).Draw(t, "failed"),
			Drop: rapid.SampledFrom([]string{"", "head", "middle", "tail"}).Draw(t, "drop"),
		}
		pieces := rapid.SliceOf(rapid.StringOfN(rapid.RuneFrom([]rune("abé日")), 0, 50, -1)).Draw(t, "pieces")
		capture, whole := NewCapture(limits), strings.Join(pieces, "")
		for _, piece := range pieces {
			_, _ = capture.Write([]byte(piece))
			if len(capture.kept) > 120 {
				t.Fatalf("it holds %d bytes", len(capture.kept))
			}
		}
		text := capture.Text(false)
		if len(whole) <= limits.Failed {
			if text != whole {
				t.Fatalf("got %q", text)
			}
			return
		}
		parts := strings.Split(text, "\n")
		head, tail := parts[0], parts[2]
		note := fmt.Sprintf("[... %d bytes of output left out ...]", len(whole)-len(head)-len(tail))
		if !strings.HasPrefix(whole, head) || !strings.HasSuffix(whole, tail) || parts[1] != note || !utf8.ValidString(text) {
			t.Fatalf("got %q of %q", text, whole)
		}
		if kept := len(head) + len(tail); kept > limits.Failed || kept < limits.Failed-2*utf8.UTFMax {
			t.Fatalf("it kept %d bytes", kept)
		}
	})
}

func TestCaptureKeepsAllOnRequest(t *testing.T) {
	capture, text := NewCapture(Limits{}), "CTEST_FULL_OUTPUT\n"+strings.Repeat("x", 1<<20)
	_, _ = capture.Write([]byte(text))
	if capture.Text(true) != text {
		t.Error("the output was trimmed")
	}
}
