package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"ctestrun/internal/testkit"
)

// markScript takes a test's id, a pause and an exit code. Each mark is one write to the end of one file,
// so a test whose start comes between another's marks did run beside it.
const markScript = `granted=COUNT=$CTEST_RESOURCE_GROUP_COUNT i=0
while [ $i -lt ${CTEST_RESOURCE_GROUP_COUNT:-0} ]; do
	eval "gpus=\$CTEST_RESOURCE_GROUP_${i}_GPUS nics=\$CTEST_RESOURCE_GROUP_${i}_NICS"
	granted="$granted ${i}_gpus=$gpus ${i}_nics=$nics" i=$((i + 1))
done
echo start $1 $granted >>"$MARKS"
[ $2 = 0 ] || [ $SLOTS = 1 ] || sleep $2
echo end $1 >>"$MARKS"
exit $3
`

const resourceSpec = `{"version": {"major": 1, "minor": 0}, "local": [{
	"gpus": [{"id": "0", "slots": 3}, {"id": "1", "slots": 2}], "nics": [{"id": "0", "slots": 1}]}]}`

// capacity is what resourceSpec offers.
func capacity(resource string) int {
	return map[string]int{"gpus 0": 3, "gpus 1": 2, "nics 0": 1}[resource]
}

// mark is the start or the end of a test.
type mark struct {
	test  string
	start bool
	// granted holds the CTEST_RESOURCE_GROUP_ variables of a start.
	granted map[string]string
}

type markedRun struct {
	marks    []mark
	verdicts map[string][]string
}

// runMarked runs a tree of markScript tests with ctest or ctestrun.
func runMarked(t *testing.T, tree string, slots int, program string, args ...string) markedRun {
	t.Helper()
	dir := t.TempDir()
	marks, report := filepath.Join(dir, "marks"), filepath.Join(dir, "report.xml")
	cmd := exec.Command(program, append(args, "--test-dir", tree, "-j", strconv.Itoa(slots),
		"--resource-spec-file", filepath.Join(tree, "spec.json"), "--output-junit", report)...)
	cmd.Env = append(os.Environ(), "MARKS="+marks, "SLOTS="+strconv.Itoa(slots))
	console, _ := cmd.CombinedOutput() // every suite has a setup that fails
	text, err := os.ReadFile(marks)
	if code := cmd.ProcessState.ExitCode(); err != nil || code != 1 && code != 8 {
		t.Fatalf("%s exits %d: %v\n%s", cmd, code, err, console)
	}
	run := markedRun{verdicts: verdicts(t, report)}
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		m := mark{test: words[1], start: words[0] == "start", granted: map[string]string{}}
		for _, word := range words[2:] {
			name, value, _ := strings.Cut(word, "=")
			m.granted[name] = value
		}
		run.marks = append(run.marks, m)
	}
	return run
}

func startOrder(marks []mark) (tests []string) {
	for _, m := range marks {
		if m.start {
			tests = append(tests, m.test)
		}
	}
	return tests
}

// allAtOnce gives the marks of a scheduler that obeys nothing.
func allAtOnce(marks []mark) []mark {
	return slices.DeleteFunc(slices.Clone(marks), func(m mark) bool { return !m.start })
}

// rule is what ctest's listing asks for one test.
type rule struct {
	name       string
	processors int
	serial     bool
	locks      []string
	// depends holds names, with those that fixtures imply.
	depends []string
	groups  []struct {
		Requirements []struct {
			Type  string `json:".type"`
			Slots int
		}
	}
}

// rules holds the rule for each test's id.
type rules struct {
	of map[string]rule
	// first is the id that a name in DEPENDS stands for.
	first map[string]string
}

func readRules(t *testing.T, ctest testkit.Ctest, tree string) rules {
	t.Helper()
	var listing struct {
		Tests []struct {
			Name       string
			Command    []string
			Properties []struct {
				Name  string
				Value json.RawMessage
			}
		}
	}
	cmd := exec.Command(ctest.Path, "--show-only=json-v1")
	cmd.Dir = tree
	text, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(text, &listing)
	}
	if err != nil {
		t.Fatal(err)
	}
	all := rules{map[string]rule{}, map[string]string{}}
	for _, test := range slices.Backward(listing.Tests) {
		r := rule{name: test.Name, processors: 1}
		fields := map[string]any{"PROCESSORS": &r.processors, "RUN_SERIAL": &r.serial, "RESOURCE_LOCK": &r.locks, "DEPENDS": &r.depends, "RESOURCE_GROUPS": &r.groups}
		for _, property := range test.Properties {
			if field, ok := fields[property.Name]; ok {
				if err := json.Unmarshal(property.Value, field); err != nil {
					t.Fatal(err)
				}
			}
		}
		id := test.Command[2]
		all.of[id], all.first[test.Name] = r, id
	}
	return all
}

// kindsOfRule is how many keys broken can return.
const kindsOfRule = 5

// broken replays marks, and returns a breach of each kind of rule that has one.
func (all rules) broken(marks []mark, slots int) map[string]string {
	breaches, running, unfinished := map[string]string{}, map[string]mark{}, map[string]bool{}
	for _, m := range marks {
		unfinished[m.test] = true
	}
	for _, m := range marks {
		if !m.start {
			delete(running, m.test)
			delete(unfinished, m.test)
			continue
		}
		running[m.test] = m
		check := func(kind string, holds bool) {
			if !holds && breaches[kind] == "" {
				breaches[kind] = fmt.Sprintf("%s started while these ran: %v", all.of[m.test].name, running)
			}
		}
		check("DEPENDS and fixtures", !all.waits(m.test, unfinished))
		processors, locked, used := 0, map[string]bool{}, map[string]int{}
		for id, start := range running {
			r := all.of[id]
			processors += min(r.processors, slots)
			check("RUN_SERIAL", !r.serial || len(running) == 1)
			for _, lock := range r.locks {
				check("RESOURCE_LOCK", !locked[lock])
				locked[lock] = true
			}
			check("RESOURCE_GROUPS", r.take(start.granted, used))
		}
		check("PROCESSORS", processors <= slots)
	}
	return breaches
}

// waits reports whether a test depends on an unfinished one, also by way of tests that never run.
func (all rules) waits(id string, unfinished map[string]bool) bool {
	return slices.ContainsFunc(all.of[id].depends, func(name string) bool {
		other, ok := all.first[name]
		return ok && (unfinished[other] || all.waits(other, unfinished))
	})
}

// take adds a test's resources to those in use. It reports whether they were free, and are what the test asked for.
func (r rule) take(granted map[string]string, used map[string]int) bool {
	ok := granted["COUNT"] == strconv.Itoa(len(r.groups))
	for i, group := range r.groups {
		asked := map[string][]int{}
		for _, need := range group.Requirements {
			asked[need.Type] = append(asked[need.Type], need.Slots)
		}
		for kind, want := range asked {
			var got []int
			for share := range strings.SplitSeq(granted[fmt.Sprintf("%d_%s", i, kind)], ";") {
				var id, slots int
				_, err := fmt.Sscanf(share, "id:%d,slots:%d", &id, &slots)
				resource := fmt.Sprintf("%s %d", kind, id)
				used[resource] += slots
				got, ok = append(got, slots), ok && err == nil && used[resource] <= capacity(resource)
			}
			slices.Sort(got)
			slices.Sort(want)
			ok = ok && slices.Equal(got, want)
		}
	}
	return ok
}
