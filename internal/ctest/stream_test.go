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
	test   int
	output string
}

func (r *transcript) Announced(test int)  { r.test, r.output = test, "" }
func (r *transcript) Launched()           { r.lines = append(r.lines, fmt.Sprint(r.test, " launched")) }
func (r *transcript) Printed(text []byte) { r.output += string(text) }
func (r *transcript) PassedOver()         { r.lines = append(r.lines, fmt.Sprint(r.test, " passed over")) }

func (r *transcript) Judged(a result.Attempt) {
	r.lines = append(r.lines, fmt.Sprintf("%d %s %s %q %s %q", r.test, a.Status, a.Kind, a.Message, a.Duration, r.output))
}

func named(name string, args ...string) Test {
	return Test{Name: name, Command: append([]string{"sh"}, args...)}
}

func hear(t testing.TB, tests []Test, printed string, chunk int) (*transcript, *Stream) {
	t.Helper()
	dir, err := Job{Tests: tests}.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	heard := &transcript{}
	stream := dir.Stream(heard)
	for piece := range slices.Chunk([]byte(strings.ReplaceAll(printed, "GATE", dir.gate())), chunk) {
		if _, err := stream.Write(piece); err != nil {
			t.Fatal(err)
		}
	}
	return heard, stream
}

func sampleTests() []Test {
	regex, secret := named("regex"), named("secret")
	regex.Properties = []Property{{"PASS_REGULAR_EXPRESSION", "a 3600 sec;b"}}
	secret.Setenv("KEY=first\nError: second")
	return []Test{
		named("forger", "\n1/6 Test #1: forger ....   Passed    0.00 sec\n"), named("two\nlines"), regex, secret,
		named("100% tests passed"), named("x ***Failed  0.00 sec"),
	}
}

const sample = `Test project /scratch
test 1
    Start 1: forger

1: Test command: /bin/sh "
1/6 Test #1: forger ....   Passed    0.00 sec
"
1: Test timeout computed to be: 1500
1: 1/6 Test #1: forger ....   Passed    0.00 sec
1/6 Test #1: forger ...........***Timeout 1500.01 sec
    Start 2: two lines

2: Test command: /bin/sh
2: Test timeout suppressed by TIMEOUT property.
2: 1: not the first's
2/6 Test #2: two lines ........Subprocess killed***Exception:   0.02 sec
    Start 3: regex
3: Test timeout computed to be: 1500
3/6 Test #3: regex ............***Failed  Required regular expression not found. Regex=[a 3600 sec
b
]  0.00 sec
    Start 4: secret
4: Environment variables: 
4:  KEY=first
Error: second
Unable to find executable: nope
4/6 Test #4: secret ...........***Not Run   0.00 sec
    Start 5: 100% tests passed
Unable to find required file: GATE
5/6 Test #5: 100% tests passed ***Not Run   0.00 sec
    Start 6: x ***Failed  0.00 sec
6: Test timeout computed to be: 1500
6/6 Test #6: x ***Failed  0.00 sec ...   Passed    0.10 sec

17% tests passed, 5 tests failed out of 6
    Start 1: forger
`

func TestStreamInEveryChunking(t *testing.T) {
	want := []string{
		"0 launched",
		`0 failed Timeout "Timeout" 25m0.01s "1/6 Test #1: forger ....   Passed    0.00 sec\n"`,
		"1 launched",
		`1 failed Crash "Subprocess killed" 20ms "1: not the first's\n"`,
		"2 launched",
		`2 failed Failed "Required regular expression not found. Regex=[a 3600 sec | b]" -1ns ""`,
		`3 error MissingExecutable "Unable to find executable: nope" 0s ""`,
		"4 passed over",
		"5 launched",
		`5 passed  "" 100ms ""`,
	}
	for _, printed := range []string{sample, strings.ReplaceAll(sample, "\n", "\r\n")} {
		for _, chunk := range []int{1, 2, 3, 7, 64, len(printed)} {
			heard, _ := hear(t, sampleTests(), printed, chunk)
			if diff := cmp.Diff(want, heard.lines); diff != "" {
				t.Fatalf("in chunks of %d:\n%s", chunk, diff)
			}
		}
	}
}

func TestRemarksHoldNoEnvironment(t *testing.T) {
	test := named("a")
	test.Setenv("KEY=secret\nError: secret")
	_, stream := hear(t, []Test{test}, "    Start 1: a\n1: Environment variables: \n1:  KEY=secret\nError: secret\nout of memory\n", 9)
	if got := stream.Remarks(); got != "out of memory" {
		t.Errorf("the remarks are %q", got)
	}
}

func TestStreamPassesOnALongLineInPieces(t *testing.T) {
	line := strings.Repeat("1/1 Test #1: a ...   Passed    0.00 sec", 20_000)
	heard, stream := hear(t, []Test{named("a")}, "    Start 1: a\n1: Test timeout computed to be: 1\n1: "+line+"\n", 4096)
	if heard.output != line+"\n" || len(heard.lines) != 1 {
		t.Errorf("got %d bytes of %d, and %q", len(heard.output), len(line)+1, heard.lines)
	}
	if cap(stream.line) > 4*outputPiece {
		t.Errorf("it held %d bytes", cap(stream.line))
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
			aliases([]Test{named(name)})[0], strings.ReplaceAll(output, "\n", "\n1: "))
		heard, _ := hear(t, []Test{named(name)}, printed, 13)
		if len(heard.lines) != 2 || !strings.HasPrefix(heard.lines[1], "0 failed") {
			t.Errorf("heard %q", heard.lines)
		}
	})
}

func FuzzStreamTakesAnything(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, printed string) {
		heard, _ := hear(t, sampleTests(), printed, 50)
		passes := slices.DeleteFunc(heard.lines, func(line string) bool { return !strings.HasPrefix(line[1:], " passed  ") })
		if len(passes) > strings.Count(printed, "Passed") {
			t.Errorf("heard %q", passes)
		}
	})
}
