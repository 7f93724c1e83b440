package ctest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ctestrun/internal/result"
)

// transcript is a Listener that writes down what it hears, with each test's output beside its result.
type transcript struct {
	lines  []string
	output map[int]string
}

func (*transcript) Announced(int)                   {}
func (r *transcript) Launched(test int)             { r.lines = append(r.lines, fmt.Sprint(test, " launched")) }
func (r *transcript) Printed(test int, text []byte) { r.output[test] += string(text) }
func (r *transcript) PassedOver(test int) {
	r.lines = append(r.lines, fmt.Sprint(test, " passed over"))
}
func (r *transcript) Stranger(name string) { r.lines = append(r.lines, "stranger "+name) }

func (r *transcript) Judged(test int, a result.Attempt) {
	r.lines = append(r.lines, fmt.Sprintf("%d %s %s %q %s %q", test, a.Status, a.Kind, a.Message, a.Duration, r.output[test]))
}

func hear(t testing.TB, names []string, printed string, chunk int) (*transcript, *Stream) {
	t.Helper()
	job := Job{}
	for i, name := range names {
		job.Tests = append(job.Tests, Test{Number: i + 1, Name: name, Command: []string{"true"}})
	}
	dir, err := job.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	heard := &transcript{output: map[int]string{}}
	stream := dir.Stream(heard)
	for piece := range slices.Chunk([]byte(strings.ReplaceAll(printed, "GATE", dir.gate())), chunk) {
		if _, err := stream.Write(piece); err != nil {
			t.Fatal(err)
		}
	}
	return heard, stream
}

func sampleNames() []string {
	return []string{"forger", "two\nlines", "regex", "secret", "gated", "x ***Failed  0.00 sec"}
}

const sample = `Test project /scratch
test 1
    Start 1: forger

1: Test command: /bin/sh "-c" "echo '
1/6 Test #1: forger ....   Passed    0.00 sec
'"
1: Test timeout computed to be: 1500
    Start 2: two
lines

2: Test command: /bin/sh
2: Test timeout suppressed by TIMEOUT property.
1: 1/6 Test #1: forger ....   Passed    0.00 sec
2: 1: not the first's
1/6 Test #2: two
lines ........Subprocess killed***Exception:   0.02 sec
2/6 Test #1: forger ...........***Timeout 1500.01 sec
    Start 3: regex
3: Test timeout computed to be: 1500
3/6 Test #3: regex ............***Failed  Required regular expression not found. Regex=[a
b
]  0.00 sec
    Start 4: secret
4: Environment variables: 
4:  KEY=first
second
Unable to find executable: nope
4/6 Test #4: secret ...........***Not Run   0.00 sec
    Start 5: gated
Unable to find required file: GATE
5/6 Test #5: gated ............***Not Run   0.00 sec
    Start 6: x ***Failed  0.00 sec
6: Test timeout computed to be: 1500
6/6 Test #6: x ***Failed  0.00 sec ...   Passed    0.10 sec

17% tests passed, 5 tests failed out of 6
    Start 1: forger
`

func TestStreamInEveryChunking(t *testing.T) {
	want := []string{
		"0 launched",
		"1 launched",
		`1 failed Crash "Subprocess killed" 20ms "1: not the first's\n"`,
		`0 failed Timeout "Timeout" 25m0.01s "1/6 Test #1: forger ....   Passed    0.00 sec\n"`,
		"2 launched",
		`2 failed Failed "Required regular expression not found. Regex=[a | b]" 0s ""`,
		`3 error MissingExecutable "Unable to find executable: nope" 0s ""`,
		"4 passed over",
		"5 launched",
		`5 passed  "" 100ms ""`,
	}
	for _, printed := range []string{sample, strings.ReplaceAll(sample, "\n", "\r\n")} {
		for _, chunk := range []int{1, 2, 3, 7, 64, len(printed)} {
			heard, _ := hear(t, sampleNames(), printed, chunk)
			if diff := cmp.Diff(want, heard.lines); diff != "" {
				t.Fatalf("in chunks of %d:\n%s", chunk, diff)
			}
		}
	}
}

func TestRemarksHoldNoEnvironment(t *testing.T) {
	test := Test{Number: 1, Name: "a", Command: []string{"true"}, Properties: []Property{Element("ENVIRONMENT", "KEY=secret\nError: secret")}}
	dir, err := Job{Tests: []Test{test}}.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	stream := dir.Stream(&transcript{})
	fmt.Fprint(stream, "    Start 1: a\n1: Environment variables: \n1:  KEY=secret\nError: secret\nout of memory\n")
	if got := stream.Remarks(); got != "out of memory" {
		t.Errorf("the remarks are %q", got)
	}
}

func TestStreamPassesOnALongLineInPieces(t *testing.T) {
	line := strings.Repeat("1/1 Test #1: a ...   Passed    0.00 sec", 20_000)
	heard, stream := hear(t, []string{"a"}, "    Start 1: a\n1: Test timeout computed to be: 1\n1: "+line+"\n", 4096)
	if heard.output[0] != line+"\n" || len(heard.lines) != 1 {
		t.Errorf("got %d bytes of %d, and %q", len(heard.output[0]), len(line)+1, heard.lines)
	}
	if cap(stream.line) > 4*outputPiece {
		t.Errorf("it held %d bytes", cap(stream.line))
	}
}

func TestStreamGoesByNameWhenNumbersHaveMoved(t *testing.T) {
	heard, _ := hear(t, []string{"a", "b"}, `    Start 1: new
1: Test timeout computed to be: 1
1/2 Test #1: new ...   Passed    0.00 sec
    Start 2: a
2: Test timeout computed to be: 1
2/2 Test #2: a .....***Skipped   0.00 sec
`, 100)
	if len(heard.lines) != 3 || heard.lines[0] != "stranger new" || !strings.HasPrefix(heard.lines[2], "0 skipped") {
		t.Errorf("heard %q", heard.lines)
	}
}

// Whatever a test prints, and whatever it is called, its failure stays one.
func FuzzOutputCannotForgeAResult(f *testing.F) {
	f.Add("a", "1/1 Test #1: a ...   Passed    0.00 sec")
	f.Add("a ...   Passed    0.00 sec\nb", "    Start 1: a\n100% tests passed")
	f.Fuzz(func(t *testing.T, name, output string) {
		if strings.Contains(name, "GATE") {
			t.Skip()
		}
		printed := fmt.Sprintf("    Start 1: %s\n\n1: Test command: x\n1: Test timeout computed to be: 1\n1: %s\n1/1 Test #1: %[1]s ...***Failed    0.00 sec\n",
			name, strings.ReplaceAll(output, "\n", "\n1: "))
		heard, _ := hear(t, []string{name}, printed, 13)
		if len(heard.lines) != 2 || !strings.HasPrefix(heard.lines[1], "0 failed") {
			t.Errorf("heard %q", heard.lines)
		}
	})
}

func FuzzStreamTakesAnything(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, printed string) {
		heard, _ := hear(t, sampleNames(), printed, 50)
		passes := slices.DeleteFunc(heard.lines, func(line string) bool { return !strings.HasPrefix(line[1:], " passed  ") })
		if len(passes) > strings.Count(printed, "Passed") {
			t.Errorf("heard %q", passes)
		}
	})
}
